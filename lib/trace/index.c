// SPDX-License-Identifier: BSD-3-Clause
#include "trace/index.h"

#include <stdlib.h>

#define FSYNC_SIZE 4

struct scan {
	struct frame_index *index;
	const struct fragment *fragment;
	struct window window; /* the one being filled */
	uint8_t id;
	uint8_t unfinished_id; /* of a source that a port's last, partial frame changes to */
	bool knows_id;
	bool after_loss; /* and not at a start */
	bool stopped; /* at the end of the trace */
	size_t window_size;
	bool in_step; /* with a trace port's frames */
	uint64_t zeros; /* bytes in the frames of zeros that came last */
	bool zeroed_end; /* of the fragment before */
	bool out_of_memory;
};

struct tcs_error *tcsi_layout_read(const struct trace_layout *layout, const struct blob *blob,
				   uint64_t offset, uint8_t *bytes, size_t size)
{
	uint64_t seam = blob->size - layout->rotation;
	size_t older = offset < seam ? (size_t)MIN(size, seam - offset) : 0;
	struct tcs_error *error;

	if (!layout->rotation)
		return tcsi_blob_read(blob, offset, bytes, size);
	error = older ? tcsi_blob_read(blob, offset + layout->rotation, bytes, older) : NULL;
	if (!error && older < size)
		error = tcsi_blob_read(blob, offset + older - seam, bytes + older, size - older);
	return error;
}

static void count_unplaced(struct scan *scan, uint64_t bytes)
{
	*(scan->after_loss ? &scan->index->lost : &scan->index->before_frames) += bytes;
}

static void count(struct scan *scan, unsigned id, uint64_t bytes)
{
	scan->index->bytes[id] += bytes;
	scan->window.ids[id / 64] |= (uint64_t)(bytes != 0) << id % 64;
}

static void count_frame(struct scan *scan, const uint8_t *frame)
{
	struct frame_byte bytes[FRAME_DATA];
	unsigned size = tcsi_frame_unpack(frame, &scan->id, bytes), first = 0;

	for (unsigned places = frame_id_places(frame); places; places &= places - 1)
		scan->index->named[frame[__builtin_ctz(places)] >> 1] = true;
	if (!scan->knows_id) {
		while (first < size && bytes[first].position == first)
			first++;
		count_unplaced(scan, first);
		scan->knows_id = size < FRAME_DATA;
	}
	for (unsigned i = first; i < size; i++) {
		count(scan, bytes[i].id, 1);
		if (!scan->index->first_id && bytes[i].id <= TRACE_ID_LAST)
			scan->index->first_id = bytes[i].id;
	}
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
	if (boundary != BOUNDARY_NONE) {
		scan->id = TRACE_ID_NONE;
		scan->knows_id = false;
		scan->after_loss = boundary == BOUNDARY_LOSS && scan->index->first_id;
	}
	*window = (struct window){ .offset = next,
				   .first_id = scan->id,
				   .boundary = (uint8_t)boundary };
}

/* Takes the frame that lies from `offset` to `next`, unless the trace ends before it. */
static void take_frame(struct scan *scan, const uint8_t *frame, uint64_t offset, uint64_t next)
{
	struct frame_index *index = scan->index;
	const struct trace_layout *layout = &index->layout;
	bool reserved = false, unseen = false;

	for (unsigned i = 0; layout->checks_ids && i < FRAME_SIZE; i += 2) {
		unsigned id = frame[i] & 1 ? frame[i] >> 1 : TRACE_ID_NONE;

		reserved |= trace_id_is_reserved(id);
		unseen |= id && id <= TRACE_ID_LAST && id != scan->id && !index->bytes[id];
	}
	if (offset >= layout->fill ||
	    (layout->last_sync && offset > layout->last_sync && (reserved || unseen))) {
		scan->stopped = true;
	} else if (reserved) {
		split(scan, offset, next, BOUNDARY_LOSS);
		count_unplaced(scan, FRAME_SIZE);
		index->damaged++;
	} else {
		count_frame(scan, frame);
	}
}

/*
 * Counts frames for as long as they have only trace IDs that have had bytes before, which needs
 * none of the checks of take_frame(). Returns where it stopped.
 */
