/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SEGMENT_H
#define TCS_PASS_SEGMENT_H

#include "pass/source_reader.h"

/* In time order: the next events of a source that belong together. */
struct segment {
	size_t events, ranges;
	uint64_t ticks;
	bool open; /* its end has not come yet */
	bool timed; /* there has been a timestamp since tracing last stopped */
};

/* Some hardware gives only zeros. */
static inline bool tells_time(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_TIMESTAMP && event->timestamp.ticks;
}

/* Extends the segment, which begins after so many of the reader's events, as far as it goes. */
struct tcs_error *tcsi_segment_find(struct segment *found, struct source_reader *reader,
				    size_t skipped);

#endif
