/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_TIME_SLICES_H
#define TCS_ANALYSIS_STACKS_TIME_SLICES_H

/*
 * A time slice is what runs from one task switch to the next. Each is followed on an empty stack,
 * which shows where it returned to, and what it left on the stack for its task's next slice.
 */

#include "analysis/stacks/threads.h"

/* What is known of the task that a switch resumed. */
struct evidence {
	struct returns returns; /* the first is the switch's own */
	size_t certain; /* so many were in its first slice; the others in slices that seem to be its
			   own */
	const char *name; /* of its outermost function; or NULL */
	bool is_entry; /* that function was seen to start the task */
};

struct time_slices;

/* They begin at the event that the stacks are waiting at. NULL when memory runs out. */
struct time_slices *tcsi_time_slices_new(const struct stacks *stacks);
void tcsi_time_slices_free(struct time_slices *slices);

/* False when memory runs out. */
bool tcsi_time_slices_take(struct time_slices *slices, const struct batch *batch);

/* Whether the last search could get further now. */
bool tcsi_time_slices_have_news(const struct time_slices *slices);

enum search {
	SEARCH_DONE,
	SEARCH_NEEDS_EVENTS,
	SEARCH_UNKNOWN_SWITCH, /* no slice begins there */
	SEARCH_FAILED, /* for lack of memory */
};

/* For the switch that the stacks are at; earlier slices are dropped. `ended`: no events will
 * follow. */
enum search tcsi_time_slices_search(struct time_slices *slices, const struct stacks *stacks,
				    const struct task_group *group, bool ended,
				    struct evidence *evidence);

#endif
