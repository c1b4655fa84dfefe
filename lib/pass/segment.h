/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SEGMENT_H
#define TCS_PASS_SEGMENT_H

#include "pass/source_reader.h"

/* About the most ranges to hold while waiting for the timestamp that follows them. */
#define LONGEST_SEGMENT 262144

/* In time order: the next events of a source that belong together. */
struct segment {
	size_t events, ranges;
	uint64_t ticks;
	bool open; /* its end has not come yet */
	bool timed; /* there has been a timestamp since tracing last stopped */
};

/* Whether it found no indirect branch to end at. Then paths and single ranges end it differently.
 */
static inline bool segment_is_cut_by_length(const struct segment *segment)
{
	return segment->ranges >= 2 * (size_t)LONGEST_SEGMENT;
}

/* Some hardware gives only zeros. */
static inline bool tells_time(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_TIMESTAMP && event->timestamp.ticks;
}

/* Extends the segment, which begins after so many of the reader's events, as far as it goes. */
struct tcs_error *tcsi_segment_find(struct segment *found, struct source_reader *reader,
				    size_t skipped);

#endif
