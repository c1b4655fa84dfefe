// SPDX-License-Identifier: BSD-3-Clause
/* Divides a program's maps into layouts. Each is a prefix of the next, so they share one array. */
#include "input/recording/private.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A part of a map that no later one hides. The tree holds such parts, which never overlap. */
struct visible {
	uint64_t start, end;
	const struct wanted_code *map;
};

static int compare_visible(const void *left, const void *right)
{
	const struct visible *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static bool show(void **tree, struct visible part)
{
	struct visible *copy;

	if (part.start >= part.end)
		return true;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return false;
	*copy = part;
	if (tsearch(copy, tree, compare_visible))
		return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it */
	free(copy);
	return false;
}

static bool replaces_code(const struct wanted_code *map, const struct wanted_code *old)
{
	/*
	 * The kernel reports a loader's first segment with the length of the whole file, then puts
	 * the vDSO in the hole after it, all before the program's first instruction.
	 */
	if (map->kind == CODE_VDSO)
		return false;
	if (map->path != old->path)
		return true;
	if (map->kind == CODE_ANONYMOUS)
		return false;
	return map->start - map->file_offset != old->start - old->file_offset ||
	       (map->build_id.size && old->build_id.size &&
		memcmp(&map->build_id, &old->build_id, sizeof(map->build_id)) != 0);
}

bool tcsi_rivals_contest(const struct rivals *rivals, uint64_t start, uint64_t end)
{
	const struct wanted_code *first = NULL;

	for (size_t i = 0; i < COUNT_OF(rivals->layouts) && rivals->layouts[i]; i++) {
		for (size_t j = 0; j < rivals->layouts[i]->count; j++) {
			const struct wanted_code *map = rivals->layouts[i]->maps[j];

			if (map->start >= end || map->end <= start)
				continue;
			if (first && replaces_code(map, first))
				return true;
			first = first ? first : map;
		}
	}
	return rivals->many;
}

static bool cover(void **tree, const struct wanted_code *map, bool *replaces)
{
	struct visible whole = { map->start, map->end, map };
	struct visible **found;

	*replaces = false;
	while ((found = tfind(&whole, tree, compare_visible))) {
		struct visible *node = *found, old = *node;

		*replaces |= replaces_code(map, old.map);
		tdelete(node, tree, compare_visible);
		free(node);
		if (!show(tree, (struct visible){ old.start, map->start, old.map }) ||
		    !show(tree, (struct visible){ map->end, old.end, old.map }))
			return false;
	}
	return show(tree, whole);
}

/* Only those that the program's own maps could hide: a child adds few to a great many. */
static bool cover_inherited(void **tree, const struct program *program)
{
	const struct wanted_code *const *maps = program->maps.items;
	uint64_t start = UINT64_MAX, end = 0;
	bool replaces;

	for (size_t i = program->inherited; i < program->maps.count; i++) {
		start = MIN(start, maps[i]->start);
		end = MAX(end, maps[i]->end);
	}
	for (size_t i = 0; i < program->inherited; i++)
		if (maps[i]->start < end && maps[i]->end > start &&
		    !cover(tree, maps[i], &replaces))
			return false;
	return true;
}

bool tcsi_recording_find_epochs(struct program *program)
{
	struct epoch epoch = { TIME_EARLIEST,
			       { program->maps.items, program->inherited, program, 0 } };
	void *tree = NULL;
	bool ok;

	if (!program->maps.count) {
		epoch.layout.maps = program->base ? program->base->maps.items : NULL;
		return ARRAY_PUSH(&program->epochs, epoch);
	}
	ok = cover_inherited(&tree, program);
	for (size_t i = 0; ok && i < program->times.count; i++) {
		uint64_t time = program->times.items[i];
		bool replaces;

		ok = cover(&tree, program->maps.items[epoch.layout.count], &replaces);
		if (ok && replaces && time > epoch.time) {
			ok = ARRAY_PUSH(&program->epochs, epoch);
			epoch.time = time;
			epoch.layout.epoch++;
		}
		epoch.layout.count++;
	}
	tdestroy(tree, free);
	return ok && ARRAY_PUSH(&program->epochs, epoch);
}
