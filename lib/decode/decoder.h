/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_DECODER_H
#define TCS_DECODE_DECODER_H

#include <tracecs/decoder.h>

#include "decode/merge.h"

enum pass_state {
	PASS_NOT_BEGUN,
	PASS_READING,
	PASS_READ,
	PASS_COUNTED,
	PASS_SPENT, /* it failed, or was used for something else */
};

struct tcs_decoder {
	struct tcs_capture *capture;
	enum engine_policy policy;
	bool verify;
	struct selection selection;
	struct table block_cache;

	/* Of the current pass. */
	enum pass_state state;
	struct tcs_error *deferred; /* until the events before it have been read */
	struct survey survey;
	struct code code;
	struct contexts contexts;
	struct counters counters;
	struct table tally;
	struct findings findings;
	struct merge merge;
	struct notes notes;
};

/* Finds the sources, for a pass that goes its own way over them. */
struct tcs_error *tcsi_decoder_begin(struct tcs_decoder *decoder);

#endif
