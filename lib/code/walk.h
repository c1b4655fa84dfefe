/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_CODE_WALK_H
#define TCS_CODE_WALK_H

/* How far code is followed, whichever engine does it. */

#include <string.h>

#include "image/space.h"

/* A mapping is cut into pieces of this size. One that is all zeros or all ones holds no code. */
#define BLANK_SIZE 1024
/* In bytes. The longest range of real trace that we know has 36 KiB. */
#define LONGEST_RANGE (UINT64_C(256) * 1024)

static inline bool piece_is_blank(const uint8_t *piece)
{
	return (piece[0] == 0 || piece[0] == 0xff) && !memcmp(piece, piece + 1, BLANK_SIZE - 1);
}

/* The address of a mapping's first whole word, from which blocks and pieces are counted. */
static inline uint64_t span_base(const struct tcs_mapping *mapping)
{
	return (mapping->start + 3) & ~UINT64_C(3);
}

/* As tcsi_space_extent() and tcsi_space_read(), but blank pieces are holes too. */
uint64_t tcsi_walk_extent(const struct space *space, uint64_t start, uint64_t end);
size_t tcsi_walk_read(const struct space *space, uint64_t address, uint8_t *bytes, size_t size);

/* The mapping whose blank piece hides the instruction at `address`, or NULL. */
const struct tcs_mapping *tcsi_walk_blank(const struct space *space, uint64_t address);

/* Where the direct branch that ends a range goes. False if the range ends otherwise. */
bool tcsi_range_target(const struct space *space, const struct tcs_range *range, uint64_t *target);

/* The address of the next instruction; 0 if only the trace can tell. */
uint64_t tcsi_range_leads_to(const struct space *space, const struct tcs_range *range);

#endif
