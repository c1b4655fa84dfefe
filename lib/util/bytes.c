// SPDX-License-Identifier: BSD-3-Clause
#include "util/bytes.h"

#include "util/array.h"

static uint64_t read_leb128(struct cursor *cursor, unsigned *bits)
{
	uint64_t value = 0;
	uint8_t byte;

	*bits = 0;
	do {
		byte = cursor_byte(cursor);
		if (*bits < 64)
			value |= (uint64_t)(byte & 0x7f) << *bits;
		*bits = MIN(*bits + 7, 64);
	} while (byte & 0x80);
	return value;
}

uint64_t tcsi_read_uleb128(struct cursor *cursor)
{
	unsigned bits;

	return read_leb128(cursor, &bits);
}

uint64_t tcsi_read_sleb128(struct cursor *cursor)
{
	unsigned bits;
	uint64_t value = read_leb128(cursor, &bits);

	return sign_extend(value, bits);
}

struct cursor tcsi_read_block(struct cursor *cursor, uint64_t size)
{
	struct cursor block = *cursor;

	if (size > (uint64_t)(cursor->end - cursor->next))
		cursor->overrun = block.overrun = true;
	else if (block.next)
		block.end = block.next + size;
	cursor->next = block.end;
	return block;
}
