// SPDX-License-Identifier: BSD-3-Clause
/*
 * Some programs copy their code onto anonymous pages at the same addresses, mostly to get huge
 * pages. No record tells when a library is unloaded, so anonymous code in a file's place may as
 * well be a JIT's. It is taken for a copy only where a JIT's would hardly lie.
 */
#include "input/recording/private.h"

#define HUGE_PAGE (UINT64_C(2) << 20)

static bool is_anonymous(const struct wanted_code *map)
{
	return map && (map->kind == CODE_ANONYMOUS || strstr(map->path, "/libhugetlbfs.tmp."));
}

static bool is_file(const struct wanted_code *map)
{
	return map && map->kind == CODE_FILE && !is_anonymous(map);
}

static bool is_huge(const struct wanted_code *map)
{
	return (map->start | map->end) % HUGE_PAGE == 0;
}

static uint64_t origin_of(const struct wanted_code *map)
{
	return map->start - map->file_offset;
}

static void take_for_copy(const struct wanted_code *anonymous, const struct wanted_code *file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the recording owns its maps */
	struct wanted_code *map = (struct wanted_code *)(uintptr_t)anonymous;

	if (file->start > map->start && file->start - map->start > file->file_offset)
		return;
	map->kind = CODE_FILE;
	map->path = file->path;
	map->build_id = file->build_id;
	map->file_offset = map->start - origin_of(file);
	map->copied = true;
}

/* The main program is never unloaded. A memfd may be another library of the same size. */
static bool is_copy_over(const struct wanted_code *map, const struct wanted_code *file,
			 bool is_main)
{
	if (map->end > file->end)
		return is_main && is_huge(map);
	return is_main || is_huge(map) ||
	       (map->start == file->start && map->end == file->end &&
		!starts_with(map->path, MEMFD_PREFIX));
}

void tcsi_find_copied_text(const struct program *program, const struct wanted_code *map,
			   const struct neighbours *around)
{
	const struct wanted_code *under = around->under, *before = around->before;

	if (is_anonymous(map) && is_file(under)) {
		if (is_copy_over(map, under, under->path == program->maps.items[0]->path))
			take_for_copy(map, under);
		return;
	}
	/* /proc shows only what is left of the file's mapping, on either side of the copy. */
	if (!before || before->end != map->start || under)
		return;
	if (is_anonymous(map) && is_file(before) && is_huge(map))
		take_for_copy(map, before);
	else if (is_file(map) && is_anonymous(before) &&
		 (is_huge(before) ||
		  (is_file(around->earlier) && around->earlier->path == map->path &&
		   origin_of(around->earlier) == origin_of(map))))
		take_for_copy(before, map);
}
