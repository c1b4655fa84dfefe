/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_BRIEF_CALLS_H
#define TCS_ANALYSIS_TIMING_BRIEF_CALLS_H

/*
 * Calls that lie wholly between two readings of a clock differ only in their rows: each took from
 * 0 to the whole step. Most calls are such.
 */

#include "analysis/timing/latency.h"

/* Those of one thread and clock since the last reading. All zeros is none; free the items. */
struct brief_calls {
	ARRAY(struct brief {
		size_t row; /* its number */
		uint64_t calls;
	})
	list;
	size_t summed; /* how many were left when those of each row were last made one */
};

/* A counter for each row, 0 between uses. All zeros is an empty one; free the items. */
typedef ARRAY(uint64_t) row_counters;

/* Leaves one entry for each row. These are false when memory runs out. */
bool tcsi_briefs_sum(struct brief_calls *briefs, const struct tcs_latency *latency,
		     row_counters *counters);

/* Makes room in the list, whose length stays in proportion to the rows in it. */
static inline bool briefs_reserve(struct brief_calls *briefs, const struct tcs_latency *latency,
				  row_counters *counters, size_t more)
{
	return (briefs->list.count < 2 * briefs->summed + 256 ||
		tcsi_briefs_sum(briefs, latency, counters)) &&
	       ARRAY_RESERVE(&briefs->list, more);
}

/* Adds them all to one measure of their rows. */
bool tcsi_briefs_add(const struct brief_calls *briefs, struct tcs_latency *latency,
		     enum tcs_measure measure, uint64_t step);

void tcsi_briefs_empty(struct brief_calls *briefs);

#endif
