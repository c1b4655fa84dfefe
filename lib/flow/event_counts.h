/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_EVENT_COUNTS_H
#define TCS_FLOW_EVENT_COUNTS_H

/* Counts ranges from events, for a pass whose engine cannot do that itself. */

#include "flow/count_table.h"
#include "flow/cycle_shares.h"
#include "util/array.h"

#define COUNT_GUESSES 32768

struct path_count {
	const struct path *path;
	uint64_t times;
};

/* As a cycle_claim, in the count table. */
struct range_claim {
	uint32_t entry, instructions;
};

struct event_counts {
	/* How often each path ran, until that is added to the count table. */
	struct table uses;
	ARRAY(struct path_count) paths;

	/* With cycles: the claims of each path's ranges, and for each of `paths` where they end, or
	 * 0. */
	ARRAY(struct range_claim) claims;
	ARRAY(uint32_t) claim_ends;

	/* Where in the count table recent ranges were. A wrong guess only costs a look-up. */
	uint32_t guesses[COUNT_GUESSES];
};

void tcsi_event_counts_clear(struct event_counts *counts);

/* These return false when memory runs out. The count table is whole only after the second. */
bool tcsi_event_counts_take(struct event_counts *counts, struct table *count_table,
			    const struct tcs_event *events, size_t count);
bool tcsi_event_counts_collect(struct event_counts *counts, struct table *count_table);

/* In place of the first of those, where the counts are to have cycles. */
bool tcsi_event_counts_take_cycles(struct event_counts *counts, struct table *count_table,
				   struct cycle_shares *shares, const struct tcs_event *events,
				   size_t count);

#endif
