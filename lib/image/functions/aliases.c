// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/aliases.h"

#include <stdlib.h>

/* What glibc puts before a name, to call its own function and not through the PLT. */
#define INTERNAL_PREFIX "__GI_"

/* "name@VERSION" or "name@@VERSION". Other names may have an at sign too, as Go's paths do. */
static const char *version_of(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at != name && !strpbrk(at, "/ ()[]") ? at : NULL;
}

bool tcsi_add_alias(struct claims *aliases, struct claim alias, struct string_set *names)
{
	const char *name = alias.name, *version = version_of(name);
	struct claim decorated = alias;

	if (starts_with(name, INTERNAL_PREFIX) && name[strlen(INTERNAL_PREFIX)]) {
		name += strlen(INTERNAL_PREFIX);
		alias.standing = STANDING_INTERNAL;
	}
	if (version && version > name) {
		if (version[1] != '@')
			alias.standing = STANDING_OLD_VERSION;
		name = tcsi_intern(names, strndup(name, (size_t)(version - name)));
	}
	decorated.standing = STANDING_DECORATED;
	if (!name || (name != alias.name && !ARRAY_PUSH(aliases, decorated)))
		return false;
	alias.name = name;
	return ARRAY_PUSH(aliases, alias);
}

static int compare_places(const struct claim *a, const struct claim *b)
{
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(b->end, a->end);
}

static int compare_bindings(const struct claim *a, const struct claim *b)
{
	return FIRST_ORDER(
		COMPARE(GELF_ST_BIND(a->info) == STB_WEAK, GELF_ST_BIND(b->info) == STB_WEAK),
		COMPARE(GELF_ST_BIND(a->info) != STB_GLOBAL, GELF_ST_BIND(b->info) != STB_GLOBAL));
}

/*
 * A library's public names are often weak, and the longer ones variants: open64 of open. Elsewhere
 * the order is perf's, which keeps a default handler's own name over the weak ones that it stands
 * for.
 */
static int compare_names(const struct claim *a, const struct claim *b, bool exported)
{
	int underscores = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	int length = COMPARE(strlen(a->name), strlen(b->name));
	int binding = compare_bindings(a, b), spelling = strcmp(a->name, b->name);

	return exported ? FIRST_ORDER(underscores, binding, length, spelling)
			: FIRST_ORDER(binding, underscores, -length, spelling);
}

static int compare_aliases(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = compare_places(a, b);

	if (!order)
		order = FIRST_ORDER(COMPARE(GELF_ST_TYPE(a->info) == STT_NOTYPE,
					    GELF_ST_TYPE(b->info) == STT_NOTYPE),
				    COMPARE(a->standing, b->standing));
	return order ? order : compare_names(a, b, a->standing < STANDING_ORDINARY);
}

/* A static program exports nothing, but calloc still is the public name of __libc_calloc. */
static void prefer_contained_name(struct claim *first, struct claim *end)
{
	struct claim leader = *first, *best = first;

	if (leader.standing != STANDING_ORDINARY || *leader.name != '_')
		return;
	for (struct claim *next = first + 1; next < end; next++)
		if (next->standing == STANDING_ORDINARY && GELF_ST_BIND(next->info) != STB_LOCAL &&
		    GELF_ST_TYPE(next->info) == GELF_ST_TYPE(leader.info) &&
		    strlen(next->name) < strlen(best->name) && strstr(leader.name, next->name))
			best = next;
	*first = *best;
	*best = leader;
}

/* Start-up code often gives its default handler no type, and the weak names that it stands for one.
 */
static void prefer_default_handler(struct claim *first, struct claim *end)
{
	struct claim leader = *first;

	if (end - first < 3 || leader.standing != STANDING_ORDINARY ||
	    GELF_ST_BIND(leader.info) != STB_WEAK)
		return;
	for (struct claim *next = first + 1; next < end; next++) {
		if (next->standing != STANDING_ORDINARY || GELF_ST_TYPE(next->info) != STT_NOTYPE ||
		    GELF_ST_BIND(next->info) == STB_WEAK)
			continue;
		first->name = next->name;
		next->name = leader.name;
		return;
	}
}

static void sort_at_one_start(struct claim *items, size_t count)
{
	qsort(items, count, sizeof(*items), compare_aliases);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_places(&items[first], &items[end]))
			end++;
		prefer_default_handler(items + first, items + end);
		prefer_contained_name(items + first, items + end);
	}
}

void tcsi_sort_aliases(struct claims *aliases)
{
	struct claim *items = aliases->items;

	SORT_BY_ADDRESS(aliases);
	for (size_t first = 0, end = 0; first < aliases->count; first = end) {
		while (end < aliases->count && items[end].start == items[first].start)
			end++;
		if (end - first > 1)
			sort_at_one_start(items + first, end - first);
	}
}
