/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_CURSOR_INTERVAL_H
#define TCS_ANALYSIS_CURSOR_INTERVAL_H

/* One of a cursor's intervals, held in memory, so that many short moves need no decoding. */

#include "analysis/cursor/cursor.h"
#include "analysis/stacks/snapshot.h"

/* A batch, or a part of a long one. */
struct kept_batch {
	uint64_t position;
	size_t first; /* of the events */
	struct batch batch;
	struct stacks_snapshot *stacks; /* before it; NULL in most */
};

/* Zero it, and set `cursor`. */
struct kept_interval {
	struct tcs_cursor *cursor;
	bool loaded;
	size_t number;
	uint64_t end; /* the position after it */
	ARRAY(struct tcs_event) events;
	ARRAY(struct kept_batch) batches;
};

void tcsi_interval_clear(struct kept_interval *interval);
struct tcs_error *tcsi_interval_load(struct kept_interval *interval, size_t number);

/* An instruction in the events of an interval. */
struct event_place {
	const struct kept_batch *batch;
	size_t event; /* past the last, at the end of the trace */
	uint64_t start; /* the position of that event */
};

/* Loads the interval that has a position. The place holds until another is loaded. */
struct tcs_error *tcsi_interval_find(struct kept_interval *interval, uint64_t position,
				     struct event_place *place);

/*
 * The stacks as the instruction at a position saw them, or at the end of the trace as its last
 * event left them. They hold until the cursor is next used.
 */
struct tcs_error *tcsi_interval_stacks(struct kept_interval *interval, uint64_t position,
				       struct stacks **stacks);

#endif
