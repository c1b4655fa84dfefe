// SPDX-License-Identifier: BSD-3-Clause
#include "flow/checkpoint.h"

#include "flow/source_decoder.h"

/* Trace without cut points has checkpoints only where the hardware started again. */
#define FEWEST_FRAGMENTS 8
/* At its first cut point a decoder has not yet seen a timestamp, or what came before a gap. */
#define CUTS_TO_CATCH_UP 3
/* In windows that have bytes of the source. */
#define LONGEST_SEARCH 64

bool tcsi_source_has_checkpoints(const struct source *source)
{
	return tcsi_has_cut_points(&source->config) ||
	       (source->index->buffer->fragments.count >= FEWEST_FRAGMENTS &&
		!source_is_itm(source));
}

/* What will not be read again would make equal states look different. */
static void drop_stale_values(struct checkpoint *checkpoint)
{
	struct emitter_state *emitter = &checkpoint->emitter;

	if (!emitter->missing_reported && !emitter->check.doubt) {
		emitter->missing_address = 0;
		emitter->missing_mapping = NULL;
		emitter->missing_blank = NULL;
	}
	emitter->contested &= has_rivals(&emitter->rivals);
	if (!checkpoint->run.parser.has_timestamp)
		checkpoint->run.parser.timestamp = 0;
}

bool tcsi_checkpoint_take(const struct source_decoder *decoder, struct checkpoint *checkpoint)
{
	const struct stream *stream = decoder->run.stream;

	if (!decoder->at_checkpoint)
		return false;
	memset(checkpoint, 0, sizeof(*checkpoint));
	checkpoint->place.fragment = stream->fragment;
	checkpoint->place.offset = stream_offset(stream, stream->next);
	memcpy(&checkpoint->emitter, &decoder->emitter.state, sizeof(checkpoint->emitter));
	memcpy(&checkpoint->run, &decoder->run.state, sizeof(checkpoint->run));
	drop_stale_values(checkpoint);
	return true;
}

struct tcs_error *tcsi_checkpoint_restore(struct source_decoder *decoder,
					  const struct checkpoint *checkpoint)
{
	tcsi_stream_seek(decoder->run.stream, checkpoint->place.fragment, checkpoint->place.offset);
	decoder->accounted = stream_taken(decoder->run.stream);
	decoder->emitter.state = checkpoint->emitter;
	decoder->emitter.watching = true;
	decoder->emitter.steady_until = 0;
	decoder->run.state = checkpoint->run;
	decoder->had_bytes = true;
	decoder->running = tcsi_run_resume(&decoder->run) == RUN_GOING;
	return tcsi_source_decoder_take_error(decoder);
}

/* A context packet may leave out an ID that has not changed. */
static bool knows_ids(const struct source_decoder *decoder)
{
	const struct trace_config *config = &decoder->run.source->config;
	const struct tcs_context *context = &decoder->emitter.state.context->public;
	uint32_t traced = tcsi_has_cut_points(config) ? config->registers.value[REG_TRCCONFIGR] : 0;

	return (!(traced & TRCCONFIGR_CONTEXT_ID) || context->context_id >= 0) &&
	       (!(traced & TRCCONFIGR_VMID) || context->vmid >= 0);
}

static bool has_caught_up(const struct source_decoder *decoder)
{
	const struct check *check = &decoder->emitter.state.check;

	return decoder->run.cuts >= CUTS_TO_CATCH_UP && !check->doubt && !check->adrift &&
	       !check->unsure && knows_ids(decoder);
}

static void drop_results(struct source_decoder *decoder)
{
	struct emitter *emitter = &decoder->emitter;

	tcsi_source_decoder_account(decoder);
	if (emitter->mode == EMIT_COUNTS) {
		tcsi_counters_zero(decoder->run.counters);
		tcsi_table_clear(emitter->count_table);
	}
	diagnostics_clear(emitter->diagnostics);
	emitter->diagnostics->synchronised = true;
	/* The next range must take the slow path, which notes in the diagnostics that code ran. */
	emitter->watching = true;
}

bool tcsi_checkpoint_find(struct source_decoder *decoder, size_t window,
			  struct checkpoint *checkpoint)
{
	size_t end = source_window_after(decoder->run.source, window, LONGEST_SEARCH);
	struct progress *progress = decoder->progress;

	decoder->progress = NULL;
	decoder->run.stream->window = window;
	do {
		struct tcs_error *error = tcsi_source_decoder_step(decoder);

		tcs_error_free(error);
		if (error || decoder->ended || decoder->run.stream->window > end + 1)
			return false;
		if (!decoder->emitter.held)
			decoder->emitter.events.count = 0;
	} while (!has_caught_up(decoder) || !tcsi_checkpoint_take(decoder, checkpoint));
	decoder->progress = progress;
	drop_results(decoder);
	tcsi_source_decoder_start_here(decoder);
	return true;
}
