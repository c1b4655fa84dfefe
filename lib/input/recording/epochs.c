// SPDX-License-Identifier: BSD-3-Clause
/* Divides a program's maps into layouts. Each is a prefix of the next, so they share one array. */
#include "input/recording/private.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* No list is made shorter before it has this many maps. */
#define FEWEST_SHOWN 32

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

static const struct wanted_code *map_at(void *const *tree, uint64_t address)
{
	struct visible **found =
		tfind(&(struct visible){ address, address + 1, NULL }, tree, compare_visible);

	return found && address != UINT64_MAX ? (*found)->map : NULL;
}

static bool cover_own(void **tree, const struct program *program, const struct wanted_code *map,
		      bool *replaces)
{
	struct neighbours around = { map_at(tree, map->start), map_at(tree, map->start - 1), NULL };

	if (around.before)
		around.earlier = map_at(tree, around.before->start - 1);
	tcsi_find_copied_text(program, map, &around);
	return cover(tree, map, replaces);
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

/* The maps that a layout lists as shown. */
struct shown {
	const struct wanted_code **maps; /* NULL for as long as that is all of them */
	size_t count, capacity;
};

static bool is_hidden(void *const *tree, const struct wanted_code *map)
{
	struct visible **found;

	for (uint64_t at = map->start; at < map->end; at = (*found)->end) {
		found = tfind(&(struct visible){ at, at + 1, NULL }, tree, compare_visible);
		if (!found || (*found)->map == map)
			return false;
	}
	return true;
}

/* Layouts point to the list, so when it is full, a new one is made without what is hidden by then.
 */
static bool add_shown(struct recording *recording, void *const *tree, struct layout *layout,
		      struct shown *shown)
{
	if (shown->count == shown->capacity) {
		struct map_list old = layout_shown(layout);

		shown->maps = ARRAY_RESERVE(&recording->retired, 1)
				      ? calloc(2 * old.count + FEWEST_SHOWN, sizeof(*shown->maps))
				      : NULL;
		if (!shown->maps)
			return false;
		recording->retired.items[recording->retired.count++] = (void *)shown->maps;
		shown->count = 0;
		for (size_t i = 0; i < old.count; i++)
			if (i < layout->program->inherited || !is_hidden(tree, old.maps[i]))
				shown->maps[shown->count++] = old.maps[i];
		shown->capacity = 2 * shown->count + FEWEST_SHOWN;
	}
	if (shown->maps)
		shown->maps[shown->count] = layout->maps[layout->count];
	layout->shown = (struct map_list){ shown->maps, ++shown->count };
	layout->count++;
	return true;
}

bool tcsi_recording_find_epochs(struct recording *recording, struct program *program)
{
	struct shown shown = { NULL, program->inherited, 2 * program->inherited + FEWEST_SHOWN };
	struct epoch epoch = {
		TIME_EARLIEST, { program->maps.items, program->inherited, program, 0, { NULL, 0 } }
	};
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

		ok = cover_own(&tree, program, program->maps.items[epoch.layout.count], &replaces);
		if (ok && replaces && time > epoch.time) {
			ok = ARRAY_PUSH(&program->epochs, epoch);
			epoch.time = time;
			epoch.layout.epoch++;
		}
		ok = ok && add_shown(recording, &tree, &epoch.layout, &shown);
	}
	tdestroy(tree, free);
	return ok && ARRAY_PUSH(&program->epochs, epoch);
}
