/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_SCRATCH_H
#define TCS_FLOW_SCRATCH_H

#include "flow/source_decoder.h"

/* What a look at the trace needs, so that it leaves no mark on the pass. It must not be moved. */
struct scratch {
	struct decode_setup setup;
	struct table count_table;
	struct counters counters;
	struct diagnostics diagnostics;
};

void tcsi_scratch_open(struct scratch *scratch, enum emitter_mode mode, bool opencsd_only,
		       struct contexts *contexts, struct path_cache *paths);
void tcsi_scratch_close(struct scratch *scratch);

#endif
