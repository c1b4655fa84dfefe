// SPDX-License-Identifier: BSD-3-Clause
#include "image/likeness.h"

#include "image/image_private.h"

#define BLOCK_SIZE 256

/* Byte order does not matter here. With a constant `count`, compilers make vector code of it. */
static inline void compare_words(const uint8_t *copy, const uint8_t *file, size_t count,
				 struct likeness *likeness)
{
	uint32_t words = 0, different = 0;

	for (size_t i = 0; i < count; i++) {
		uint32_t live, own;

		memcpy(&live, copy + 4 * i, sizeof(live));
		memcpy(&own, file + 4 * i, sizeof(own));
		words += live != 0;
		different += (uint32_t)(live != 0) & (live != own);
	}
	likeness->words += words;
	likeness->different += different;
}

static void compare(const struct placement *file, const struct tcs_mapping *copy, uint64_t address,
		    uint64_t size, struct likeness *likeness)
{
	const struct image_segment *segment = tcsi_image_segment_at(file->image, address);
	uint64_t start = address + file->bias, skip, end;

	if (!segment)
		return;
	skip = address - segment->address;
	end = MIN(saturating_end(start, MIN(size, segment->size - skip)), copy->end);
	for (uint64_t at = MAX(start, copy->start); at < end; at += BLOCK_SIZE) {
		const uint8_t *live = copy->bytes + (at - copy->start);
		const uint8_t *own = segment->bytes + skip + (at - start);

		if (end - at <= BLOCK_SIZE) {
			compare_words(live, own, (size_t)(end - at) / 4, likeness);
			break;
		}
		compare_words(live, own, BLOCK_SIZE / 4, likeness);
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
