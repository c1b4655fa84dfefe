// SPDX-License-Identifier: BSD-3-Clause
#include "pass/live.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flow/scratch.h"
#include "infer/sources.h"
#include "input/add/live.h"
#include "pass/decoder.h"

/* If nothing decodes in so many bytes, waiting for more would only hide the cause. */
#define LARGEST_SAMPLE (UINT64_C(1) << 20)
/* Beyond this, a quiet source no longer holds up the others. */
#define LARGEST_BACKLOG (UINT64_C(16) << 20)

static struct tcs_error *refuse_settings(const struct tcs_decoder *decoder)
{
	const struct tcs_capture *capture = decoder->trace.capture;
	const char *name = capture->stream->blob->name;

	if (capture->stream->begun)
		return tcsi_error(
			TCS_ERROR_UNSUPPORTED,
			"%s: a stream can be decoded only once; save it to a file for more passes",
			name);
	if (capture->blobs.count)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "%s: a stream cannot be decoded with other trace; give it alone",
				  name);
	if (capture->stream->ended || !(decoder->verify || decoder->seekable ||
					decoder->selection.bounds[TCS_BOUND_LAST].given))
		return NULL;
	return tcsi_error(TCS_ERROR_ARGUMENT,
			  "%s: %s needs all of the trace, and cannot follow it as it comes; give a "
			  "whole file",
			  name,
			  decoder->verify     ? "verifying"
			  : decoder->seekable ? "seeking"
					      : "finding the last part");
}

/* Whatever the reader looks at is provisional, and so are the notes that it leads to. */
static struct tcs_error *call_reader(struct tcs_decoder *decoder)
{
	struct tcs_stream *stream = decoder->trace.capture->stream;
	struct notes *notes = &decoder->trace.notes;
	size_t note_count = notes->list.count;
	struct tcs_error *error;

	if (decoder->live.before_waiting)
		decoder->live.before_waiting(decoder->live.data);
	decoder->live.in_reader = true;
	error = stream->reader(stream->data, stream);
	decoder->live.in_reader = false;
	while (notes->list.count > note_count)
		free(notes->list.items[--notes->list.count]);
	return error;
}

/* `has_news` is false if there is no reader to wait with. */
static struct tcs_error *wait_for_news(struct tcs_decoder *decoder, bool *has_news)
{
	const struct tcs_stream *stream = decoder->trace.capture->stream;
	struct tcs_error *error = NULL;

	while (!error && !stream->has_news && stream->reader && !decoder->progress.cancelled)
		error = call_reader(decoder);
	*has_news = stream->has_news;
	return error || !decoder->progress.cancelled ? error : error_cancelled();
}

static bool runs_code(struct trace *trace)
{
	const struct source_list *list = &trace->source_list;
	bool ran = false;

	for (size_t i = 0; !ran && i < list->sources.count; i++) {
		struct scratch scratch;

		tcsi_scratch_open(&scratch, list->sources.items[i], trace->opencsd_only,
				  &trace->contexts, &trace->paths);
		while (!scratch.diagnostics.ran && tcsi_scratch_next(&scratch, 1))
			;
		ran = scratch.diagnostics.ran;
		tcs_error_free(tcsi_scratch_close(&scratch));
	}
	return ran;
}

/* A dump's first bytes may be too few to infer anything from. A recording describes itself. */
static struct tcs_error *try_sample(struct tcs_decoder *decoder, bool needs_order, bool *begun)
{
	struct trace *trace = &decoder->trace;
	const struct tcs_stream *stream = trace->capture->stream;
	struct tcs_error *error = tcsi_trace_find_sources(trace, needs_order);

	if (!error)
		error = tcsi_trace_settle(trace);
	*begun = stream->perf || stream->blob->size >= LARGEST_SAMPLE ||
		 (!error && runs_code(trace));
	if (*begun)
		return error;
	tcs_error_free(error);
	tcsi_trace_forget(trace);
	decoder->live.sample = stream->blob->size;
	return NULL;
}

/* Each index is made anew to stay open, and from then on takes only what arrives. */
static struct tcs_error *grow_indexes(struct trace *trace)
{
	struct source_list *list = &trace->source_list;
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < list->indexes.count; i++)
		error = tcsi_index_grow(list->indexes.items[i]);
	for (size_t i = 0; i < list->sources.count; i++)
		list->sources.items[i]->public.bytes =
			list->sources.items[i]->index->bytes[list->sources.items[i]->stream_id];
	for (size_t i = 0; i < list->buffer_count; i++) {
		trace->capture->buffers.items[i]->indexed = true;
		trace->capture->buffers.items[i]->arrivals.count = 0;
	}
	return error;
}

