/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SOURCE_READER_H
#define TCS_PASS_SOURCE_READER_H

#include "pass/scheduler.h"

/* The events of one source, as they are decoded here or by the scheduler. It must not be moved. */
struct source_reader {
	const struct source *source;
	struct source_decoder *decoder; /* if the caller's thread decodes it */
	struct scheduled_source *scheduled; /* otherwise */
	struct event_batch batch;
	struct event_list gathered; /* from several batches; kept apart, since it can grow large */
	const struct tcs_event *next; /* in one of those two */
	size_t left;
	bool keeps_positions;
	struct source_position gathered_start; /* the position before the gathered events */
	struct diagnostics diagnostics; /* whole once it is closed */
};

/* Frees all but the diagnostics, and returns any decoder for the caller to free or to use again. */
struct source_decoder *tcsi_source_reader_close(struct source_reader *reader,
						const struct previewer *previewer);

/* The long way of source_reader_peek(). */
struct tcs_error *tcsi_source_reader_fetch(struct source_reader *reader, size_t wanted,
					   const struct tcs_event **events, size_t *count);

/* As tcsi_source_decoder_peek(). It is inline since a merge by time peeks at every timestamp. */
static inline struct tcs_error *source_reader_peek(struct source_reader *reader, size_t wanted,
						   const struct tcs_event **events, size_t *count)
{
	const struct source_decoder *decoder = reader->decoder;
	size_t ready = decoder ? source_decoder_ready(decoder) : reader->left;

	if (ready < wanted || (decoder && (decoder->starved || reader->source->index->scan)))
		return tcsi_source_reader_fetch(reader, wanted, events, count);
	*events = decoder ? decoder->emitter.events.items + decoder->taken : reader->next;
	*count = ready;
	return NULL;
}

/* As tcsi_source_decoder_tell(). */
struct source_position tcsi_source_reader_tell(const struct source_reader *reader);

static inline void source_reader_take(struct source_reader *reader, size_t count)
{
	if (reader->decoder) {
		source_decoder_take(reader->decoder, count);
		return;
	}
	reader->next += count;
	reader->left -= count;
}

/* That of the batch which holds the last peek's events; NULL if they were not in one. */
static inline const void *source_reader_preview(const struct source_reader *reader)
{
	return reader->gathered.count || !reader->batch.has_preview ? NULL : reader->batch.preview;
}

/* Whether it is known without a look that so many of the last events of a peek are all ranges. */
static inline bool source_reader_ends_in_ranges(const struct source_reader *reader, size_t count)
{
	return reader->decoder && !reader->decoder->emitter.held &&
	       reader->decoder->emitter.last_ranges >= count;
}

static inline bool source_reader_is_starved(const struct source_reader *reader)
{
	return reader->decoder && reader->decoder->starved;
}

/* Of the next event, if no more than one was ever asked for. */
static inline const struct fragment *source_reader_fragment(const struct source_reader *reader)
{
	return reader->decoder ? reader->decoder->run.stream->fragment : reader->batch.fragment;
}

#endif
