// SPDX-License-Identifier: BSD-3-Clause
/*
 * Which part of a file a mapping holds. Its offset is one in the file that ran, but strip, objcopy
 * and packing into an archive all move segments in the file. They keep addresses and sizes.
 */
#include "image/find/segments.h"

#include "image/image_private.h"

#define LARGEST_PAGE UINT64_C(65536)

/* A segment as a loader maps it, in whole pages. The offset wraps if the file begins later. */
struct paged {
	uint64_t offset, size;
};

static struct paged in_pages(const struct image_segment *segment, uint64_t page)
{
	uint64_t lead = segment->address % page;

	return (struct paged){ segment->file_offset - lead,
			       (lead + segment->size + page - 1) & -page };
}

/* A loader maps the first segment with the length of the whole file. */
static bool lies_in_segment(const struct tcs_image *image, uint64_t offset, uint64_t size,
			    uint64_t page)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		struct paged whole = in_pages(&image->segments.items[i], page);
		uint64_t skip = offset - whole.offset;

		if (!skip || (skip % page == 0 && skip < whole.size && size <= whole.size - skip))
			return true;
	}
	return false;
}

/* False unless exactly one has that size. */
static bool find_by_size(const struct tcs_image *image, uint64_t size, uint64_t page,
			 uint64_t *offset)
{
	size_t count = 0;

	for (size_t i = 0; i < image->segments.count; i++) {
		struct paged whole = in_pages(&image->segments.items[i], page);

		if (whole.size == size && !count++)
			*offset = whole.offset;
	}
	return count == 1;
}

/* A recording does not tell the size of a page. Arm has 4, 16 and 64 KiB. */
static void settle_shift(const struct tcs_image *image, const struct wanted_code *wanted,
			 uint64_t *shift)
{
	uint64_t size = wanted->end - wanted->start, offset = 0;

	for (uint64_t page = SMALLEST_PAGE;
	     page <= LARGEST_PAGE && (wanted->start | size) % page == 0; page *= 4) {
		if (lies_in_segment(image, wanted->file_offset + *shift, size, page))
			return;
		if (find_by_size(image, size, page, &offset)) {
			*shift = offset - wanted->file_offset;
			return;
		}
	}
}

bool tcsi_is_whole_segment(const struct elf_file *member, const struct wanted_code *wanted)
{
	for (size_t i = 0; i < member->program_count; i++) {
		const GElf_Phdr *program = &member->programs[i];
		struct image_segment segment = { program->p_vaddr, program->p_filesz,
						 program->p_offset + member->archive_offset, NULL };

		if (program->p_type != PT_LOAD || !(program->p_flags & PF_X))
			continue;
		for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4)
			if (in_pages(&segment, page).offset == wanted->file_offset &&
			    in_pages(&segment, page).size == wanted->end - wanted->start)
				return true;
	}
	return false;
}

/* The part of a segment that lies in the mapping; `start` is not below `end` if there is none. */
static struct placement clipped(struct tcs_image *image, const struct image_segment *segment,
				uint64_t bias, const struct wanted_code *wanted)
{
	uint64_t start = segment->address + bias, skip = wanted->start - start;
	struct placement placement = { image, bias, SPACE_ANY, start,
				       MIN(saturating_end(start, segment->size), wanted->end) };

	if (skip < segment->size) {
		placement.start = wanted->start;
		placement.end =
			MIN(saturating_end(wanted->start, segment->size - skip), wanted->end);
	} else if (start < wanted->start) {
		placement.end = 0;
	}
	return placement;
}

static bool is_at_own_address(struct tcs_image *image, const struct wanted_code *wanted)
{
	for (size_t i = 0; image->code->header.e_type == ET_EXEC && i < image->segments.count;
	     i++) {
		struct placement placement = clipped(image, &image->segments.items[i], 0, wanted);

		if (placement.start < placement.end)
			return true;
	}
	return false;
}

/*
 * Each segment has a bias of its own, and only those with code count: a mapping starts on a page,
 * which in a file from lld belongs to the segment before as well.
 */
bool tcsi_place_segments(struct tcs_image *image, const struct wanted_code *wanted, uint64_t *shift,
			 struct placements *placements)
{
	bool fixed = wanted->kind != CODE_VDSO && is_at_own_address(image, wanted);
	uint64_t origin = wanted->start;

	if (wanted->kind != CODE_VDSO && !fixed) {
		settle_shift(image, wanted, shift);
		origin -= wanted->file_offset + *shift;
	}
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct image_segment *segment = &image->segments.items[i];
		uint64_t bias = fixed ? 0 : origin + segment->file_offset - segment->address;
		struct placement placement = clipped(image, segment, bias, wanted);

		if (placement.start < placement.end && !ARRAY_PUSH(&placements->list, placement))
			return false;
	}
	return true;
}
