// SPDX-License-Identifier: BSD-3-Clause
#include "decode/tally.h"

#include <string.h>

#include "decode/context.h"

bool tcsi_tally_add(struct table *tally, const struct tcs_context *context,
		    const struct tcs_range *range, uint64_t times)
{
	struct tcs_count key, *count;

	if (!context_of(context)->selected)
		return true;
	/* Member by member, because 32-bit hosts have padding here. */
	memset(&key, 0, sizeof(key));
	key.context = context;
	key.range.start = range->start;
	key.range.end = range->end;
	key.range.mapping = range->mapping;
	key.range.count = range->count;
	key.range.isa = range->isa;
	key.range.branch = range->branch;
	key.range.flags = range->flags;
	key.range.last_size = range->last_size;
	count = tcsi_table_get(tally, &key);
	if (count)
		count->times += times;
	return count != NULL;
}

void tcsi_tally_total(const struct table *tally, struct findings *findings)
{
	findings->instructions = findings->health.suspect_instructions = 0;
	for (size_t i = 0; i < tally->count; i++) {
		const struct tcs_count *count = table_entry(tally, i);

		findings->instructions += count->times * count->range.count;
		if (count->range.flags & TCS_RANGE_SUSPECT)
			findings->health.suspect_instructions += count->times * count->range.count;
	}
}
