// SPDX-License-Identifier: BSD-3-Clause
#include "frame/stream.h"

#include <stdlib.h>
#include <string.h>

struct stream *tcsi_stream_new(const struct frame_index *index, unsigned id)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return NULL;
	stream->index = index;
	stream->id = id;
	stream->next = stream->end = stream->data;
	stream->last = true;
	return stream;
}

void tcsi_stream_free(struct stream *stream)
{
	if (stream)
		tcs_error_free(stream->error);
	free(stream);
}

struct output {
	uint8_t *bytes;
	uint16_t *positions;
	size_t size;
};

/* Puts four flag bits at bit 0 of four even bytes. */
static uint64_t spread(uint64_t flags)
{
	return flags * UINT64_C(0x0000200040008001) & FRAME_ID_BITS;
}

static void put_positions(uint16_t *positions, unsigned first)
{
	for (uint16_t i = 0; i < FRAME_SIZE; i++)
		positions[i] = (uint16_t)((uint16_t)first + i);
}

/* The bytes of `word`, without that at `place` if it is below 8, and filled up from `next`. */
static uint64_t close_up(uint64_t word, unsigned place, uint64_t next)
{
	uint64_t kept = place < 8 ? (UINT64_C(1) << 8 * place) - 1 : UINT64_MAX;

	return (word & kept) | ((word >> 8 | next << 56) & ~kept);
}

/*
 * A frame of one trace ID, with that ID at `place` or else with FRAME_SIZE there. Writes more
 * bytes and positions than it has, which the next frame overwrites.
 */
static inline void copy_plain_frame(struct output *output, const uint8_t *frame, unsigned position,
				    unsigned place)
{
	uint8_t flags = frame[FRAME_SIZE - 1];
	uint64_t low = load64(frame) | spread(flags & 15);
	uint64_t high = load64(frame + 8) | spread(flags >> 4);

	put_positions(output->positions + output->size, position);
	if (place != FRAME_SIZE) {
		put_positions(output->positions + output->size + place, position + place + 1);
		low = close_up(low, place, high);
		high = close_up(high, place < 8 ? 0 : place - 8, 0);
	}
	store64(output->bytes + output->size, low);
	store64(output->bytes + output->size + 8, high);
	output->size += place == FRAME_SIZE ? FRAME_DATA : FRAME_DATA - 1;
}

/* `positions` is NULL for a frame that lies in one piece at `position`. */
static void copy_frame(struct output *output, unsigned wanted, uint8_t *id, const uint8_t *frame,
		       uint16_t position, const uint16_t *positions)
{
	struct frame_byte bytes[FRAME_DATA];
	unsigned count = tcsi_frame_unpack(frame, id, bytes);

	for (unsigned i = 0; i < count; i++) {
		if (bytes[i].id != wanted)
			continue;
		output->bytes[output->size] = bytes[i].value;
		output->positions[output->size++] =
			positions ? positions[bytes[i].position]
				  : (uint16_t)(position + bytes[i].position);
	}
}

static void copy_frames(struct output *result, const struct stream *stream,
			const struct window *window)
{
	/* Copies, which the compiler can see that the stores leave alone. */
	unsigned id = window->first_id, wanted = stream->id, size = window->size;
	struct output output = *result;

	for (unsigned at = 0; at < size; at += FRAME_SIZE) {
		const uint8_t *frame = stream->raw + at;
		unsigned place;

		if (!frame_has_id(frame)) {
			if (id == wanted)
				copy_plain_frame(&output, frame, at, FRAME_SIZE);
		} else if ((place = frame_repeats_id(frame, id)) != FRAME_SIZE) {
			if (id == wanted)
				copy_plain_frame(&output, frame, at, place);
		} else {
			uint8_t changing = (uint8_t)id;

			*result = output;
			copy_frame(result, wanted, &changing, frame, (uint16_t)at, NULL);
			output = *result;
			id = changing;
		}
	}
	*result = output;
}

static void copy_port(struct output *output, const struct stream *stream,
		      const struct window *window)
{
	struct port_scanner scanner =
		window_scanner(stream->index, stream->raw, window->offset, window->size);
	uint8_t id = window->first_id, frame[FRAME_SIZE];
	uint16_t positions[FRAME_SIZE];

	while (tcsi_port_next_frame(&scanner, frame, positions) == PORT_FRAME)
		copy_frame(output, stream->id, &id, frame, 0, positions);
}

static void copy_unformatted(struct output *output, const struct stream *stream,
			     const struct window *window)
{
	memcpy(output->bytes, stream->raw, window->size);
	for (uint32_t i = 0; i < window->size; i++)
		output->positions[i] = (uint16_t)i;
	output->size = window->size;
}

static void carry(struct stream *stream)
{
	size_t size = (size_t)(stream->end - stream->next);

	for (size_t i = 0; i < size; i++)
		stream->carried_offsets[i] = stream_offset(stream, stream->next + i);
	memmove(stream->data, stream->next, size);
	stream->carried = size;
	stream->next = stream->data;
	stream->end = stream->data + size;
}

/* Skips the windows of other trace IDs, up to the end of the stretch. */
static void look_ahead(struct stream *stream)
{
	const struct frame_index *index = stream->index;

	stream->last = true;
	for (; stream->window < index->windows.count; stream->window++) {
		const struct window *window = &index->windows.items[stream->window];

		if (window->boundary != BOUNDARY_NONE)
			return;
		if (window_has_id(window, stream->id)) {
			stream->last = false;
			return;
		}
	}
}

void tcsi_stream_load(struct stream *stream)
{
	const struct frame_index *index = stream->index;
	const struct window *window = &index->windows.items[stream->window++];
	struct output output;

	carry(stream);
	stream->fragment = window->fragment;
	stream->error = tcsi_layout_read(&index->layout, index->buffer->blob, window->offset,
					 stream->raw, window->size);
	if (stream->error) {
		stream->window = index->windows.count;
		stream->last = true;
		return;
	}
	output = (struct output){ stream->data + stream->carried, stream->positions, 0 };
	if (index->framing == TCS_FRAMING_FRAMES)
		copy_frames(&output, stream, window);
	else if (index->framing == TCS_FRAMING_NONE)
		copy_unformatted(&output, stream, window);
	else
		copy_port(&output, stream, window);
	stream->end += output.size;
	stream->loaded += output.size;
	stream->window_offset = window->offset;
	if (output.size)
		stream->end_offset = window->offset + stream->positions[output.size - 1] + 1;
	look_ahead(stream);
}

bool tcsi_stream_next_stretch(struct stream *stream, enum boundary *boundary)
{
	const struct frame_index *index = stream->index;

	*boundary = BOUNDARY_NONE;
	stream->next = stream->end;
	for (; stream->window < index->windows.count; stream->window++) {
		const struct window *window = &index->windows.items[stream->window];

		*boundary = MAX(*boundary, (enum boundary)window->boundary);
		if (window_has_id(window, stream->id)) {
			tcsi_stream_load(stream);
			return true;
		}
	}
	return false;
}

void tcsi_stream_go_back(struct stream *stream, const struct stream *other, uint64_t offset)
{
	const struct window *windows = stream->index->windows.items;

	for (stream->window = other->window - 1; stream->window; stream->window--)
		if (windows[stream->window].fragment == other->fragment &&
		    windows[stream->window].offset <= offset)
			break;
	stream->next = stream->end;
	tcsi_stream_load(stream);
	while (stream->next < stream->end && stream_offset(stream, stream->next) < offset)
		stream->next++;
}
