/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_EXPLAIN_H
#define TCS_ANALYSIS_TIMING_EXPLAIN_H

/* Why a function's slowest call took longer than a typical one. */

#include "analysis/timing/sample_calls.h"

#define MOST_DIFFERENCES 12

enum reason {
	REASON_NONE, /* its callees have it */
	REASON_NEW, /* the typical call has no such callee */
	REASON_MORE_CALLS,
	REASON_OWN_CODE,
	REASON_SPREAD, /* over many of its callees */
};

/* A callee that ran notably more instructions in the slow call. */
struct difference {
	const struct callee *slow, *typical; /* the second may be NULL */
	const struct difference *caller; /* NULL for the call itself */
	unsigned depth;
	uint64_t excess;
	enum reason reason;
	uint64_t explained; /* the part of the excess that has this reason */
	uint64_t users; /* how many of the function's calls led to it */
};

struct comparison {
	const struct sample_call *call;
	const struct timed_call *timed; /* NULL unless it is the slowest */
	struct difference differences[MOST_DIFFERENCES]; /* depth first; the call itself is one */
	size_t count;
	const struct callee *waited_in; /* longest; NULL if it did not wait */
};

struct explanation {
	const struct latency_row *row;
	struct call_samples samples;
	/* The slowest call, and then the one with the most instructions if that is another. */
	struct comparison comparisons[MOST_SAMPLES];
	size_t count;
};

/*
 * Takes the subject whose longest call is furthest from its median. `latency` must have been made
 * with a log by row, and the decoder is reset for another pass. Clear its samples either way.
 */
struct tcs_error *tcsi_explain(struct tcs_decoder *decoder, const struct tcs_latency *latency,
			       bool inlines, struct explanation *explanation);

#endif
