/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_LIVE_H
#define TCS_PASS_LIVE_H

/* The parts of a pass that are particular to trace which is still coming. */

#include <tracecs/decoder.h>

struct live {
	uint64_t sample; /* bytes that were last found too few to begin with */
	uint64_t
		untrimmed; /* about how much memory has been taken since some was last given back */
	uint64_t seen; /* bytes */
	bool hurry;
	bool in_reader;
	void (*before_waiting)(void *data);
	void *data;
};

/*
 * Settles the trace on as much as is enough. `begun` is false if more input is needed, or if the
 * stream has ended first and become an ordinary input.
 */
struct tcs_error *tcsi_live_settle(struct tcs_decoder *decoder, bool needs_order, bool *begun);

/* For a merge that is starved. `fed` is false if only the caller can bring more. */
struct tcs_error *tcsi_live_feed(struct tcs_decoder *decoder, bool *fed);

/* Adds what could be told only at the end. */
void tcsi_live_conclude(struct tcs_decoder *decoder);

#endif
