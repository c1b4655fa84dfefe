// SPDX-License-Identifier: BSD-3-Clause
#include "pass/segment.h"

#include "image/instructions/isa.h"

static bool stops_tracing(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_GAP && event->gap.reason != TCS_GAP_MISSING_CODE &&
	       event->gap.reason != TCS_GAP_NO_PATH;
}

/*
 * Whether a segment that lacks its timestamp ends after this event. Where paths end depends on what
 * has been seen before, but each indirect branch ends one.
 */
static bool fills_segment(struct segment *segment, const struct tcs_event *event)
{
	const struct path *path = event->type == EVENT_PATH ? event_path(event) : NULL;

	segment->ranges += path ? event_path_ranges(event) : 1;
	if (segment->ranges < LONGEST_SEGMENT)
		return false;
	if (path)
		return path->next >= AFTER_INDIRECT || segment->events >= 2 * LONGEST_SEGMENT;
	return event->type != TCS_EVENT_RANGE || segment->events >= 2 * LONGEST_SEGMENT ||
	       (branch_is_indirect(event->range.branch) && event->range.flags & TCS_RANGE_TAKEN);
}

/*
 * A timestamp follows the code that it times. But what runs between the last one and a stop in
 * tracing is nearer to that than to the next, which may come much later.
 */
static bool extend_segment(struct segment *segment, const struct tcs_event *event)
{
	if (event->type == TCS_EVENT_GAP && segment->timed && stops_tracing(event)) {
		segment->timed = false;
		if (segment->events)
			return false;
	}
	segment->events++;
	if (!tells_time(event))
		return !fills_segment(segment, event);
	segment->ticks = event->timestamp.ticks;
	segment->timed = true;
	return false;
}

struct tcs_error *tcsi_segment_find(struct segment *found, struct source_reader *reader,
				    size_t skipped)
{
	struct segment segment = *found;
	const struct tcs_event *events = NULL;
	struct tcs_error *error = NULL;
	size_t count = 0;
	bool grows = true;

	while (grows) {
		error = source_reader_peek(reader, skipped + segment.events + 1, &events, &count);
		if (error || skipped + segment.events >= count)
			break;
		events += skipped;
		count -= skipped;
		while (grows && segment.events < count) {
			size_t first = segment.events,
			       end = MIN(count - 1,
					 first + LONGEST_SEGMENT - 1 -
						 MIN(segment.ranges, LONGEST_SEGMENT - 1));

			if (source_reader_ends_in_ranges(reader, count - first))
				segment.events = end;
			while (segment.events < end &&
			       events[segment.events].type == TCS_EVENT_RANGE)
				segment.events++;
			segment.ranges += segment.events - first;
			while (segment.events < count - 1 &&
			       events[segment.events].type == EVENT_PATH &&
			       segment.ranges + UINT8_MAX < LONGEST_SEGMENT)
				segment.ranges += event_path_ranges(&events[segment.events++]);
			grows = extend_segment(&segment, &events[segment.events]);
		}
	}
	segment.open = grows && source_reader_is_starved(reader);
	*found = segment;
	return error;
}
