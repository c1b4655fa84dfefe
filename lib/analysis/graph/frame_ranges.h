/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_FRAME_RANGES_H
#define TCS_ANALYSIS_GRAPH_FRAME_RANGES_H

/* The ranges of a call graph without stacks: how often each ran in each frame. */

#include "analysis/graph/call_totals.h"

struct frame_ranges {
	bool by_thread; /* otherwise those of one command are added together */
	struct table runs;
	ARRAY(struct waiting_run) waiting; /* to be counted in `runs` */
	ARRAY(const char *) tasks; /* by thread */
};

void tcsi_frame_ranges_init(struct frame_ranges *ranges, bool by_thread);
void tcsi_frame_ranges_clear(struct frame_ranges *ranges);

/* The rest are false when memory runs out. This one is for a run of the thread's top frame. */
bool tcsi_frame_ranges_count(struct frame_ranges *ranges, struct call_totals *totals,
			     const struct thread *thread, const struct frame_run *run,
			     bool is_outside);

/* When the name of its task is final, and before the routines are freed. */
bool tcsi_frame_ranges_end_thread(struct frame_ranges *ranges, struct call_totals *totals,
				  const struct thread *thread);

/* `frames` is as from tcsi_call_totals_write(). */
bool tcsi_frame_ranges_write(const struct frame_ranges *ranges, struct call_totals *totals,
			     struct tcs_call_graph *graph, const struct tcs_frame *const *frames);

#endif
