// SPDX-License-Identifier: BSD-3-Clause
#include "image/likeness.h"

#include "image/image_private.h"

static void compare(const struct placement *file, const struct tcs_mapping *copy, uint64_t address,
		    uint64_t size, struct likeness *likeness)
{
	const struct image_segment *segment = tcsi_image_segment_at(file->image, address);
	uint64_t start = address + file->bias, skip, end;

	if (!segment)
		return;
	skip = address - segment->address;
	end = MIN(saturating_end(start, MIN(size, segment->size - skip)), copy->end);
	for (uint64_t at = MAX(start, copy->start); at < end && end - at >= 4; at += 4) {
		uint32_t live = load32(copy->bytes + (at - copy->start));

		likeness->words += live != 0;
		likeness->different += live && live != load32(segment->bytes + skip + (at - start));
	}
}

/* By sections if there are any, since firmware may have its variables in a segment of code. */
struct likeness tcsi_likeness(const struct placement *file, const struct space *copies)
{
	const struct tcs_image *image = file->image;
	const struct elf_file *elf = image->code;
	struct likeness likeness = { 0 };

	for (size_t i = 0; elf && i < copies->mappings.count; i++) {
		const struct tcs_mapping *copy = &copies->mappings.items[i].public;

		for (size_t j = 0; j < elf->section_count; j++)
			if (section_is_code(&elf->sections[j]))
				compare(file, copy, elf->sections[j].header.sh_addr,
					elf->sections[j].header.sh_size, &likeness);
		for (size_t j = 0; !elf->section_count && j < image->segments.count; j++)
			compare(file, copy, image->segments.items[j].address,
				image->segments.items[j].size, &likeness);
	}
	return likeness;
}
