/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_LATENCY_H
#define TCS_ANALYSIS_TIMING_LATENCY_H

#include <tracecs/latency.h>

#include "analysis/timing/call_log.h"
#include "analysis/timing/histogram.h"
#include "util/pool.h"
#include "util/table.h"

#define MEASURE_COUNT (TCS_MEASURE_PREEMPTED + 1)

struct latency_row {
	struct tcs_latency_row public;
	size_t number; /* in the order of their first calls */
	char *own_name; /* or NULL */
	bool is_subject; /* it was asked for, or none was */
	struct timed_call slowest; /* if the log is by row */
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
	struct pool pool; /* of the rows */
	struct table functions; /* their rows */
	ARRAY(struct latency_row *) others;
	uint64_t instructions, calls, left_out;
	bool knows_blocked, knows_preempted; /* of some thread */
	struct call_log log; /* of the subjects */
	struct resolution resolutions[TCS_MEASURE_NANOSECONDS + 1];
	struct histogram_queue queue; /* for the rows' histograms */
};

struct latency_settings {
	const char *function;
	bool inlines; /* it may be an inlined one */
	unsigned max_depth;
	const char *objects; /* whose calls are logged; NULL for all */
	struct call_log log; /* empty, with what is to be kept */
};

struct tcs_error *tcsi_latency_new(struct tcs_decoder *decoder,
				   const struct latency_settings *settings,
				   struct tcs_latency **result);

static inline enum tcs_measure measure_of_clock(const struct stopwatch *watch, unsigned clock)
{
	if (clock == CLOCK_CYCLES)
		return TCS_MEASURE_CYCLES;
	return watch->converts ? TCS_MEASURE_NANOSECONDS : TCS_MEASURE_TICKS;
}

/* NULL when memory runs out. */
struct tcs_latency *tcsi_latency_empty(void);
struct latency_row *tcsi_latency_row_of(struct tcs_latency *latency, const struct routine *routine);
struct latency_row *tcsi_latency_system_call(struct tcs_latency *latency, const char *name);

/* False when memory runs out. `instance` may be NULL for what is no call, or if the least is 0. */
bool tcsi_latency_add(struct tcs_latency *latency, struct latency_row *row,
		      enum tcs_measure measure, struct bounds bounds, uint64_t times,
		      const struct instance *instance);

/* The longest period less the shortest. */
struct bounds tcsi_latency_jitter(const struct tcs_durations *periods);

/* Works out the statistics, and sorts the rows. False when memory runs out. */
bool tcsi_latency_finish(struct tcs_latency *latency);

#endif
