// SPDX-License-Identifier: BSD-3-Clause
#include "perf_bytes.h"

#include <string.h>
#include <sys/mman.h>

void put_u32(byte_list *out, uint64_t value)
{
	put_number(out, value, 4);
}

void put_u64(byte_list *out, uint64_t value)
{
	put_number(out, value, 8);
}

void put_text(byte_list *out, const char *text)
{
	put_bytes(out, text, strlen(text));
	put_zeros(out, 8 - strlen(text) % 8);
}

void put_mapping(byte_list *out, const struct mapping *mapping, const struct image *image,
		 bool with_build_id)
{
	put_u64(out, mapping->start);
	put_u64(out, mapping->length);
	put_u64(out, mapping->offset);
	if (with_build_id) {
		put_u32(out, image->program.build_id_size);
		put_bytes(out, image->program.build_id, MAX_BUILD_ID);
	} else {
		put_u32(out, 179); /* the device, an SD card */
		put_u32(out, 2);
		put_u64(out, FIRST_INODE + mapping->image);
		put_u64(out, 0); /* the inode's generation */
	}
	put_u32(out, PROT_READ | PROT_EXEC);
	put_u32(out, MAP_PRIVATE);
	put_text(out, image->recorded_path);
}

size_t record_begin(byte_list *out, uint32_t type, unsigned misc)
{
	size_t start = out->count;

	put_u32(out, type);
	put_number(out, misc, 2);
	put_zeros(out, 2);
	return start;
}

void record_end(byte_list *out, size_t start)
{
	size_t size = out->count - start;

	if (size > UINT16_MAX)
		fail("a perf record cannot hold %zu bytes", size);
	out->items[start + 6] = (uint8_t)size;
	out->items[start + 7] = (uint8_t)(size >> 8);
}
