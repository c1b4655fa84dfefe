// SPDX-License-Identifier: BSD-3-Clause
#include "decode/landing.h"

/* In windows. Trace without a cut point for so long is decoded from the start instead. */
#define LONGEST_SEARCH 64

/* A context packet may leave out an ID that has not changed. */
static bool knows_ids(const struct track *track)
{
	const struct trace_config *config = &track->run.source->config;
	const struct tcs_context *context = &track->sink.context->public;
	uint32_t traced = tcsi_has_cut_points(config) ? config->registers.value[REG_TRCCONFIGR] : 0;

	return (!(traced & TRCCONFIGR_CONTEXT_ID) || context->context_id >= 0) &&
	       (!(traced & TRCCONFIGR_VMID) || context->vmid >= 0);
}

static bool has_landed(const struct track *track)
{
	const struct sink *sink = &track->sink;

	return track->run.cuts >= SEAM_CUT && !sink->check.doubt && !sink->check.adrift &&
	       !sink->check.unsure && knows_ids(track);
}

bool tcsi_land(struct track *track, size_t window)
{
	return tcsi_track_warm_up(track, window, window + LONGEST_SEARCH, has_landed);
}

struct tcs_error *tcsi_landing_open(const struct source *source, const struct track_setup *setup,
				    struct track **track)
{
	struct tcs_error *error = tcsi_track_new(source, setup, track);

	if (error || !source->first_window || tcsi_land(*track, source->first_window))
		return error;
	return tcsi_error(TCS_ERROR_IO,
			  "%s: it no longer reads as it did; let it be written in full, then try "
			  "again",
			  source->index->buffer->blob->name);
}