struct tcs_error *tcsi_live_settle(struct tcs_decoder *decoder, bool needs_order, bool *begun)
{
	struct tcs_capture *capture = decoder->trace.capture;
	struct tcs_stream *stream = capture->stream;
	struct tcs_error *error = refuse_settings(decoder);
	struct live *live = &decoder->live;
	bool has_news = true;

	*begun = false;
	while (!error && !*begun && capture->is_live &&
	       !(error = wait_for_news(decoder, &has_news)) && has_news) {
		uint64_t size = stream->blob->size;
		bool enough =
			size > live->sample &&
			(stream->flushed || size >= MAX(stream->sample_size, 2 * live->sample));

		live->hurry = stream->flushed || size >= LARGEST_BACKLOG;
		stream->has_news = stream->flushed = false;
		if (enough || stream->ended)
			error = tcsi_live_take(stream);
		if (!error && enough && capture->is_live && capture->buffers.count)
			error = try_sample(decoder, needs_order, begun);
	}
	stream->begun |= *begun;
	live->seen = live->sample = *begun ? stream->blob->size : live->sample;
	return error || !*begun ? error : grow_indexes(&decoder->trace);
}

/* Gives back the windows and the bytes that every source has passed. */
static void trim(struct tcs_decoder *decoder)
{
	const struct source_list *list = &decoder->trace.source_list;
	struct tcs_stream *stream = decoder->trace.capture->stream;
	const struct merge *merge = &decoder->merge;
	uint64_t kept = stream->blob->size;

	for (size_t i = 0; i < list->indexes.count; i++) {
		struct frame_index *index = list->indexes.items[i];
		size_t passed = index->windows.count;
		uint64_t needed;

		for (size_t j = 0; j < merge->lanes.count; j++) {
			const struct stream *bytes =
				merge->lanes.items[j].reader->decoder->run.stream;

			passed = bytes->index == index ? MIN(passed, bytes->window) : passed;
		}
		for (size_t j = 0; j < merge->lanes.count; j++) {
			struct stream *bytes = merge->lanes.items[j].reader->decoder->run.stream;

			bytes->window -= bytes->index == index ? passed : 0;
			if (bytes->index == index)
				tcsi_index_keep_fragment(index, bytes->fragment);
		}
		needed = tcsi_index_drop(index, passed);
		kept = MIN(kept, needed);
	}
	tcsi_live_drop(stream, kept);
	decoder->live.untrimmed = 0;
}

static struct tcs_error *take_news(struct tcs_decoder *decoder)
{
	struct trace *trace = &decoder->trace;
	struct tcs_stream *stream = trace->capture->stream;
	struct live *live = &decoder->live;
	struct tcs_error *error;

	if (live->untrimmed >= stream->sample_size)
		trim(decoder);

	live->hurry = stream->flushed || live->seen - stream->blob->dropped >= LARGEST_BACKLOG;
	live->untrimmed += stream->blob->size - live->seen + sizeof(struct window);
	live->seen = stream->blob->size;
	error = tcsi_live_take(stream);
	if (!error)
		error = grow_indexes(trace);
	if (!error)
		error = tcsi_trace_find_more(trace);
	/* Again, for the indexes of new buffers. */
	return error ? error : grow_indexes(trace);
}

struct tcs_error *tcsi_live_feed(struct tcs_decoder *decoder, bool *fed)
{
	struct tcs_error *error;

	tcsi_merge_health(&decoder->merge, &decoder->diagnostics.health);
	error = wait_for_news(decoder, fed);
	if (error || !*fed)
		return error;
	decoder->diagnostics.health = (struct tcs_health){ .complete = true };
	error = take_news(decoder);
	decoder->merge.hurry = decoder->live.hurry;
	decoder->merge.is_open = !decoder->trace.capture->stream->ended;
	return error;
}

void tcsi_live_conclude(struct tcs_decoder *decoder)
{
	struct trace *trace = &decoder->trace;
	const struct tcs_stream *stream = trace->capture->stream;

	tcsi_notes_copy(&trace->notes, &trace->capture->notes);
	if (decoder->merge.out_of_order)
		tcsi_note(&trace->notes,
			  "%s: some trace came after later trace of other sources had been given "
			  "out, so the sources "
			  "are not all in time order, and a thread that moved may lack its callers",
			  stream->blob->name);
	if (!trace->code.patchings.count || decoder->live.sample == stream->blob->size)
		return;
	trace->source_list.misreadings++;
	tcsi_warn(&trace->notes,
		  "%s: the kernel's patches were worked out from the first %" PRIu64
		  " bytes alone, so code that "
		  "ran only later may be wrong; decode the whole as a file to be sure",
		  stream->blob->name, decoder->live.sample);
}
