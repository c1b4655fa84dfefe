// SPDX-License-Identifier: BSD-3-Clause
#include "code/walk.h"

#include "image/instructions/isa.h"

/* `start` is in the mapping, and `end` is not beyond it. */
static uint64_t first_blank(const struct tcs_mapping *mapping, uint64_t start, uint64_t end)
{
	uint64_t skew = span_base(mapping) - mapping->start, size = mapping->end - mapping->start;
	uint64_t piece = MAX(start - mapping->start, skew);

	for (piece -= (piece - skew) % BLANK_SIZE;
	     piece < end - mapping->start && size - piece >= BLANK_SIZE; piece += BLANK_SIZE)
		if (piece_is_blank(mapping->bytes + piece))
			return MAX(start, mapping->start + piece);
	return end;
}

uint64_t tcsi_walk_extent(const struct space *space, uint64_t start, uint64_t end)
{
	while (start < end) {
		const struct tcs_mapping *mapping = tcsi_space_find(space, start);

		if (!mapping)
			return start;
		start = first_blank(mapping, start, MIN(end, mapping->end));
		if (start != mapping->end)
			return start;
	}
	return end;
}

size_t tcsi_walk_read(const struct space *space, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t got = tcsi_space_read(space, address, bytes, size);

	return (size_t)(tcsi_walk_extent(space, address, address + got) - address);
}

const struct tcs_mapping *tcsi_walk_blank(const struct space *space, uint64_t address)
{
	uint8_t bytes[4];
	size_t got = tcsi_walk_read(space, address, bytes, sizeof(bytes));

	return got < sizeof(bytes) ? tcsi_space_find(space, address + got) : NULL;
}

bool tcsi_range_target(const struct space *space, const struct tcs_range *range, uint64_t *target)
{
	struct instruction last = { 0 };

	if (branch_is_direct(range->branch))
		tcsi_instruction_at(space, range->isa, range->end - range->last_size, &last);
	*target = last.target;
	return branch_is_direct(last.branch);
}

uint64_t tcsi_range_leads_to(const struct space *space, const struct tcs_range *range)
{
	uint64_t target;

	if (!(range->flags & TCS_RANGE_TAKEN))
		return range->end;
	return tcsi_range_target(space, range, &target) ? target : 0;
}
