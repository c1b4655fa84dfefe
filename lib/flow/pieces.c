// SPDX-License-Identifier: BSD-3-Clause
#include "flow/pieces.h"

#include "flow/context.h"
#include "image/instructions/isa.h"
#include "util/bytes.h"

uint32_t tcsi_pieces_take(struct pieces *pieces, uint64_t end)
{
	const struct tcs_mapping *mapping = pieces->mapping;
	uint32_t count = 0;

	end = MIN(MAX(end, pieces->address + 1), mapping->end);
	if (end >= pieces->range->end) {
		count = pieces->instructions;
		pieces->address = pieces->range->end;
	} else if (pieces->range->isa != TCS_ISA_T32) {
		count = (uint32_t)((end - pieces->address + 3) / 4);
		pieces->address += 4 * (uint64_t)count;
	} else {
		for (; pieces->address < end; count++)
			pieces->address +=
				mapping->end - pieces->address < 2
					? 2
					: t32_size(load16(mapping->bytes +
							  (pieces->address - mapping->start)));
	}
	count = MIN(count, pieces->instructions);
	pieces->instructions -= count;
	if (!pieces->instructions)
		pieces->mapping = NULL;
	else if (pieces->address >= mapping->end)
		pieces->mapping = tcs_context_mapping(pieces->context, pieces->address);
	return count;
}

static uint8_t last_t32_size(const struct tcs_range *range)
{
	const struct tcs_mapping *mapping = range->mapping;
	unsigned size = 2;

	for (uint64_t at = range->start; at < range->end && mapping->end - at >= 2; at += size)
		size = t32_size(load16(mapping->bytes + (at - mapping->start)));
	return (uint8_t)size;
}

struct tcs_range tcsi_pieces_take_range(struct pieces *pieces, uint64_t end)
{
	struct tcs_range piece = *pieces->range;

	piece.start = pieces->address;
	piece.mapping = pieces->mapping;
	piece.count = tcsi_pieces_take(pieces, end);
	if (pieces->instructions) {
		piece.end = pieces->address;
		piece.branch = TCS_BRANCH_NONE;
		piece.flags &= TCS_RANGE_SUSPECT | TCS_RANGE_PASSES_BRANCHES;
		piece.last_size = piece.isa == TCS_ISA_T32 ? last_t32_size(&piece) : 4;
	}
	return piece;
}
