// SPDX-License-Identifier: BSD-3-Clause
#include "image/source_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/paths.h"
#include "util/error.h"

struct tcs_error *tcsi_source_map_add(struct source_map *map, const char *from, const char *to)
{
	struct source_rule rule;

	if (!*from)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "a source map needs the folder that it replaces; give / for all "
				  "absolute paths, or . for all relative ones");
	if (map->used)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "source paths have been read already; add source maps before "
				  "the first pass");
	rule = (struct source_rule){ tcsi_path_tidy(from, true), strdup(to) };
	if (rule.from && rule.to && ARRAY_PUSH(&map->rules, rule))
		return NULL;
	free(rule.from);
	free(rule.to);
	return tcsi_error_memory();
}

void tcsi_source_map_clear(struct source_map *map)
{
	for (size_t i = 0; i < map->rules.count; i++) {
		free(map->rules.items[i].from);
		free(map->rules.items[i].to);
	}
	free(map->rules.items);
	*map = (struct source_map){ 0 };
}

/* What follows `folder` in a tidy path; NULL if it lies elsewhere. */
static const char *below(const char *folder, const char *path)
{
	size_t length = strlen(folder);

	if (!length)
		return path[0] == '/' ? NULL : path;
	if (strncmp(path, folder, length) != 0)
		return NULL;
	if (folder[length - 1] == '/' || !path[length])
		return path + length;
	return path[length] == '/' ? path + length + 1 : NULL;
}

/* The longest folder wins, and of equal ones the last. */
static const struct source_rule *choose(const struct source_map *map, const char *path)
{
	const struct source_rule *best = NULL;

	for (size_t i = 0; i < map->rules.count; i++) {
		const struct source_rule *rule = &map->rules.items[i];

		if (below(rule->from, path) && (!best || strlen(rule->from) >= strlen(best->from)))
			best = rule;
	}
	return best;
}

static char *join(const char *folder, const char *rest)
{
	bool slash = *folder && *rest && folder[strlen(folder) - 1] != '/';
	char *path;

	return asprintf(&path, "%s%s%s", folder, slash ? "/" : "", rest) < 0 ? NULL : path;
}

char *tcsi_source_map_apply(struct source_map *map, char *path)
{
	if (!map || !path)
		return path;
	map->used = true;
	/* "build/../src/a.c" is tried as "src/a.c" first, since this machine may have no "build".
	 */
	for (int climb = 1; climb >= 0 && map->rules.count; climb--) {
		char *plain = tcsi_path_tidy(path, climb);
		const struct source_rule *rule = plain ? choose(map, plain) : NULL;

		if (rule || !plain) {
			free(path);
			path = rule ? join(rule->to, below(rule->from, plain)) : NULL;
			climb = 0;
		}
		free(plain);
	}
	return path;
}
