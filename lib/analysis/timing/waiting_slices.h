/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_WAITING_SLICES_H
#define TCS_ANALYSIS_TIMING_WAITING_SLICES_H

/*
 * Slices that wait for their thread's next timestamp. All threads keep them in one array, so that
 * one can use the room that another has given up.
 */

#include "analysis/timing/pace.h"
#include "analysis/timing/timeline.h"

struct waiting {
	struct slice slice; /* with positions for its ends */
	struct place start, end;
};

/* All zeros is none. */
struct waiting_slices {
	ARRAY(struct waiting) all;
	ARRAY(size_t) unused; /* indexes into `all`; it has room for each */
};

/* Those of one thread, in the order of their ends. All zeros is none; free the items. */
typedef ARRAY(struct waiting_entry {
	uint64_t elapsed; /* as in the slice, to save a cache miss */
	size_t index;
}) waiting_list;

static inline size_t waiting_count(const struct waiting_slices *slices)
{
	return slices->all.count - slices->unused.count;
}

static inline struct waiting *waiting_at(const struct waiting_slices *slices,
					 const waiting_list *list, size_t place)
{
	return &slices->all.items[list->items[place].index];
}

/* Adds one, which the caller must fill. NULL when memory runs out. */
struct waiting *tcsi_waiting_add(struct waiting_slices *slices, waiting_list *list,
				 uint64_t elapsed);

/* Removes those in which fewer instructions have elapsed. Returns how many. */
size_t tcsi_waiting_thin_out(struct waiting_slices *slices, waiting_list *list, uint64_t fewest);

void tcsi_waiting_empty(struct waiting_slices *slices, waiting_list *list);
void tcsi_waiting_clear(struct waiting_slices *slices);

#endif
