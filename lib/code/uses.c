// SPDX-License-Identifier: BSD-3-Clause
#include "code/uses.h"

#include <inttypes.h>

/* One word in this many may differ from memory: breakpoints, or a kernel's patches to itself. */
#define PROGRAM_TOLERANCE 16
#define KERNEL_TOLERANCE 4

static bool is_another_build(const struct tcs_image *image, struct likeness likeness)
{
	return likeness.different >
	       likeness.words / (image_is_kernel(image) ? KERNEL_TOLERANCE : PROGRAM_TOLERANCE);
}

bool tcsi_uses_compare(struct table *uses, const struct placement *file, const struct space *memory)
{
	struct likeness likeness = tcsi_likeness(file, memory);
	struct use *use = tcsi_table_find(uses, &file->image);

	if (use && likeness.words &&
	    (!use->compared ||
	     likeness.different * use->best.words < use->best.different * likeness.words)) {
		use->compared = true;
		use->best = likeness;
	}
	return !is_another_build(file->image, likeness);
}

bool tcsi_uses_mark(struct table *uses, const struct tcs_capture *capture,
		    const struct tcs_image *placed)
{
	for (size_t i = 0; i < capture->given.count; i++) {
		const struct tcs_image *image = capture->given.items[i].image;
		struct use *use;

		if (!image ||
		    (image != placed &&
		     !tcsi_build_id_equal(tcsi_image_build_id(image), tcsi_image_build_id(placed))))
			continue;
		use = tcsi_table_get(uses, &image);
		if (!use)
			return false;
		use->placed = true;
	}
	return true;
}

static bool has_code_in(const struct tcs_image *image, const struct wanted_code *map)
{
	size_t count;

	for (const struct image_segment *segment = tcsi_image_segments(image, &count); count--;
	     segment++)
		if (segment->address < map->end && segment->address + segment->size > map->start)
			return true;
	return false;
}

bool tcsi_uses_place_copy(struct table *uses, const struct tcs_capture *capture,
			  const struct wanted_code *map, struct placements *placements,
			  struct notes *notes)
{
	for (size_t i = 0; i < capture->given.count; i++) {
		const struct given_file *file = &capture->given.items[i];
		struct use *use = tcsi_table_find(uses, &file->image);

		if (!use || (use->placed && !use->copied) || file->has_address ||
		    tcsi_image_needs_address(file->image) || !has_code_in(file->image, map))
			continue;
		use->placed = use->copied = true;
		tcsi_note(notes,
			  "anonymous pages at the addresses of %s are taken for a copy of its code",
			  file->path);
		return ARRAY_PUSH(&placements->list, (struct placement){ file->image, 0, SPACE_ANY,
									 map->start, map->end });
	}
	return true;
}

static void note_use(const struct use *use, const struct tcs_capture *capture, struct notes *notes)
{
	const char *path = tcs_image_path(use->image);
	bool other = is_another_build(use->image, use->best);

	if (!use->placed && !capture->saved.count)
		tcsi_warn(notes,
			  "%s was not used: the recording maps no file of its build ID or "
			  "name; to use it anyway, add @0xADDRESS",
			  path);
	else if (other && !capture->ignore_build_id)
		tcsi_warn(notes,
			  "%s was not used for the snapshot: %" PRIu64 " of %" PRIu64
			  " words of its code differ from the memory there; give the build that "
			  "ran, or --ignore-build-id",
			  path, use->best.different, use->best.words);
	else if (other || (use->best.different && !image_is_kernel(use->image)))
		tcsi_warn(notes,
			  "%s: %" PRIu64 " of %" PRIu64 " words of its code differ from the "
			  "snapshot's memory; if it is another build, names and lines are wrong",
			  path, use->best.different, use->best.words);
}

void tcsi_uses_note(const struct table *uses, const struct tcs_capture *capture,
		    struct notes *notes)
{
	for (size_t i = 0; i < uses->count; i++)
		note_use(table_entry(uses, i), capture, notes);
}
