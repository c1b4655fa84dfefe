/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_ITM_DECODER_H
#define TCS_FLOW_ITM_DECODER_H

/* Turns an ITM source into events. What it loses is no gap, since no instruction is among it. */

#include "flow/emitter.h"
#include "flow/run_status.h"
#include "protocol/itm.h"
#include "trace/stream.h"

/* All zeros is one at the start of its source. */
struct itm_decoder {
	struct itm_parser parser;
	bool in_stretch, in_step;
	bool is_wanted; /* otherwise it only passes over the bytes */
};

/* Does a small amount of work: RUN_GOING, RUN_STARVED, or RUN_ENDED at the end of the source. */
enum run_status tcsi_itm_step(struct itm_decoder *decoder, struct stream *stream,
			      struct emitter *emitter);

#endif
