/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_SAMPLE_CALLS_H
#define TCS_ANALYSIS_TIMING_SAMPLE_CALLS_H

/* What some calls of one function called in turn: those at given places, and a typical one. */

#include "analysis/timing/latency.h"

#define NO_CALLEE UINT32_MAX
#define MOST_SAMPLES 2
/* Of one call; any further ones count with their callers. */
#define MOST_CALLEES 200000

/* All calls of one function from one other node. The first node is the sampled call itself. */
struct callee {
	struct callee_key {
		const char *name;
		uintptr_t parent;
	} key;
	const struct tcs_image *image;
	enum tcs_frame_kind kind;
	unsigned depth;
	uint64_t calls, total;
	uint64_t waiting; /* nanoseconds, in pauses that began in this very frame */
};

struct sample_call {
	struct table callees; /* empty if no such call was found; a node comes after its parent */
	struct instance instance;
	uint64_t instructions, interrupts;
};

struct call_samples {
	const struct tcs_function *function;
	uint64_t starts[MOST_SAMPLES]; /* the positions of the calls for `chosen` */
	uint64_t median; /* in instructions, which `typical` comes closest to */
	bool inlines;

	struct sample_call chosen[MOST_SAMPLES], typical;
	/* These leave out the inner calls of a recursion. */
	struct histogram lengths;
	struct table users; /* by a callee's name: how many of the calls led to it */
};

/* Set the first four members, and zero the rest. Makes the decoder's pass. Clear it either way. */
struct tcs_error *tcsi_sample_calls(struct tcs_decoder *decoder, struct call_samples *samples);
void tcsi_call_samples_clear(struct call_samples *samples);

uint64_t tcsi_calls_that_led_to(const struct call_samples *samples, const char *name);

static inline struct callee *callee_at(const struct sample_call *call, size_t index)
{
	return table_entry(&call->callees, index);
}

#endif
