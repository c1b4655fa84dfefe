/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_BYTES_H
#define TCS_UTIL_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Little-endian access at any alignment. Compilers turn each into one instruction. */
static inline uint16_t load16(const uint8_t *p)
{
	uint16_t value;

	memcpy(&value, p, sizeof(value));
	return le16toh(value);
}

static inline uint32_t load32(const uint8_t *p)
{
	uint32_t value;

	memcpy(&value, p, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load64(const uint8_t *p)
{
	uint64_t value;

	memcpy(&value, p, sizeof(value));
	return le64toh(value);
}

static inline void store32(uint8_t *p, uint32_t value)
{
	value = htole32(value);
	memcpy(p, &value, sizeof(value));
}

static inline void store64(uint8_t *p, uint64_t value)
{
	value = htole64(value);
	memcpy(p, &value, sizeof(value));
}

/* The low `bits` bits of value as a signed number, in two's complement for address arithmetic. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Reads past the end give zeros and set `overrun`, so a parser checks once, when it is done. */
struct cursor {
	const uint8_t *next;
	const uint8_t *end;
	bool overrun;
};

static inline uint8_t cursor_byte(struct cursor *cursor)
{
	if (cursor->next < cursor->end)
		return *cursor->next++;
	cursor->overrun = true;
	return 0;
}

/* A little-endian number of up to eight bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, unsigned size)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)cursor_byte(cursor) << 8 * i;
	return value;
}

uint64_t tcsi_read_uleb128(struct cursor *cursor);
uint64_t tcsi_read_sleb128(struct cursor *cursor);

/* Splits off the next `size` bytes; all that is left, with `overrun` set, if there are fewer. */
struct cursor tcsi_read_block(struct cursor *cursor, uint64_t size);

static inline uint64_t saturating_end(uint64_t start, uint64_t size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

#endif
