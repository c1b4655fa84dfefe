// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/pieces.h"

#include "image/isa.h"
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
