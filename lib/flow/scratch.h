/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_SCRATCH_H
#define TCS_FLOW_SCRATCH_H

#include "flow/source_decoder.h"

/* A look at the trace that leaves no mark on the pass. It must not be moved. */
struct scratch {
	struct decode_setup setup;
	struct table count_table;
	struct counters counters;
	struct diagnostics diagnostics;
	struct source_decoder *decoder;
	struct tcs_error *error; /* whoever sets it ends the look */
	const struct tcs_event *events;
	size_t count;
};

/* Without a source, it only makes the setup. */
void tcsi_scratch_open(struct scratch *scratch, const struct source *source, bool opencsd_only,
		       struct contexts *contexts, struct path_cache *paths);

/* Moves on to the next events: at least `wanted`, but for the last. False after those. */
bool tcsi_scratch_next(struct scratch *scratch, size_t wanted);
struct tcs_error *tcsi_scratch_close(struct scratch *scratch);

#endif