static size_t count_known_frames(struct scan *scan, const uint8_t *bytes, size_t at, size_t end)
{
	const uint64_t *totals = scan->index->bytes;
	size_t first = at;

	for (; at < end; at += FRAME_SIZE) {
		const uint8_t *frame = bytes + at;
		unsigned places, start = 0, id;
		bool known = true;

		if (!frame_has_id(frame)) {
			if (frame_is_zero(frame))
				break;
			continue;
		}
		places = frame_id_places(frame);
		for (unsigned rest = places; rest; rest &= rest - 1) {
			id = frame[__builtin_ctz(rest)] >> 1;
			known &= id <= TRACE_ID_LAST && totals[id];
		}
		if (!known)
			break;
		count(scan, scan->id, (at - first) / FRAME_SIZE * FRAME_DATA);
		for (; places; places &= places - 1) {
			unsigned place = (unsigned)__builtin_ctz(places);
			unsigned delay = frame_delays_id(frame, place);

			count(scan, scan->id, place - start + delay);
			scan->id = frame[place] >> 1;
			start = place + 1 + delay;
		}
		count(scan, scan->id, FRAME_DATA - start);
		first = at + FRAME_SIZE;
	}
	count(scan, scan->id, (at - first) / FRAME_SIZE * FRAME_DATA);
	return at;
}

/* Whether the zeros that came last lie where trace was, and are no padding. */
static bool zeros_are_loss(const struct scan *scan)
{
	return scan->zeros > LONGEST_PADDING &&
	       (scan->id != TRACE_ID_NONE || scan->index->buffer->recording);
}

/* Zeros may have taken the place of any source's bytes, so no source can go on across them. */
static void end_zeros(struct scan *scan, const uint8_t *frame, uint64_t offset)
{
	/* A sink that starts again begins with an ID. */
	bool loss = zeros_are_loss(scan) || !(frame[0] & 1);

	if (scan->zeros > LONGEST_PADDING) {
		scan->index->damaged += loss;
		scan->index->starts_with_zeros |= !scan->index->first_id;
		split(scan, offset, offset, loss ? BOUNDARY_LOSS : BOUNDARY_RESTART);
	}
	scan->zeros = 0;
}

/* These return the number of bytes that they have dealt with. */
static size_t scan_frames(struct scan *scan, const uint8_t *bytes, uint64_t offset, size_t size)
{
	uint64_t fill = scan->index->layout.fill;
	size_t end = size - size % FRAME_SIZE;

	if (fill < offset + size) {
		size_t before = fill > offset ? (size_t)(fill - offset) + FRAME_SIZE - 1 : 0;

		end = MIN(end, before - before % FRAME_SIZE);
		scan->stopped = !before;
	}
	for (size_t at = 0; at < end; at += FRAME_SIZE) {
		if (scan->knows_id && scan->index->first_id && !scan->zeros)
			at = count_known_frames(scan, bytes, at, end);
		if (at == end)
			break;
		if (frame_is_zero(bytes + at))
			scan->zeros += FRAME_SIZE;
		else
			end_zeros(scan, bytes + at, offset + at);
		if (frame_is_barrier(bytes + at))
			split(scan, offset + at, offset + at + FRAME_SIZE, BOUNDARY_LOSS);
		else
			take_frame(scan, bytes + at, offset + at, offset + at + FRAME_SIZE);
		if (scan->stopped)
			return at;
	}
	return end;
}

static uint8_t id_in_unfinished_frame(struct port_scanner scanner)
{
	uint8_t frame[FRAME_SIZE] = { 0 };
	uint16_t positions[FRAME_SIZE];

	tcsi_port_next_frame(&scanner, frame, positions);
	for (unsigned i = 0; i < FRAME_SIZE; i += 2)
		if ((frame[i] & 1) && frame[i] >> 1 && frame[i] >> 1 <= TRACE_ID_LAST)
			return frame[i] >> 1;
	return TRACE_ID_NONE;
}

