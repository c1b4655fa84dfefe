// SPDX-License-Identifier: BSD-3-Clause
#include "decode/engine/track.h"

#include <stdlib.h>
#include <string.h>

#include "decode/etm4/packet.h"
#include "decode/etm4/sync.h"

static struct tcs_error *take_error(struct track *track)
{
	struct tcs_error **slot = track->run.error ? &track->run.error : &track->sink.error;
	struct tcs_error *error = *slot ? *slot : stream_take_error(track->run.stream);

	*slot = NULL;
	return !error && track->sink.out_of_memory ? tcsi_error_memory() : error;
}

struct tcs_error *tcsi_track_rewind(struct track *track, const struct track_setup *setup)
{
	const struct run *run = &track->run;

	tcsi_stream_rewind(run->stream);
	*track = (struct track){
		.sink = { .mode = setup->mode,
			  .source = run->source,
			  .contexts = setup->contexts,
			  .findings = setup->findings,
			  .tally = setup->counters->tally,
			  .joins = setup->joins,
			  .events = { track->sink.events.items, 0, track->sink.events.capacity } },
		.run = { .source = run->source,
			 .stream = run->stream,
			 .sink = &track->sink,
			 .counters = setup->counters,
			 .policy = setup->policy,
			 .opencsd = run->opencsd,
			 .speculation.queue = run->speculation.queue },
		.progress = setup->progress,
	};
	tcsi_sink_restart(&track->sink, false);
	return take_error(track);
}

struct tcs_error *tcsi_track_new(const struct source *source, const struct track_setup *setup,
				 struct track **result)
{
	struct track *track = calloc(1, sizeof(*track));
	struct tcs_error *error;

	if (!track)
		return tcsi_error_memory();
	track->run.source = source;
	track->run.stream = tcsi_stream_new(source->index, source->stream_id);
	error = track->run.stream ? tcsi_track_rewind(track, setup) : tcsi_error_memory();
	if (error)
		tcsi_track_free(track);
	else
		*result = track;
	return error;
}

void tcsi_track_free(struct track *track)
{
	if (!track)
		return;
	tcsi_run_free(&track->run);
	tcsi_stream_free(track->run.stream);
	tcs_error_free(track->sink.error);
	free(track->sink.events.items);
	free(track);
}

/* The bytes that the stream has passed since the last call. */
static uint64_t take_bytes(struct track *track)
{
	uint64_t before = track->accounted;

	track->accounted = stream_taken(track->run.stream);
	return track->accounted - before;
}

/* Returns how many of the bytes were padding. */
static uint64_t account_for_search(struct track *track, enum tcs_gap_reason reason,
				   uint64_t skipped, bool found)
{
	struct byte_account *bytes = &track->sink.findings->bytes;
	uint64_t zeros =
		config_is_etm4(&track->run.source->config) ? ETM4_SYNC_ZEROS : ETM3_SYNC_ZEROS;
	uint64_t rest = take_bytes(track) - skipped, sync = found ? MIN(rest, zeros + 1) : 0;

	*(reason == TCS_GAP_BEFORE_SYNC ? &bytes->before_sync : &bytes->lost) += skipped;
	bytes->decoded += sync;
	bytes->padding += rest - sync;
	return rest - sync;
}

/*
 * Looks for the next synchronisation point, and reports the way there as a gap. Unless it is
 * `certain` that something was lost, there is one only if more than padding lies between.
 */
static void resynchronise(struct track *track, uint64_t offset, enum tcs_gap_reason reason,
			  bool certain)
{
	uint64_t skipped;
	bool found = tcsi_sync_find(track->run.stream, &track->run.source->config, &skipped);
	uint64_t padding = account_for_search(track, reason, skipped, found);

	/* Zeros can only pad the end of a dump, or be few. */
	certain |= reason == TCS_GAP_CORRUPT && padding > LONGEST_PADDING &&
		   (found || track->run.source->index->buffer->recording);
	if (certain || skipped)
		tcsi_sink_gap(&track->sink, offset, reason, skipped);
	else if (found)
		tcsi_sink_trace_on(&track->sink, offset);
	track->running = found && tcsi_run_start(&track->run) == RUN_GOING;
	track->sink.findings->synchronised |= found;
}

/* `boundary` is the worst after the source's last byte. */
static bool lacks_its_end(const struct track *track, enum boundary boundary)
{
	const struct frame_index *index = track->run.source->index;
	const struct sink *sink = &track->sink;

	if (index->ends_in_loss ||
	    (boundary == BOUNDARY_LOSS && (index->damaged || index->buffer->recording)))
		return true;
	return !sink->after_loss && (index->cut_id > 0 || (index->unflushed && !sink->halted));
}

