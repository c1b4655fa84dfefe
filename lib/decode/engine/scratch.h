/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_ENGINE_SCRATCH_H
#define TCS_DECODE_ENGINE_SCRATCH_H

#include "decode/engine/track.h"

/* What a look at the trace needs, so that it leaves no mark on the pass. It must not be moved. */
struct scratch {
	struct track_setup setup;
	struct table tally;
	struct counters counters;
	struct findings findings;
};

void tcsi_scratch_open(struct scratch *scratch, enum sink_mode mode, enum engine_policy policy,
		       struct contexts *contexts, struct table *block_cache);
void tcsi_scratch_close(struct scratch *scratch);

#endif
