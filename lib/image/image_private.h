/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_IMAGE_PRIVATE_H
#define TCS_IMAGE_IMAGE_PRIVATE_H

#include "image/elf_file.h"
#include "image/image.h"
#include "util/array.h"

struct tcs_image {
	char *path;
	enum image_machine machine;
	uint64_t base;
	bool needs_address;
	ARRAY(struct image_segment) segments;
	struct file_map raw; /* behind a raw image */
	struct elf_file *code; /* bytes, PLT and unwind tables; NULL for a copy of memory */
	struct elf_file
		*names; /* symbols and DWARF: `code` or another file at the same addresses */
	struct function_table *functions; /* built on first use */
	struct line_index *lines; /* built on first use */
};

/* Fills in the machine, addresses and segments from image->code. */
struct tcs_error *tcsi_image_read_layout(struct tcs_image *image);

/* NULL outside the segments. */
const struct image_segment *tcsi_image_segment_at(const struct tcs_image *image, uint64_t address);

/* Whether an address is in a segment and, if there are sections, in an executable one. */
bool tcsi_image_is_code(const struct tcs_image *image, uint64_t address);

void tcsi_function_table_free(struct function_table *table);
void tcsi_line_index_free(struct line_index *index);

/*
 * How many items are at or below an address. Each item begins with its uint64_t address, and they
 * are sorted by it.
 */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
				 uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

void tcsi_sort_by_address(void *items, size_t count, size_t item_size);

#define COUNT_UP_TO(array, address) \
	count_up_to((array)->items, (array)->count, sizeof(*(array)->items), address)
#define SORT_BY_ADDRESS(array) \
	tcsi_sort_by_address((array)->items, (array)->count, sizeof(*(array)->items))

#endif
