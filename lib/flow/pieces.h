/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_PIECES_H
#define TCS_FLOW_PIECES_H

#include <tracecs/event.h>

#include "flow/cycle_shares.h"

/* Cuts a range where its mapping ends, and wherever else the caller says. */
struct pieces {
	const struct tcs_context *context;
	const struct tcs_range *range;
	const struct tcs_mapping *mapping; /* of `address`; NULL when nothing is left */
	uint64_t address;
	uint32_t instructions; /* that are left */
};

static inline struct pieces pieces_of(const struct tcs_context *context,
				      const struct tcs_range *range)
{
	return (struct pieces){ context, range, range->mapping, range->start, range->count };
}

/* Takes the instructions that begin below `end` in this mapping, at least one, and counts them. */
uint32_t tcsi_pieces_take(struct pieces *pieces, uint64_t end);

/* The same, as a range of its own. Only the last has the branch. */
struct tcs_range tcsi_pieces_take_range(struct pieces *pieces, uint64_t end);

/* Of the cycles of the whole range, those of the instructions that have just been taken. */
static inline uint64_t pieces_cycles(const struct pieces *pieces, uint64_t cycles, uint32_t taken)
{
	uint32_t done = pieces->range->count - pieces->instructions;

	return cycles ? even_share(cycles, done - taken, done, pieces->range->count) : 0;
}

#endif
