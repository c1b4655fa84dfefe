/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_STREAM_H
#define TCS_TRACE_STREAM_H

#include "trace/deformat.h"

/* The most that a reader may ask to see at once. */
#define STREAM_LOOKAHEAD 512
/* Vectors may read and write this far beyond the last byte. */
#define STREAM_SLACK 128

/*
 * The bytes of one trace ID, a window at a time. They come in stretches, with a boundary between
 * each and the next. Readers take bytes by advancing `next`.
 */
struct stream {
	const uint8_t *next;
	const uint8_t *end;
	bool last; /* `end` is the end of the stretch */
	const struct fragment *fragment; /* of the stretch */
	struct tcs_error *error; /* a failed read, which ends the stream */

	const struct frame_index *index;
	unsigned id;
	struct shared_windows *shared; /* if set, windows come from there */
	size_t window; /* the next to load */
	enum boundary boundary; /* the worst since the last stretch */
	uint64_t loaded;
	uint64_t window_offset;
	uint64_t end_offset;
	size_t carried; /* bytes at the front of `data` that come from earlier windows */
	uint64_t carried_offsets[STREAM_LOOKAHEAD];
	uint16_t positions[WINDOW_SIZE + DEFORMAT_SLACK];
	uint8_t data[STREAM_LOOKAHEAD + WINDOW_SIZE + STREAM_SLACK];
	uint8_t raw[WINDOW_SIZE];
};

/* It starts before the first stretch. NULL when memory runs out. */
struct stream *tcsi_stream_new(const struct frame_index *index, unsigned id);
void tcsi_stream_rewind(struct stream *stream);

/* Frees it, and gives any error in reading. For NULL, that is a lack of memory. */
struct tcs_error *tcsi_stream_close(struct stream *stream);

/* From the end of a stretch to the start of the next. False if there is none. */
bool tcsi_stream_next_stretch(struct stream *stream, enum boundary *boundary);

/* To a byte that a stream of the same trace ID has had. */
void tcsi_stream_seek(struct stream *stream, const struct fragment *fragment, uint64_t offset);

void tcsi_stream_load(struct stream *stream);

/* Takes notice of the windows that its index has gained. */
void tcsi_stream_look_ahead(struct stream *stream);

/* Whether the stretch may go on in bytes that have not come yet. A recording's come whole. */
static inline bool stream_may_go_on(const struct stream *stream)
{
	const struct frame_index *index = stream->index;

	return index->growing && index->buffer->raw && stream->window == index->windows.count;
}

static inline struct tcs_error *stream_take_error(struct stream *stream)
{
	struct tcs_error *error = stream->error;

	stream->error = NULL;
	return error;
}

/* Makes `size` bytes visible, or all that the stretch has left. Returns how many are. */
static inline size_t stream_need(struct stream *stream, size_t size)
{
	while ((size_t)(stream->end - stream->next) < size && !stream->last)
		tcsi_stream_load(stream);
	return (size_t)(stream->end - stream->next);
}

/* How many bytes have been taken. */
static inline uint64_t stream_taken(const struct stream *stream)
{
	return stream->loaded - (uint64_t)(stream->end - stream->next);
}

/* Where a visible byte, or `end`, lies in the buffer's file. */
static inline uint64_t stream_offset(const struct stream *stream, const uint8_t *byte)
{
	size_t i = (size_t)(byte - stream->data);

	if (byte == stream->end)
		return stream->end_offset;
	if (i < stream->carried)
		return stream->carried_offsets[i];
	return stream->window_offset + stream->positions[i - stream->carried];
}

#endif
