// SPDX-License-Identifier: BSD-3-Clause
/*
 * A circular buffer has one seam, where its newest byte lies before its oldest. Everywhere else the
 * trace follows on, from the end of the file to its start too. The seam's exact place shows only if
 * it is the start of the file, or if a flush left padding there.
 */
#include "settle/order.h"

#include <stdlib.h>

#include "code/walk.h"
#include "flow/scratch.h"
#include "image/instructions/isa.h"

/* Without a flush, a break that shows so soon after the start of the file is put down to that. */
#define JOIN_REACH 64
/* Enough of each end to hold a sync, and the next address. */
#define JOIN_SAMPLE UINT64_C(65536)
#define BATCH 256

typedef ARRAY(uint64_t) offset_list;

/* Somewhere in these bytes of the file, which may wrap, the trace does not follow on. */
struct trace_break {
	uint64_t start;
	uint64_t length;
};

typedef ARRAY(struct trace_break) break_list;

struct search {
	struct trace *trace;
	struct frame_index *index;
	uint64_t size;
	break_list breaks;
	/* Where missing code begins. A trace that ends at an exception's vector seems to go on
	 * there. */
	break_list strays;
};

/* One source's trace, as far as it has been followed. */
struct follower {
	uint64_t next; /* the address that must come next; 0 if only the trace can tell */
	uint64_t ticks;
	uint64_t confirmed; /* the offset at which an address last came just when it was due */
	uint64_t previous; /* the offset of the event before */
	uint64_t waiting; /* the offset of a branch that needs one; or 0 */
	bool return_stack;
};

static bool breaks_off(struct follower *follower, const struct tcs_event *event)
{
	struct follower before = *follower;

	switch (event->type) {
	case TCS_EVENT_RANGE:
		follower->confirmed = MAX(follower->confirmed, follower->waiting);
		follower->waiting = branch_is_indirect(event->range.branch) &&
						    (event->range.flags & TCS_RANGE_TAKEN) &&
						    !follower->return_stack
					    ? event->offset
					    : 0;
		follower->next = event->range.flags & TCS_RANGE_SUSPECT
					 ? 0
					 : tcsi_range_leads_to(context_of(event->context)->space,
							       &event->range);
		/* A kernel has suspect ranges wherever a patch stays open. */
		return (before.next && event->range.start != before.next) ||
		       (!follower->next && (event->range.flags & TCS_RANGE_SUSPECT) &&
			!context_of(event->context)->space->patching);
	case TCS_EVENT_TIMESTAMP:
		follower->ticks = event->timestamp.ticks;
		return follower->ticks < before.ticks;
	case TCS_EVENT_GAP:
		follower->next = follower->waiting = 0;
		return event->gap.reason == TCS_GAP_CORRUPT;
	case TCS_EVENT_EXCEPTION:
		follower->next = 0;
		return false;
	default:
		return false;
	}
}

static bool add_break(const struct search *search, break_list *breaks, uint64_t from, uint64_t to)
{
	return ARRAY_PUSH(breaks, (struct trace_break){ (from + search->index->layout.rotation) %
								search->size,
							to - from + FRAME_SIZE });
}

static bool take_event(struct search *search, struct follower *follower,
		       const struct tcs_event *event)
{
	uint64_t previous = follower->previous, since;

	follower->previous = event->offset;
	follower->confirmed = follower->confirmed ? follower->confirmed : event->offset;
	if (event->type == TCS_EVENT_GAP && event->gap.reason == TCS_GAP_MISSING_CODE &&
	    !add_break(search, &search->strays, previous, event->offset))
		return false;
	if (!breaks_off(follower, event))
		return true;
	since = follower->confirmed;
	follower->confirmed = event->offset;
	return add_break(search, &search->breaks, since, event->offset);
}

static struct tcs_error *follow(struct search *search, const struct source *source)
{
	struct trace *trace = search->trace;
	struct follower follower = { 0 };
	struct scratch scratch;

	tcsi_scratch_open(&scratch, source, trace->opencsd_only, &trace->contexts, &trace->paths);
	while (tcsi_scratch_next(&scratch, BATCH)) {
		follower.return_stack = scratch.decoder->emitter.state.return_stack;
		for (size_t i = 0; !scratch.error && i < scratch.count; i++)
			if (!take_event(search, &follower, &scratch.events[i]))
				scratch.error = tcsi_error_memory();
	}
	return tcsi_scratch_close(&scratch);
}

/* Adds the breaks in `size` bytes of the buffer, from `rotation` on and round its end. */
static struct tcs_error *find_breaks(struct search *search, uint64_t rotation, uint64_t size)
{
	const struct source_list *source_list = &search->trace->source_list;
	struct frame_index *index = search->index, as_it_lies = *index;
	struct trace_layout layout = index->layout;
	struct tcs_error *error;

	layout.rotation = rotation;
	layout.size = size;
	layout.fill = UINT64_MAX;
	/* The sources point to this index, and the contexts to them. */
	*index = (struct frame_index){ 0 };
	error = tcsi_index_build(index, as_it_lies.buffer, &layout);
	for (size_t i = 0; !error && i < source_list->sources.count; i++)
		if (source_list->sources.items[i]->index == index)
			error = follow(search, source_list->sources.items[i]);
	tcsi_index_free(index);
	*index = as_it_lies;
	return error;
}

