// SPDX-License-Identifier: BSD-3-Clause
#include "perf_bytes.h"

#include <string.h>

void put_number(byte_list *out, uint64_t value, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		APPEND(out, (uint8_t)(value >> 8 * i));
}

void put_u32(byte_list *out, uint64_t value)
{
	put_number(out, value, 4);
}

void put_u64(byte_list *out, uint64_t value)
{
	put_number(out, value, 8);
}

void put_bytes(byte_list *out, const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		APPEND(out, ((const uint8_t *)bytes)[i]);
}

void put_zeros(byte_list *out, size_t count)
{
	while (count--)
		APPEND(out, 0);
}

void put_text(byte_list *out, const char *text)
{
	put_bytes(out, text, strlen(text));
	put_zeros(out, 8 - strlen(text) % 8);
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
