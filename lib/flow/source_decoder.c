// SPDX-License-Identifier: BSD-3-Clause
#include "flow/source_decoder.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/packet.h"
#include "util/pages.h"

/* The queue seldom grows beyond this. */
#define USUAL_EVENTS 1536
/* How many more than are wanted a decoder makes, if it reads ahead. */
#define EVENTS_AHEAD 64

struct tcs_error *tcsi_source_decoder_take_error(struct source_decoder *decoder)
{
	struct tcs_error **slot =
		decoder->run.error ? &decoder->run.error : &decoder->emitter.error;
	struct tcs_error *error = *slot ? *slot : stream_take_error(decoder->run.stream);
	struct code_supplier *supplier = decoder->emitter.contexts->code->capture->supplier;

	*slot = NULL;
	if (!error && supplier && supplier->error) {
		error = supplier->error;
		supplier->error = NULL;
	}
	return !error && decoder->emitter.out_of_memory ? tcsi_error_memory() : error;
}

struct tcs_error *tcsi_source_decoder_rewind(struct source_decoder *decoder,
					     const struct decode_setup *setup)
{
	const struct run *run = &decoder->run;

	tcs_error_free(decoder->deferred);
	tcsi_stream_rewind(run->stream);
	if (setup->on_worker)
		run->stream->shared = NULL;
	*decoder = (struct source_decoder){
		.emitter = { .mode = setup->mode,
			     .source = run->source,
			     .contexts = setup->contexts,
			     .diagnostics = setup->diagnostics,
			     .count_table = setup->counters->count_table,
			     .events = { decoder->emitter.events.items, 0,
					 decoder->emitter.events.capacity } },
		.run = { .source = run->source,
			 .stream = run->stream,
			 .emitter = &decoder->emitter,
			 .counters = setup->counters,
			 .on_opencsd = setup->opencsd_only || !config_is_etm4(&run->source->config),
			 .opencsd = run->opencsd,
			 .speculation.queue = run->speculation.queue },
		.itm.is_wanted = setup->takes_itm,
		.progress = setup->progress,
		.keeps_positions = setup->keeps_positions,
		.reads_ahead = setup->reads_ahead,
		.recent = { decoder->recent.items, 0, decoder->recent.capacity },
	};
	if (setup->keeps_positions &&
	    !ARRAY_PUSH(&decoder->recent, (struct recent_checkpoint){ 0 }))
		return tcsi_error_memory();
	tcsi_emit_restart(&decoder->emitter, false);
	return tcsi_source_decoder_take_error(decoder);
}

struct tcs_error *tcsi_source_decoder_new(const struct source *source,
					  const struct decode_setup *setup,
					  struct source_decoder **result)
{
	struct source_decoder *decoder = calloc(1, sizeof(*decoder));
	struct tcs_error *error;

	if (!decoder)
		return tcsi_error_memory();
	/* An event fills a cache line, and is written faster if it does not lie in two. */
	if (setup->mode != EMIT_COUNTS)
		decoder->emitter.events.items =
			aligned_alloc(CACHE_LINE, USUAL_EVENTS * sizeof(struct tcs_event));
	decoder->emitter.events.capacity = decoder->emitter.events.items ? USUAL_EVENTS : 0;
	decoder->run.source = source;
	decoder->run.stream = tcsi_stream_new(source->index, source->stream_id);
	error = decoder->run.stream ? tcsi_source_decoder_rewind(decoder, setup)
				    : tcsi_error_memory();
	if (error)
		tcsi_source_decoder_free(decoder);
	else
		*result = decoder;
	return error;
}

struct tcs_error *tcsi_source_decoder_open(const struct source *source,
					   const struct decode_setup *setup,
					   struct source_decoder **result)
{
	struct tcs_error *error = tcsi_source_decoder_new(source, setup, result);
	struct checkpoint start;

	if (error || !source->first_window ||
	    tcsi_checkpoint_find(*result, source->first_window, &start))
		return error;
	return tcsi_error(TCS_ERROR_IO,
			  "%s: it no longer reads as it did; let it be written in full, then try "
			  "again",
			  source_file_name(source));
}