static size_t scan_port(struct scan *scan, const uint8_t *bytes, uint64_t offset, size_t size)
{
	struct port_scanner scanner = window_scanner(scan->index, bytes, offset, size);
	uint8_t frame[FRAME_SIZE];
	uint16_t positions[FRAME_SIZE];
	enum port_result result = PORT_FRAME;

	while (result != PORT_END) {
		if (!scan->in_step) {
			size_t from = scanner.next;

			scan->in_step = tcsi_port_synchronise(&scanner);
			count_unplaced(scan,
				       scanner.next - from - (scan->in_step ? FSYNC_SIZE : 0));
			if (!scan->in_step)
				break;
			scan->window.offset = offset + scanner.next;
		}
		result = tcsi_port_next_frame(&scanner, frame, positions);
		if (result == PORT_FRAME) {
			take_frame(scan, frame, offset + positions[0], offset + scanner.next);
			if (scan->stopped)
				return positions[0];
		} else if (result == PORT_OUT_OF_STEP ||
			   (!scanner.next && size == scan->window_size)) {
			/* The second case is a frame that a whole window of padding interrupts. */
			split(scan, offset + scanner.next, offset + scanner.next, BOUNDARY_LOSS);
			scan->in_step = false;
			result = PORT_OUT_OF_STEP;
		}
	}
	scan->unfinished_id = scan->in_step ? id_in_unfinished_frame(scanner) : TRACE_ID_NONE;
	return scanner.next;
}

static struct tcs_error *scan_fragment(struct scan *scan, uint8_t *bytes, uint64_t offset,
				       uint64_t end)
{
	struct frame_index *index = scan->index;

	scan->in_step = false;
	index->scanned += end - offset;
	while (offset < end && !scan->stopped) {
		size_t size = (size_t)MIN(end - offset, scan->window_size), used = size;

		if (index->framing == TCS_FRAMING_NONE) {
			count(scan, TRACE_ID_NONE, size);
		} else {
			struct tcs_error *error = tcsi_layout_read(
				&index->layout, index->buffer->blob, offset, bytes, size);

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
	scan->zeroed_end = index->buffer->recording && zeros_are_loss(scan);
	scan->zeros = 0;
	index->last_id = scan->id;
	index->end = scan->stopped ? offset : end;
	index->cut_id = offset == index->end ? -1 : scan->id ? scan->id : scan->unfinished_id;
	index->lost += index->end - offset;
	index->scanned -= end - index->end;
	return NULL;
}

/* scan_frames() sees these itself. A recording says itself whether it begins late. */
static struct tcs_error *find_leading_zeros(struct frame_index *index)
{
	static const uint8_t zeros[LONGEST_PADDING + FRAME_SIZE];
	const struct buffer *buffer = index->buffer;
	uint8_t bytes[sizeof(zeros)];
	struct tcs_error *error;

	if (index->framing == TCS_FRAMING_FRAMES || buffer->recording ||
	    buffer->blob->size < sizeof(bytes))
		return NULL;
	error = tcsi_layout_read(&index->layout, buffer->blob, 0, bytes, sizeof(bytes));
	index->starts_with_zeros = !error && memcmp(bytes, zeros, sizeof(zeros)) == 0;
	return error;
}

struct tcs_error *tcsi_index_build(struct frame_index *index, const struct buffer *buffer,
				   const struct trace_layout *layout)
{
	uint8_t bytes[WINDOW_SIZE];
	struct tcs_error *error;
	struct scan scan = { .index = index, .window_size = layout_window_size(layout) };

	*index = (struct frame_index){
		.buffer = buffer,
		.framing = layout->framing,
		.windows = { index->windows.items, 0, index->windows.capacity },
		.layout = *layout,
		.cut_id = -1,
	};
	error = find_leading_zeros(index);
	for (size_t i = 0; !error && i < buffer->fragments.count; i++) {
		const struct fragment *fragment = &buffer->fragments.items[i];
		uint64_t size =
			MIN(fragment->size, layout->size - MIN(layout->size, fragment->offset));
		uint64_t lead = MIN(size, layout->frame_offset);
		bool loss = fragment->after_loss || index->cut_id >= 0 || scan.zeroed_end;

		scan.fragment = fragment;
		split(&scan, 0, fragment->offset + lead, loss ? BOUNDARY_LOSS : BOUNDARY_RESTART);
		error = scan_fragment(&scan, bytes, fragment->offset + lead,
				      fragment->offset + size);
		index->scanned += lead;
		index->before_frames += lead;
		index->ends_in_loss = (fragment->after_loss && !size) || scan.zeroed_end;
		/* Damage that no good frame follows. */
		index->ends_in_loss |= (layout->checks_ids || index->damaged) && scan.after_loss &&
				       !scan.knows_id && index->lost;
	}
	return !error && scan.out_of_memory ? tcsi_error_memory() : error;
}

void tcsi_index_free(struct frame_index *index)
{
	free(index->windows.items);
}
