/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_PERIODS_H
#define TCS_ANALYSIS_TIMING_PERIODS_H

/* The time from each entry of an interrupt to its next, by the clocks of the CPU and not of a
 * thread. */

#include "analysis/timing/latency.h"

/* All zeros is an empty one. */
struct periods {
	struct tcs_latency *latency;
	struct table cpus;
	bool lacks_threads; /* some are not selected, and their interrupts are not seen */
};

/* These two are false when memory runs out. The first takes every event, as a span observer does.
 */
bool tcsi_periods_take(struct periods *periods, const struct strand *strand,
		       const struct tcs_event *event);
bool tcsi_periods_enter(struct periods *periods, const struct strand *strand,
			struct latency_row *interrupt);

void tcsi_periods_clear(struct periods *periods);

#endif
