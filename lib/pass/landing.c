// SPDX-License-Identifier: BSD-3-Clause
#include "pass/landing.h"

/* In windows. Trace without a cut point for so long is decoded from the start instead. */
#define LONGEST_SEARCH 64

/* A context packet may leave out an ID that has not changed. */
static bool knows_ids(const struct source_decoder *track)
{
	const struct trace_config *config = &track->run.source->config;
	const struct tcs_context *context = &track->emitter.context->public;
	uint32_t traced = tcsi_has_cut_points(config) ? config->registers.value[REG_TRCCONFIGR] : 0;

	return (!(traced & TRCCONFIGR_CONTEXT_ID) || context->context_id >= 0) &&
	       (!(traced & TRCCONFIGR_VMID) || context->vmid >= 0);
}

static bool has_landed(const struct source_decoder *track)
{
	const struct emitter *emitter = &track->emitter;

	return track->run.cuts >= SEAM_CUT && !emitter->check.doubt && !emitter->check.adrift &&
	       !emitter->check.unsure && knows_ids(track);
}

bool tcsi_land(struct source_decoder *track, size_t window)
{
	return tcsi_source_decoder_warm_up(track, window, window + LONGEST_SEARCH, has_landed);
}

struct tcs_error *tcsi_landing_open(const struct source *source, const struct decode_setup *setup,
				    struct source_decoder **track)
{
	struct tcs_error *error = tcsi_source_decoder_new(source, setup, track);

	if (error || !source->first_window || tcsi_land(*track, source->first_window))
		return error;
	return tcsi_error(TCS_ERROR_IO,
			  "%s: it no longer reads as it did; let it be written in full, then try "
			  "again",
			  source->index->buffer->blob->name);
}