static bool holds(const struct search *search, const struct trace_break *at, uint64_t offset)
{
	return (offset + search->size - at->start) % search->size < at->length;
}

/* The offsets at which trace goes on after frames that ended in padding. */
static struct tcs_error *find_flushes(const struct frame_index *index, offset_list *flushes)
{
	const struct blob *blob = index->buffer->blob;
	uint8_t bytes[WINDOW_SIZE], id = TRACE_ID_LAST;
	struct frame_byte unpacked[FRAME_DATA];
	bool padding = false;

	for (uint64_t offset = index->layout.frame_offset; offset + FRAME_SIZE <= blob->size;
	     offset += sizeof(bytes)) {
		size_t size = (size_t)MIN(blob->size - offset, sizeof(bytes));
		struct tcs_error *error = tcsi_blob_read(blob, offset, bytes, size);

		if (error)
			return error;
		for (size_t at = 0; at + FRAME_SIZE <= size; at += FRAME_SIZE) {
			if (frame_is_zero(bytes + at))
				continue;
			if (padding && !ARRAY_PUSH(flushes, offset + at))
				return tcsi_error_memory();
			tcsi_frame_unpack(bytes + at, &id, unpacked);
			padding = id == TRACE_ID_NONE && frame_has_id(bytes + at);
		}
	}
	return NULL;
}

/* The one flush in a break; 0 if there are several or none. */
static uint64_t flush_in(const struct search *search, const struct trace_break *at,
			 const offset_list *flushes)
{
	uint64_t found = 0;
	size_t count = 0;

	for (size_t i = 0; i < flushes->count; i++) {
		if (holds(search, at, flushes->items[i])) {
			found = flushes->items[i];
			count++;
		}
	}
	return count == 1 ? found : 0;
}

static bool breaks_at_start(const struct search *search, const break_list *breaks, bool flushed)
{
	for (size_t i = 0; i < breaks->count; i++) {
		const struct trace_break *at = &breaks->items[i];

		if (holds(search, at, 0) &&
		    (flushed || !holds(search, at, JOIN_REACH + FRAME_SIZE)))
			return true;
	}
	return false;
}

/* The one flush that all the breaks point to; or 0. */
static uint64_t find_seam(const struct search *search, const break_list *breaks,
			  const offset_list *flushes)
{
	uint64_t seam = 0;

	for (size_t i = 0; i < breaks->count; i++) {
		uint64_t flush = flush_in(search, &breaks->items[i], flushes);

		if (flush && seam && flush != seam)
			return 0;
		if (!flush && breaks == &search->strays)
			return 0;
		seam = MAX(seam, flush);
	}
	return seam;
}

static struct tcs_error *judge(struct search *search, const offset_list *flushes, uint64_t *seam)
{
	struct frame_index *index = search->index;
	bool flushed = index->framing == TCS_FRAMING_FRAMES && !ends_unflushed(index);
	uint64_t half = search->size / 2, sample = MIN(half, JOIN_SAMPLE);
	struct tcs_error *error = flushed && !flushes->count
					  ? NULL
					  : find_breaks(search, search->size - sample, 2 * sample);

	if ((flushed && !flushes->count) || breaks_at_start(search, &search->breaks, flushed) ||
	    breaks_at_start(search, &search->strays, flushed)) {
		index->order = ORDER_KNOWN;
		return error;
	}
	/* What comes before the first sync is not decoded, so it takes two rounds to see it all. */
	if (!error)
		error = find_breaks(search, 0, search->size);
	if (!error && sample < half)
		error = find_breaks(search, half, search->size);
	*seam = find_seam(search, search->breaks.count ? &search->breaks : &search->strays,
			  flushes);
	if (!search->breaks.count && !*seam && flushes->count == 1 && !flushed)
		*seam = flushes->items[0];
	if (search->breaks.count)
		index->order = ORDER_BROKEN;
	return error;
}

static struct tcs_error *infer(struct trace *trace, struct frame_index *index, uint64_t *seam)
{
	struct search search = { .trace = trace,
				 .index = index,
				 .size = index->buffer->blob->size };
	offset_list flushes = { 0 };
	struct tcs_error *error =
		index->framing == TCS_FRAMING_FRAMES ? find_flushes(index, &flushes) : NULL;

	if (!error)
		error = judge(&search, &flushes, seam);
	free(flushes.items);
	free(search.breaks.items);
	free(search.strays.items);
	return error;
}

struct tcs_error *tcsi_order_infer(struct trace *trace, struct table *seams)
{
	for (size_t i = 0; i < trace->source_list.indexes.count; i++) {
		struct frame_index *index = trace->source_list.indexes.items[i];
		uint64_t offset = 0;
		struct tcs_error *error =
			index->order == ORDER_UNKNOWN ? infer(trace, index, &offset) : NULL;
		struct ring_seam *seam =
			offset && !error ? tcsi_table_get(seams, &index->buffer) : NULL;

		if (error || (offset && !seam))
			return error ? error : tcsi_error_memory();
		if (seam)
			seam->offset = offset;
	}
	return NULL;
}
