// SPDX-License-Identifier: BSD-3-Clause
#include "code/overlays.h"

#include <string.h>

#include "image/image_private.h"

/* Bytes at run-time addresses. */
struct piece {
	uint64_t start, end;
	const uint8_t *bytes;
};

/* It is empty unless it ends above its start. */
static struct piece clip(struct piece piece, uint64_t start, uint64_t end)
{
	start = MAX(start, piece.start);
	end = MIN(end, piece.end);
	return (struct piece){ start, end,
			       start < end ? piece.bytes + (start - piece.start) : NULL };
}

static struct piece piece_of(const struct placement *file, const struct image_segment *segment)
{
	uint64_t start = segment->address + file->bias;

	return clip((struct piece){ start, start + segment->size, segment->bytes }, file->start,
		    file->end ? file->end : UINT64_MAX);
}

/* Whether the file has bytes there, and other ones. */
static bool differs(const struct placement *file, struct piece piece)
{
	size_t count;

	for (const struct image_segment *segment = tcsi_image_segments(file->image, &count);
	     count--; segment++) {
		struct piece own = clip(piece_of(file, segment), piece.start, piece.end);

		if (own.bytes && piece.bytes &&
		    memcmp(own.bytes, piece.bytes + (own.start - piece.start),
			   (size_t)(own.end - own.start)) != 0)
			return true;
	}
	return false;
}

static bool differ_within(const struct placement *a, const struct placement *b, uint64_t start,
			  uint64_t end)
{
	size_t count;

	for (const struct image_segment *segment = tcsi_image_segments(a->image, &count); count--;
	     segment++)
		if (differs(b, clip(piece_of(a, segment), start, end)))
			return true;
	return false;
}

/* A segment may also hold the ELF header, which stripping changes, so sections count if there are
 * any. */
static bool differs_in_code_of(const struct placement *file, const struct placement *other)
{
	const struct elf_file *elf = file->image->code;

	for (size_t i = 0; i < elf->section_count; i++) {
		uint64_t start = elf->sections[i].header.sh_addr + file->bias;

		if (section_is_code(&elf->sections[i]) &&
		    differ_within(file, other, start, start + elf->sections[i].header.sh_size))
			return true;
	}
	return !elf->section_count && differ_within(file, other, 0, UINT64_MAX);
}

/* A copy of memory has no ELF file, and is meant to lie over one. */
bool tcsi_files_clash(const struct placement *a, const struct placement *b)
{
	return a->image->code && b->image->code &&
	       tcsi_image_machine(a->image) == tcsi_image_machine(b->image) &&
	       differ_within(a, b, 0, UINT64_MAX) &&
	       (differs_in_code_of(a, b) || differs_in_code_of(b, a));
}

/* The number of overlays if it is none of them. */
static size_t number_of(const struct placements *overlays, const struct placement *file)
{
	size_t i = 0;

	while (i < overlays->list.count && (overlays->list.items[i].image != file->image ||
					    overlays->list.items[i].bias != file->bias))
		i++;
	return i;
}

static bool add_once(struct placements *overlays, const struct placement *file)
{
	return number_of(overlays, file) < overlays->list.count ||
	       ARRAY_PUSH(&overlays->list, *file);
}

bool tcsi_overlays_find(struct placements *overlays, const struct placements *files)
{
	const struct placement *items = files->list.items;

	for (size_t i = 0; i < files->list.count; i++)
		for (size_t j = 0; j < i; j++)
			if (tcsi_files_clash(&items[j], &items[i]) &&
			    !(add_once(overlays, &items[j]) && add_once(overlays, &items[i])))
				return false;
	return true;
}

bool tcsi_overlays_raise(const struct placements *overlays, struct overlay_choice choice,
			 struct placements *files)
{
	for (size_t i = 0, count = files->list.count; choice.raised && i < count; i++) {
		struct placement file = files->list.items[i];
		size_t number = number_of(overlays, &file);

		if (number < overlays->list.count && (choice.raised & overlay_bit(number)) &&
		    !ARRAY_PUSH(&files->list, file))
			return false;
	}
	return true;
}

bool tcsi_overlays_add(const struct placements *overlays, struct overlay_choice choice,
		       const struct placement *file, struct space *space)
{
	size_t number = number_of(overlays, file);

	return number == overlays->list.count ||
	       ARRAY_PUSH(&space->overlays,
			  (struct overlay){ *file, (choice.refuted & overlay_bit(number)) != 0 });
}

static const struct overlay *overlay_of(const struct space *space,
					const struct tcs_mapping *mapping)
{
	for (size_t i = 0; i < space->overlays.count; i++)
		if (space->overlays.items[i].file.image == mapping->image &&
		    space->overlays.items[i].file.bias == mapping->bias)
			return &space->overlays.items[i];
	return NULL;
}

static enum memory_verdict ask_memory(const struct overlay *shown,
				      const struct tcs_mapping *mapping, uint64_t start,
				      uint64_t end)
{
	struct piece seen = { start, end, mapping->bytes + (start - mapping->start) };

	if (is_file_code(mapping->image, mapping->bytes) ||
	    ((const struct mapping *)mapping)->patched)
		return MEMORY_UNKNOWN;
	return differs(&shown->file, seen) ? MEMORY_DIFFERS : MEMORY_AGREES;
}

static struct dispute dispute_in(const struct space *space, const struct tcs_mapping *mapping,
				 uint64_t start, uint64_t end)
{
	const struct overlay *shown = overlay_of(space, mapping);

	for (size_t i = 0; shown && i < space->overlays.count; i++) {
		const struct overlay *other = &space->overlays.items[i];

		if (other != shown && (shown->refuted || !other->refuted) &&
		    differ_within(&shown->file, &other->file, start, end))
			return (struct dispute){ mapping->image, other->file.image, start,
						 shown->refuted,
						 ask_memory(shown, mapping, start, end) };
	}
	return (struct dispute){ 0 };
}

struct dispute tcsi_overlays_dispute(const struct space *space, uint64_t start, uint64_t end)
{
	struct dispute dispute = { 0 };
	const struct tcs_mapping *mapping;

	for (; !dispute.shown && start < end && (mapping = tcsi_space_find(space, start));
	     start = mapping->end)
		dispute = dispute_in(space, mapping, start, MIN(end, mapping->end));
	return dispute;
}
