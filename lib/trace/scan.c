// SPDX-License-Identifier: BSD-3-Clause
#include "trace/scan.h"

#include "trace/slips.h"
#include "trace/tally.h"

#define FSYNC_SIZE 4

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
	struct tally tally = { .bytes = scan->index->bytes,
			       .known = scan->index->bytes,
			       .id = scan->id };

	at = tcsi_tally_frames(&tally, bytes, at, end);
	scan->id = tally.id;
	for (size_t i = 0; i < COUNT_OF(tally.ids); i++)
		scan->window.ids[i] |= tally.ids[i];
	return at;
}

static bool is_in_ordinary_frames(const struct scan *scan)
{
	return scan->knows_id && scan->index->first_id && !scan->zeros;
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
		if (is_in_ordinary_frames(scan))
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

/* A burst that is cut off at the end of the bytes is left for the next window, if that will have
 * more. */
static size_t scan_bursts(struct scan *scan, const uint8_t *bytes, uint64_t offset, size_t size)
{
	bool may_grow = scan->index->buffer->growing && size < scan->window_size;
	size_t at = 0;

	while (!scan->stopped) {
		struct burst burst = tcsi_next_burst(bytes + at, size - at,
						     may_grow || (at && offset + size < scan->end));
		size_t used = burst.slipped
				      ? burst.size
				      : scan_frames(scan, bytes + at, offset + at, burst.size);

		if (!used)
			break;
		if (burst.slipped) {
			scan->index->slips += scan->index->first_id != 0;
			split(scan, offset + at, offset + at + used,
			      scan->index->first_id ? BOUNDARY_LOSS : BOUNDARY_RESTART);
			count_unplaced(scan, used);
		}
		at += used;
	}
	return at;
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

void tcsi_scan_begin(struct scan *scan, const struct fragment *fragment)
{
	struct frame_index *index = scan->index;
	uint64_t size =
		MIN(fragment->size, index->layout.size - MIN(index->layout.size, fragment->offset));
	uint64_t lead = MIN(size, index->layout.frame_offset);
	bool loss = fragment->after_loss || index->cut_id >= 0 || scan->zeroed_end;

	scan->fragment = fragment;
	scan->offset = scan->end = fragment->offset + lead;
	scan->in_step = false;
	split(scan, 0, scan->offset, loss ? BOUNDARY_LOSS : BOUNDARY_RESTART);
	index->scanned += lead;
	index->before_frames += lead;
	index->ends_in_loss = fragment->after_loss && !size;
}

struct tcs_error *tcsi_scan_up_to(struct scan *scan, uint64_t end)
{
	struct frame_index *index = scan->index;
	uint8_t bytes[WINDOW_SIZE];

	end = MAX(scan->end, MIN(end, index->layout.size));
	index->scanned += end - scan->end;
	scan->end = end;
	while (scan->offset < end && !scan->stopped) {
		size_t size = (size_t)MIN(end - scan->offset, scan->window_size), used = size;

		if (index->framing == TCS_FRAMING_NONE) {
			count(scan, TRACE_ID_NONE, size);
		} else {
			struct tcs_error *error = tcsi_layout_read(
				&index->layout, index->buffer->blob, scan->offset, bytes, size);

			if (error)
				return error;
			if (index->framing != TCS_FRAMING_FRAMES)
				used = scan_port(scan, bytes, scan->offset, size);
			else
				used = (index->layout.may_slip ? scan_bursts : scan_frames)(
					scan, bytes, scan->offset, size);
		}
		if (!used)
			break;
		scan->offset += used;
		split(scan, scan->offset, scan->offset, BOUNDARY_NONE);
	}
	return scan->out_of_memory ? tcsi_error_memory() : NULL;
}

static bool knows_ids_of(const struct scan *scan, const struct surveyed_run *run)
{
	for (unsigned id = 0; id <= TRACE_ID_LAST; id++)
		if ((run->named[id / 64] >> id % 64 & 1) && !scan->index->bytes[id])
			return false;
	return true;
}

struct tcs_error *tcsi_scan_take_run(struct scan *scan, const struct surveyed_run *run)
{
	const uint64_t before_bit = UINT64_C(1) << TRACE_ID_BEFORE % 64;
	size_t size = run_window_size(scan->index);
	bool aligned = (run->offset - scan->offset) % size == 0;
	struct tcs_error *error = aligned ? tcsi_scan_up_to(scan, run->offset) : NULL;
	uint8_t before = scan->id;

	if (error || scan->offset != run->offset || scan->stopped || !run->window_count ||
	    !is_in_ordinary_frames(scan) || !knows_ids_of(scan, run))
		return error;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		scan->index->bytes[id == TRACE_ID_BEFORE ? before : id] += run->bytes[id];
	for (unsigned i = 0; i < run->window_count; i++) {
		const struct surveyed_window *window = &run->windows[i];

		scan->window.ids[0] = window->ids[0];
		scan->window.ids[1] = window->ids[1] & ~before_bit;
		if (window->ids[1] & before_bit)
			scan->window.ids[before / 64] |= UINT64_C(1) << before % 64;
		scan->id = window->last_id == TRACE_ID_BEFORE ? before : window->last_id;
		scan->index->scanned += size;
		scan->end = scan->offset += size;
		split(scan, scan->offset, scan->offset, BOUNDARY_NONE);
	}
	return NULL;
}

void tcsi_scan_end(struct scan *scan)
{
	struct frame_index *index = scan->index;

	scan->zeroed_end = index->buffer->recording && zeros_are_loss(scan);
	scan->zeros = 0;
	index->last_id = scan->id;
	index->end = scan->stopped ? scan->offset : scan->end;
	index->cut_id = scan->offset == index->end ? -1 : scan->id ? scan->id : scan->unfinished_id;
	index->lost += index->end - scan->offset;
	index->scanned -= scan->end - index->end;
	index->ends_in_loss |= scan->zeroed_end;
	/* Damage that no good frame follows. */
	index->ends_in_loss |= (index->layout.checks_ids || index->damaged) && scan->after_loss &&
			       !scan->knows_id && index->lost;
}
