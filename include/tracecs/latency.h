/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_LATENCY_H
#define TRACECS_LATENCY_H

#include <stddef.h>
#include <stdint.h>

#include <tracecs/calls.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * How long calls took. It outlives its decoder, but not the capture. It owns the structs below,
 * which, but for struct tcs_statistics, may gain members at the end. Errors and threads are as for
 * the decoder.
 */
struct tcs_latency;

/* A function, a system call, an interrupt, a fault or a signal. */
struct tcs_latency_row {
	const char *name; /* in square brackets if it is no function */
	const struct tcs_image *image; /* NULL unless it is a function */
	const struct tcs_function *function;
	enum tcs_frame_kind kind;
	uint64_t calls; /* seen from entry to exit; each level of a recursion is one */
	uint64_t left_out; /* their entry or exit was not traced, or may be another task's */
	uint64_t interrupted; /* of `calls`: an interrupt or a signal came during them */
	uint64_t incomplete; /* of `calls`: they also ran code that is missing or filtered out */
};

enum tcs_measure {
	TCS_MEASURE_INSTRUCTIONS = 0, /* with callees; without interrupts and signals */
	TCS_MEASURE_CYCLES = 1, /* this and the rest: from entry to exit, whatever ran */
	TCS_MEASURE_TICKS = 2, /* of timestamps that cannot be converted */
	TCS_MEASURE_NANOSECONDS = 3,
	TCS_MEASURE_RUNNING = 4, /* nanoseconds with a CPU; only if switches were recorded */
	TCS_MEASURE_BLOCKED = 5, /* nanoseconds without one, waiting or preempted */
	/* Of an interrupt: from one entry to its next on the same CPU. `calls` counts these
	 * periods. */
	TCS_MEASURE_PERIOD_CYCLES = 6,
	TCS_MEASURE_PERIOD_TICKS = 7,
	TCS_MEASURE_PERIOD_NANOSECONDS = 8,
	/* The two parts of the time blocked, in recordings of Linux 4.17 and later. */
	TCS_MEASURE_WAITING = 9, /* after it gave up its CPU, until it had one again */
	TCS_MEASURE_PREEMPTED = 10, /* after it had to, although it could have run on */
};

/* Where the trace sets no upper bound, a member is UINT64_MAX, or infinite. */
struct tcs_statistics {
	uint64_t min;
	uint64_t p99; /* the least value that 99 calls in 100 do not exceed */
	uint64_t max;
	double mean;
};

/*
 * Clocks are read only now and then, so the true figures lie between two sets. For instructions
 * the sets are equal, except that p99 may differ by less than 1%.
 */
struct tcs_durations {
	uint64_t calls; /* of the row's: those that the clock says anything about */
	struct tcs_statistics at_least;
	struct tcs_statistics at_most;
	/*
	 * The call that took at_least.max, as instructions in the order of tcs_decoder_read(), from
	 * 0; `to` is exclusive. Both are 0 if no call is known to have taken any time.
	 */
	uint64_t from;
	uint64_t to;
	int64_t tid; /* of that call; -1 if unknown */
	const char *task; /* the entry function of its task; NULL if it ran in none */
	/* The least value that half of the calls do not exceed. It is as exact as p99. */
	uint64_t median_at_least;
	uint64_t median_at_most;
};

/*
 * Makes the decoder's pass. With a `function`, only it and what it called are kept, and it is an
 * error if it never ran.
 */
struct tcs_error *tcs_latency_new(struct tcs_decoder *decoder, const char *function,
				  struct tcs_latency **result);
void tcs_latency_free(struct tcs_latency *latency);

/* Functions last, and otherwise the longest in instructions first; NULL past the last. */
const struct tcs_latency_row *tcs_latency_row_at(const struct tcs_latency *latency, size_t index);

/* NULL if none of the row's calls has that measure. */
const struct tcs_durations *tcs_latency_durations(const struct tcs_latency_row *row,
						  enum tcs_measure measure);

#ifdef __cplusplus
}
#endif

#endif
