/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_SEATS_H
#define TCS_ANALYSIS_STACKS_SEATS_H

/*
 * Which thread runs on a CPU, and what the CPU's clocks last read. A trace unit reads them at a
 * change of thread ID, but knows nothing of tasks. So a task also gets the last reading before it
 * is resumed, and the first after it is suspended.
 */

#include "analysis/stacks/spans.h"

struct seat {
	const struct tcs_source *source;
	struct strand *strand; /* that last ran there */
	struct clock_counts clocks;
	struct tcs_event timestamp; /* the last */
	ARRAY(struct strand *)
	awaiting[2]; /* suspended since the last cycle count, and timestamp */
};

/* These are false when memory runs out. The first changes nothing if the strand is there already.
 */
bool tcsi_seat_take(struct seat *seat, struct strand *strand, const struct tcs_context *context,
		    const struct span_observer *observer);

/* For each event of the strand that is there. */
bool tcsi_seat_read_clocks(struct seat *seat, const struct tcs_event *event,
			   const struct span_observer *observer);

void tcsi_seat_clear(struct seat *seat);

#endif
