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

/* Writes a sixteenth byte and position too, which the next frame overwrites. */
static void copy_plain_frame(struct output *output, const uint8_t *frame, uint16_t position)
{
	uint8_t flags = frame[FRAME_SIZE - 1];
	uint16_t *positions = output->positions + output->size;

	store64(output->bytes + output->size, load64(frame) | spread(flags & 15));
	store64(output->bytes + output->size + 8, load64(frame + 8) | spread(flags >> 4));
	for (uint16_t i = 0; i < FRAME_SIZE; i++)
		positions[i] = (uint16_t)(position + i);
	output->size += FRAME_DATA;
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

static void copy_frames(struct output *output, const struct stream *stream,
			const struct window *window)
{
	uint8_t id = window->first_id;

	for (uint32_t at = 0; at < window->size; at += FRAME_SIZE) {
		const uint8_t *frame = stream->raw + at;

		if (frame_has_id(frame))
			copy_frame(output, stream->id, &id, frame, (uint16_t)at, NULL);
		else if (id == stream->id)
			copy_plain_frame(output, frame, (uint16_t)at);
	}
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