void tcsi_source_decoder_move(struct source_decoder *decoder, struct contexts *contexts,
			      struct counters *counters)
{
	struct run *run = &decoder->run;

	if (run->counters == counters)
		return;
	decoder->emitter.contexts = contexts;
	run->counters = run->blocks.counters = counters;
	memset(&run->blocks.recent, 0, sizeof(run->blocks.recent));
}

void tcsi_source_decoder_free(struct source_decoder *decoder)
{
	if (!decoder)
		return;
	tcsi_run_free(&decoder->run);
	tcs_error_free(tcsi_stream_close(decoder->run.stream));
	tcs_error_free(decoder->emitter.error);
	tcs_error_free(decoder->deferred);
	free(decoder->emitter.events.items);
	free(decoder->recent.items);
	free(decoder);
}

/* The bytes that the stream has passed since the last call. */
static uint64_t take_bytes(struct source_decoder *decoder)
{
	uint64_t before = decoder->accounted;

	decoder->accounted = stream_taken(decoder->run.stream);
	return decoder->accounted - before;
}

/* Returns how many of the bytes were padding. */
static uint64_t account_for_search(struct source_decoder *decoder, enum tcs_gap_reason reason,
				   uint64_t skipped, bool found)
{
	struct byte_account *bytes = &decoder->emitter.diagnostics->bytes;
	uint64_t zeros =
		config_is_etm4(&decoder->run.source->config) ? ETM4_SYNC_ZEROS : OLDER_SYNC_ZEROS;
	uint64_t rest = take_bytes(decoder) - skipped, sync = found ? MIN(rest, zeros + 1) : 0;

	*(reason == TCS_GAP_BEFORE_SYNC ? &bytes->before_sync : &bytes->lost) += skipped;
	bytes->decoded += sync;
	bytes->padding += rest - sync;
	return rest - sync;
}

static void search_on(struct source_decoder *decoder)
{
	struct resynchronisation *resync = &decoder->resync;
	const struct sync_search *search = &resync->search;
	uint64_t padding;

	resync->active = decoder->starved = !tcsi_sync_search(&resync->search, decoder->run.stream,
							      &decoder->run.source->config);
	if (resync->active)
		return;
	padding = account_for_search(decoder, resync->reason, search->skipped, search->found);
	/* Zeros can only pad the end of a dump, or be few. */
	resync->certain |= resync->reason == TCS_GAP_CORRUPT && padding > LONGEST_PADDING &&
			   (search->found || decoder->run.source->index->buffer->recording);
	if (resync->certain || search->skipped)
		tcsi_emit_gap(&decoder->emitter, resync->offset, resync->reason, search->skipped);
	else if (search->found)
		tcsi_emit_trace_on(&decoder->emitter, resync->offset);
	decoder->running = search->found && tcsi_run_start(&decoder->run) == RUN_GOING;
	decoder->emitter.diagnostics->synchronised |= search->found;
}

static void resynchronise(struct source_decoder *decoder, uint64_t offset,
			  enum tcs_gap_reason reason, bool certain)
{
	decoder->resync = (struct resynchronisation){ .offset = offset,
						      .reason = reason,
						      .certain = certain };
	search_on(decoder);
}

/* `boundary` is the worst after the source's last byte. */
static bool lacks_its_end(const struct source_decoder *decoder, enum boundary boundary)
{
	const struct frame_index *index = decoder->run.source->index;
	const struct emitter *emitter = &decoder->emitter;

	if (index->ends_in_loss || (boundary == BOUNDARY_LOSS &&
				    (index->damaged || index->slips || index->buffer->recording)))
		return true;
	return !emitter->state.after_loss &&
	       (index->cut_id > 0 || (index->unflushed && !emitter->state.halted));
}