static void next_stretch(struct track *track)
{
	const struct source *source = track->run.source;
	struct stream *stream = track->run.stream;
	enum boundary boundary;
	bool lost, may_have_wrapped;

	if (!tcsi_stream_next_stretch(stream, &boundary)) {
		if (lacks_its_end(track, boundary))
			tcsi_sink_gap(&track->sink, stream->end_offset, TCS_GAP_LOST, 0);
		track->ended = true;
		return;
	}
	/* A dump that has wrapped just begins late; a recording was meant to have it all. */
	may_have_wrapped = !track->had_bytes && index_may_have_wrapped(source->index) &&
			   !(boundary == BOUNDARY_LOSS &&
			     (source->index->damaged || source->index->buffer->recording));
	lost = boundary == BOUNDARY_LOSS && !may_have_wrapped;
	track->sink.moment =
		(struct moment){ stream->fragment, stream->fragment->from, stream->fragment->to };
	track->had_bytes = true;
	resynchronise(track, stream_offset(stream, stream->next),
		      may_have_wrapped ? TCS_GAP_BEFORE_SYNC : TCS_GAP_LOST, lost);
}

void tcsi_track_account(struct track *track)
{
	track->sink.findings->bytes.decoded += take_bytes(track);
}

static void end_run(struct track *track, enum run_status status)
{
	uint64_t offset = track->run.offset;

	tcsi_run_finish(&track->run);
	tcsi_track_account(track);
	track->running = false;
	switch (status) {
	case RUN_TRUNCATED:
	case RUN_DISCARD:
	case RUN_OVERFLOW:
		resynchronise(track, offset, TCS_GAP_LOST, status == RUN_OVERFLOW);
		break;
	case RUN_BAD_PACKET:
		resynchronise(track, offset, TCS_GAP_CORRUPT, false);
		break;
	case RUN_ASTRAY:
		/* The call that an empty return stack lacks may have been made in missing code. */
		resynchronise(track, offset,
			      track->sink.check.doubt ? TCS_GAP_MISSING_CODE : TCS_GAP_CORRUPT,
			      true);
		break;
	default:
		break;
	}
}

static void drop_taken(struct track *track)
{
	struct sink *sink = &track->sink;

	if (!track->taken)
		return;
	sink->events.count -= track->taken;
	memmove(sink->events.items, sink->events.items + track->taken,
		sink->events.count * sizeof(*sink->events.items));
	if (sink->held)
		sink->held -= track->taken;
	track->taken = 0;
}

struct tcs_error *tcsi_track_step(struct track *track)
{
	uint64_t loaded = track->run.stream->loaded;
	enum run_status status = track->running ? tcsi_run_step(&track->run) : RUN_GOING;

	if (!track->running)
		next_stretch(track);
	else if (status != RUN_GOING)
		end_run(track, status);
	if (track->run.stream->loaded != loaded)
		progress_advance(track->progress, loaded, track->run.stream->loaded);
	return take_error(track);
}

bool tcsi_track_warm_up(struct track *track, size_t window, size_t end,
			bool (*is_ready)(const struct track *track))
{
	struct progress *progress = track->progress;
	struct sink *sink = &track->sink;
	uint64_t cuts = 0;

	track->progress = NULL;
	track->run.stream->window = window;
	while (track->run.cuts == cuts || !track->running || !is_ready(track)) {
		struct tcs_error *error;

		cuts = track->run.cuts;
		error = tcsi_track_step(track);
		tcs_error_free(error);
		if (error || track->ended || track->run.stream->window > end + 1)
			return false;
		if (!sink->held)
			sink->events.count = 0;
	}
	track->progress = progress;
	tcsi_track_account(track);
	if (sink->mode == SINK_COUNTS) {
		tcsi_counters_zero(track->run.counters);
		tcsi_table_clear(sink->tally);
	}
	findings_clear(sink->findings);
	sink->findings->synchronised = true;
	/* It has to learn again that code runs. */
	sink->watching = true;
	return true;
}

struct tcs_error *tcsi_track_peek(struct track *track, size_t wanted,
				  const struct tcs_event **events, size_t *count)
{
	struct sink *sink = &track->sink;
	struct tcs_error *error = NULL;

	if (sink_ready(sink) - track->taken < wanted)
		drop_taken(track);
	while (!error && !track->ended && sink_ready(sink) - track->taken < wanted)
		error = tcsi_track_step(track);
	track->ended |= error != NULL;
	*count = error ? 0 : sink_ready(sink) - track->taken;
	*events = *count ? sink->events.items + track->taken : NULL;
	return error;
}
