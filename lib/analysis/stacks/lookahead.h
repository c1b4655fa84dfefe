/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_LOOKAHEAD_H
#define TCS_ANALYSIS_STACKS_LOOKAHEAD_H

/*
 * A task switch does not say which task it resumes, but the returns after it do. So the events from
 * there on are held back, and a second set of stacks follows them first.
 */

#include "analysis/stacks/time_slices.h"

struct held_batch {
	struct batch batch;
	struct tcs_event *events; /* its copy of them */
};

struct lookahead {
	ARRAY(struct held_batch) held; /* those before `first` are taken */
	size_t first;
	size_t taken; /* events of the first */
	struct time_slices *slices; /* of the held events; NULL if they have not been followed */
	bool starts_again; /* `slices` lacks the switch that the stacks are waiting at */
	bool ended;

	ARRAY(struct evidence) kept; /* for each switch, if `keeps` */
	bool keeps, reuses;
	struct evidence latest;
};

/*
 * For the switch that the stacks are at. NULL if more events are needed, or if memory has run out.
 * It is valid until the next call.
 */
const struct evidence *tcsi_lookahead_evidence(struct stacks *stacks,
					       const struct task_group *group);

void tcsi_lookahead_clear(struct lookahead *lookahead);

#endif
