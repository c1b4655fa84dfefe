/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_LATENCY_H
#define TCS_ANALYSIS_TIMING_LATENCY_H

#include <tracecs/latency.h>

#include "analysis/timing/histogram.h"
#include "analysis/timing/stopwatch.h"
#include "util/table.h"

#define MEASURE_COUNT (TCS_MEASURE_PERIOD_NANOSECONDS + 1)

struct latency_row {
	struct tcs_latency_row public;
	size_t number; /* in the order of their first calls */
	char *own_name; /* or NULL */
	struct measured {
		struct tcs_durations public;
		struct histogram least, most;
	} measures[MEASURE_COUNT];
};

/* How finely a clock was read. Steps across a gap or a switch do not count. */
struct resolution {
	uint64_t readings;
	uint64_t steps, longest;
	double sum;
};

struct tcs_latency {
	ARRAY(struct latency_row *) rows;
	struct table functions; /* their rows */
	ARRAY(struct latency_row *) others;
	uint64_t instructions, calls, left_out;
	bool knows_blocked; /* of some thread */
	struct resolution resolutions[TCS_MEASURE_NANOSECONDS + 1];
};

/* As tcs_latency_new(); `inlines` lets the function be an inlined one. */
struct tcs_error *tcsi_latency_new(struct tcs_decoder *decoder, const char *function, bool inlines,
				   struct tcs_latency **result);

/* Where one call was. */
struct instance {
	struct positions extent;
	int64_t tid;
	const char *task;
};

/* NULL when memory runs out. */
struct tcs_latency *tcsi_latency_empty(void);
struct latency_row *tcsi_latency_row_of(struct tcs_latency *latency, const struct routine *routine);
struct latency_row *tcsi_latency_system_call(struct tcs_latency *latency, const char *name);

/* False when memory runs out. `instance` may be NULL for what is no call, or if the least is 0. */
bool tcsi_latency_add(struct latency_row *row, enum tcs_measure measure, struct bounds bounds,
		      uint64_t times, const struct instance *instance);

/* The longest period less the shortest. */
struct bounds tcsi_latency_jitter(const struct tcs_durations *periods);

/* Works out the statistics, and sorts the rows. */
void tcsi_latency_finish(struct tcs_latency *latency);

#endif
