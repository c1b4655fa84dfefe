/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_BALANCED_RUNS_H
#define TCS_ANALYSIS_STACKS_BALANCED_RUNS_H

/* Takes a balanced run in one step. One that is not taken is followed call by call instead. */

#include "analysis/stacks/threads.h"

/* Takes the batch's runs from its preview, if it has one. */
void tcsi_runs_begin_batch(struct stacks *stacks, const struct batch *batch);

/* For run_begins_in(): matches more events if need be, and drops the runs before the event. */
bool tcsi_runs_advance(struct stacks *stacks, const struct tcs_event *event);

/* Whether a run begins in the event. */
static inline bool run_begins_in(struct stacks *stacks, const struct tcs_event *event)
{
	return event >= stacks->runs.next_event && tcsi_runs_advance(stacks, event);
}

/*
 * After a segment of the event has run: takes the run that
 * begins there, if it can. Returns the last segment that has run then, and moves `event` to that
 * one's. NULL when memory runs out.
 */
const struct path_segment *tcsi_runs_take(struct stacks *stacks, const struct tcs_event **event,
					  const struct path_segment *segment);

#endif
