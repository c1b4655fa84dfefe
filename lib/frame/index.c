// SPDX-License-Identifier: BSD-3-Clause
#include "frame/index.h"

#include <stdlib.h>

struct scan {
	struct frame_index *index;
	const struct fragment *fragment;
	struct window window; /* the one being filled */
	uint8_t id;
	bool in_step; /* with a trace port's frames */
	bool out_of_memory;
};

static void count(struct scan *scan, unsigned id, uint64_t bytes)
{
	scan->index->bytes[id] += bytes;
	scan->window.ids[id / 64] |= (uint64_t)(bytes != 0) << id % 64;
}

static void count_frame(struct scan *scan, const uint8_t *frame)
{
	struct frame_byte bytes[FRAME_DATA];
	unsigned size = tcsi_frame_unpack(frame, &scan->id, bytes);

	for (unsigned i = 0; i < size; i++)
		count(scan, bytes[i].id, 1);
}

/* Ends the current window at `end`, and begins the next at `next`. */
static void split(struct scan *scan, uint64_t end, uint64_t next, enum boundary boundary)
{
	struct window *window = &scan->window;

	if (window->ids[0] || window->ids[1]) {
		window->fragment = scan->fragment;
		window->size = (uint32_t)(end - window->offset);
		scan->out_of_memory |= !ARRAY_PUSH(&scan->index->windows, *window);
	} else {
		boundary = MAX(boundary, (enum boundary)window->boundary);
	}
	if (boundary != BOUNDARY_NONE)
		scan->id = TRACE_ID_NONE;
	*window = (struct window){ .offset = next,
				   .first_id = scan->id,
				   .boundary = (uint8_t)boundary };
}

/* These return the number of bytes that they have dealt with. */
static size_t scan_frames(struct scan *scan, const uint8_t *bytes, uint64_t offset, size_t size)
{
	size_t end = size - size % FRAME_SIZE;

	for (size_t at = 0; at < end; at += FRAME_SIZE) {
		size_t first = at;

		while (at < end && !frame_has_id(bytes + at))
			at += FRAME_SIZE;
		count(scan, scan->id, (at - first) / FRAME_SIZE * FRAME_DATA);
		if (at == end)
			break;
		if (frame_is_barrier(bytes + at))
			split(scan, offset + at, offset + at + FRAME_SIZE, BOUNDARY_LOSS);
		else
			count_frame(scan, bytes + at);
	}
	return end;
}

static size_t scan_port(struct scan *scan, const uint8_t *bytes, uint64_t offset, size_t size)
{
	struct port_scanner scanner = window_scanner(scan->index, bytes, offset, size);
	uint8_t frame[FRAME_SIZE];
	uint16_t positions[FRAME_SIZE];
	enum port_result result = PORT_FRAME;

	while (result != PORT_END) {
		if (!scan->in_step) {
			scan->in_step = tcsi_port_synchronise(&scanner);
			if (!scan->in_step)
				break;
			scan->window.offset = offset + scanner.next;
		}
		result = tcsi_port_next_frame(&scanner, frame, positions);
		if (result == PORT_FRAME) {
			count_frame(scan, frame);
		} else if (result == PORT_OUT_OF_STEP || (!scanner.next && size == WINDOW_SIZE)) {
			/* The second case is a frame that a whole window of padding interrupts. */
			split(scan, offset + scanner.next, offset + scanner.next, BOUNDARY_LOSS);
			scan->in_step = false;
			result = PORT_OUT_OF_STEP;
		}
	}
	return scanner.next;
}

static struct tcs_error *scan_fragment(struct scan *scan, uint8_t *bytes, uint64_t offset,
				       uint64_t end)
{
	struct frame_index *index = scan->index;

	scan->in_step = false;
	while (offset < end) {
		size_t size = (size_t)MIN(end - offset, WINDOW_SIZE), used = size;

		if (index->framing == TCS_FRAMING_NONE) {
			count(scan, TRACE_ID_NONE, size);
		} else {
			struct tcs_error *error =
				tcsi_blob_read(index->buffer->blob, offset, bytes, size);

			if (error)
				return error;
			used = index->framing == TCS_FRAMING_FRAMES
				       ? scan_frames(scan, bytes, offset, size)
				       : scan_port(scan, bytes, offset, size);
		}
		if (!used)
			break;
		offset += used;
		split(scan, offset, offset, BOUNDARY_NONE);
	}
	index->cut_id = offset < end ? scan->id : -1;
	return NULL;
}

struct tcs_error *tcsi_index_build(struct frame_index *index, const struct buffer *buffer,
				   enum tcs_framing framing, uint64_t limit)
{
	uint8_t *bytes = malloc(WINDOW_SIZE);
	struct tcs_error *error = bytes ? NULL : tcsi_error_memory();
	struct scan scan = { .index = index };

	*index = (struct frame_index){ .buffer = buffer, .framing = framing, .cut_id = -1 };
	for (size_t i = 0; !error && limit && i < buffer->fragments.count; i++) {
		const struct fragment *fragment = &buffer->fragments.items[i];
		uint64_t size = MIN(fragment->size, limit);
		bool loss = fragment->after_loss || index->cut_id >= 0;

		scan.fragment = fragment;
		split(&scan, 0, fragment->offset, loss ? BOUNDARY_LOSS : BOUNDARY_RESTART);
		error = scan_fragment(&scan, bytes, fragment->offset, fragment->offset + size);
		limit -= size;
		index->ends_in_loss = fragment->after_loss && !size;
	}
	free(bytes);
	return !error && scan.out_of_memory ? tcsi_error_memory() : error;
}

void tcsi_index_free(struct frame_index *index)
{
	free(index->windows.items);
	index->windows.items = NULL;
	index->windows.count = index->windows.capacity = 0;
}