static void next_stretch(struct source_decoder *decoder)
{
	const struct source *source = decoder->run.source;
	struct stream *stream = decoder->run.stream;
	enum boundary boundary;
	bool lost, may_have_wrapped;

	if (!tcsi_stream_next_stretch(stream, &boundary)) {
		decoder->starved = source->index->growing;
		decoder->ended = !decoder->starved;
		if (decoder->ended && lacks_its_end(decoder, boundary))
			tcsi_emit_gap(&decoder->emitter, stream->end_offset, TCS_GAP_LOST, 0);
		return;
	}
	/* A dump that has wrapped just begins late; a recording was meant to have it all. */
	may_have_wrapped =
		!decoder->had_bytes && index_may_have_wrapped(source->index) &&
		!(boundary == BOUNDARY_LOSS && (source->index->damaged || source->index->slips ||
						source->index->buffer->recording));
	lost = boundary == BOUNDARY_LOSS && !may_have_wrapped;
	decoder->emitter.state.moment =
		(struct moment){ stream->fragment, stream->fragment->from, stream->fragment->to,
				 decoder->emitter.state.moment.changes };
	decoder->had_bytes = true;
	resynchronise(decoder, stream_offset(stream, stream->next),
		      may_have_wrapped ? TCS_GAP_BEFORE_SYNC : TCS_GAP_LOST, lost);
}

void tcsi_source_decoder_account(struct source_decoder *decoder)
{
	decoder->emitter.diagnostics->bytes.decoded += take_bytes(decoder);
}

static void end_run(struct source_decoder *decoder, enum run_status status)
{
	uint64_t offset = decoder->run.state.offset;

	tcsi_run_finish(&decoder->run);
	tcsi_source_decoder_account(decoder);
	decoder->running = false;
	switch (status) {
	case RUN_TRUNCATED:
	case RUN_DISCARD:
	case RUN_OVERFLOW:
		resynchronise(decoder, offset, TCS_GAP_LOST, status == RUN_OVERFLOW);
		break;
	case RUN_BAD_PACKET:
		resynchronise(decoder, offset, TCS_GAP_CORRUPT, false);
		break;
	case RUN_ASTRAY:
		/* The call that an empty return stack lacks may have been made in missing code. */
		resynchronise(decoder, offset,
			      decoder->emitter.state.check.doubt ? TCS_GAP_MISSING_CODE
								 : TCS_GAP_CORRUPT,
			      true);
		break;
	default:
		break;
	}
}

static void drop_taken(struct source_decoder *decoder)
{
	struct emitter *emitter = &decoder->emitter;

	if (!decoder->taken)
		return;
	emitter->events.count -= decoder->taken;
	memmove(emitter->events.items, emitter->events.items + decoder->taken,
		emitter->events.count * sizeof(*emitter->events.items));
	if (emitter->held)
		emitter->held -= decoder->taken;
	decoder->dropped += decoder->taken;
	decoder->taken = 0;
}

/* Of the recent checkpoints, only the last before the events that are still to be taken matters. */
static void drop_old_checkpoints(struct source_decoder *decoder)
{
	struct recent_checkpoint *recent = decoder->recent.items;
	size_t old = 0;

	while (old + 1 < decoder->recent.count &&
	       recent[old + 1].queued <= decoder->dropped + decoder->taken)
		old++;
	decoder->recent.count -= old;
	memmove(recent, recent + old, decoder->recent.count * sizeof(*recent));
}

static uint64_t single_events_made(const struct source_decoder *decoder)
{
	return decoder->dropped + decoder->emitter.events.count + decoder->emitter.events_saved;
}

static void keep_checkpoint(struct source_decoder *decoder)
{
	struct recent_checkpoint recent = { .position.events = single_events_made(decoder),
					    .queued = decoder->dropped +
						      decoder->emitter.events.count };

	drop_old_checkpoints(decoder);
	if (tcsi_checkpoint_take(decoder, &recent.position.checkpoint))
		decoder->emitter.out_of_memory |= !ARRAY_PUSH(&decoder->recent, recent);
}

void tcsi_source_decoder_start_here(struct source_decoder *decoder)
{
	decoder->recent.count = 0;
	if (decoder->keeps_positions)
		keep_checkpoint(decoder);
}

static void step_itm(struct source_decoder *decoder)
{
	enum run_status status =
		tcsi_itm_step(&decoder->itm, decoder->run.stream, &decoder->emitter);

	decoder->starved = status == RUN_STARVED;
	decoder->ended = status == RUN_ENDED;
}

