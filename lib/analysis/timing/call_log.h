/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_CALL_LOG_H
#define TCS_ANALYSIS_TIMING_CALL_LOG_H

/* Single calls with their durations. Each waits until the clocks have been read after its exit. */

#include <tracecs/latency.h>

#include "analysis/timing/stopwatch.h"

/* Where one call was. */
struct instance {
	struct positions extent;
	int64_t tid;
	const char *task;
};

struct timed_call {
	struct latency_row *row; /* NULL for no call */
	struct instance instance;
	uint64_t instructions;
	struct bounds cycles, time, blocked, preempted;
	unsigned measures; /* a bit for each enum tcs_measure that is known */
};

/* False if it is not known. */
bool tcsi_call_measure(const struct timed_call *call, enum tcs_measure measure,
		       struct bounds *bounds);

/* The slowest are so by the lower bound of their time, then of their cycles, then by instructions.
 */
struct call_log {
	bool keeps_all;
	size_t most; /* of the slowest */
	bool by_row; /* also each row's slowest */
	ARRAY(struct timed_call) all, slowest;
	struct timed_call threshold; /* what is not slower cannot be among the slowest */
};

static inline bool log_is_kept(const struct call_log *log)
{
	return log->keeps_all || log->most || log->by_row;
}

struct logged_call {
	struct timed_call call;
	struct mark entry[CLOCK_COUNT], exit[CLOCK_COUNT];
	unsigned awaited; /* a bit for each clock */
};

/* A thread's. All zeros is empty; free the items. */
struct awaiting_calls {
	ARRAY(struct logged_call) list;
	size_t settled[CLOCK_COUNT]; /* so many of the first no longer await that clock */
};

/* These two are false when memory runs out. A call that has just ended on the strand: */
bool tcsi_call_log_add(struct call_log *log, struct awaiting_calls *calls,
		       const struct stopwatch *const *watches, const struct strand *strand,
		       const struct timed_call *call, const struct mark *entry);

/* After a reading of that clock. */
bool tcsi_call_log_settle(struct call_log *log, struct awaiting_calls *calls, unsigned clock,
			  const struct stopwatch *watch);

/* Sorts `all` by their entries, and `slowest` with the slowest first. */
void tcsi_call_log_finish(struct call_log *log);

#endif