struct tcs_error *tcsi_source_decoder_step(struct source_decoder *decoder)
{
	struct stream *stream = decoder->run.stream;
	uint64_t loaded = stream->loaded, cuts = decoder->run.cuts;
	enum run_status status = decoder->running ? tcsi_run_step(&decoder->run) : RUN_GOING;

	if (source_is_itm(decoder->run.source))
		step_itm(decoder);
	else if (decoder->resync.active)
		search_on(decoder);
	else if (!decoder->running)
		next_stretch(decoder);
	else if (status == RUN_STARVED)
		decoder->starved = true;
	else if (status != RUN_GOING)
		end_run(decoder, status);
	decoder->at_checkpoint = decoder->run.cuts != cuts && status != RUN_ASTRAY &&
				 decoder->running && !decoder->emitter.held &&
				 stream_need(stream, 1);
	if (decoder->at_checkpoint && decoder->keeps_positions)
		keep_checkpoint(decoder);
	if (stream->loaded != loaded && decoder->progress) {
		progress_advance(decoder->progress, loaded, stream->loaded);
		if (decoder->progress->cancelled)
			return error_cancelled();
	}
	return tcsi_source_decoder_take_error(decoder);
}

struct source_position tcsi_source_decoder_tell(struct source_decoder *decoder)
{
	const struct event_list *events = &decoder->emitter.events;
	struct source_position position;

	drop_old_checkpoints(decoder);
	position = decoder->recent.items[0].position;
	position.events = single_events_made(decoder) - position.events;
	if (decoder->taken < events->count)
		position.events -= single_events(events->items + decoder->taken,
						 events->count - decoder->taken);
	return position;
}

struct tcs_error *tcsi_source_decoder_seek(struct source_decoder *decoder,
					   const struct source_position *position)
{
	struct tcs_error *error = position->checkpoint.place.fragment
					  ? tcsi_checkpoint_restore(decoder, &position->checkpoint)
					  : NULL;
	const struct tcs_event *events;
	size_t count = 1;

	for (uint64_t left = position->events; !error && left && count; left -= count) {
		error = tcsi_source_decoder_peek(decoder, 1, &events, &count);
		count = (size_t)MIN(count, left);
		source_decoder_take(decoder, count);
	}
	return error;
}

static bool can_step(const struct source_decoder *decoder)
{
	return !decoder->ended && !decoder->starved;
}

/* Most packets but atoms end a step with one event, and each batch costs the reader some time. */
static NEVER_INLINE void read_ahead(struct source_decoder *decoder, size_t wanted)
{
	while (can_step(decoder) && source_decoder_ready(decoder) < wanted) {
		size_t ready = emitter_ready(&decoder->emitter);

		decoder->deferred = tcsi_source_decoder_step(decoder);
		if (decoder->deferred) {
			emitter_keep_only(&decoder->emitter, ready);
			decoder->ended = true;
		}
	}
}

struct tcs_error *tcsi_source_decoder_peek(struct source_decoder *decoder, size_t wanted,
					   const struct tcs_event **events, size_t *count)
{
	bool needs_more = source_decoder_ready(decoder) < wanted;
	struct tcs_error *error = NULL;

	if (needs_more) {
		drop_taken(decoder);
		error = decoder->deferred;
		decoder->deferred = NULL;
	}
	if (decoder->run.stream->index->scan &&
	    (decoder->running || decoder->resync.active || decoder->itm.in_stretch))
		tcsi_stream_look_ahead(decoder->run.stream);
	decoder->starved = false;
	while (!error && can_step(decoder) && source_decoder_ready(decoder) < wanted)
		error = tcsi_source_decoder_step(decoder);
	decoder->ended |= error != NULL;
	if (needs_more && decoder->reads_ahead)
		read_ahead(decoder, wanted + EVENTS_AHEAD);
	*count = error ? 0 : source_decoder_ready(decoder);
	*events = *count ? decoder->emitter.events.items + decoder->taken : NULL;
	return error;
}
