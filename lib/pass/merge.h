/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_MERGE_H
#define TCS_PASS_MERGE_H

#include "pass/feed.h"
#include "trace/source_list.h"

struct lane {
	struct feed *feed;
	struct feed *reference; /* when verifying */

	/* In time order: how many of the next events belong together, and their time. */
	size_t segment;
	uint64_t ticks;
	bool timed; /* there has been a timestamp since tracing last stopped */
};

/*
 * Takes the sources of one buffer or one recording at a time, and gives their events in the
 * order of their timestamps, or without those in the order of their bytes.
 */
struct merge {
	const struct source_list *source_list;
	struct decode_setup setup;
	bool verify;
	bool by_time;
	bool needs_time; /* set it to have even a lone source's batches end at its timestamps */
	const struct joiner *joiner; /* set it to have ranges joined where that changes no order */
	unsigned threads; /* set it, and `division`, to have more than one */
	struct division *division;
	uint64_t ticks; /* the time of the latest batch; 0 if unknown */

	/* Of the sources that are being merged, which end before `next_source`. */
	size_t next_source;
	ARRAY(struct lane) lanes; /* that have not ended */
	struct feed *feeds; /* two for each source */
	size_t source_count;
	bool joins;
	struct crew *crew;
};

/* Some hardware gives only zeros. */
static inline bool tells_time(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_TIMESTAMP && event->timestamp.ticks;
}

void tcsi_merge_init(struct merge *merge, const struct source_list *source_list,
		     const struct decode_setup *setup, bool verify);
void tcsi_merge_clear(struct merge *merge);

/* Ends it early: stops its threads, and adds what its sources have found so far. */
struct tcs_error *tcsi_merge_stop(struct merge *merge);

/* Events of one source, which stay valid until the next call; none at the end. */
struct tcs_error *tcsi_merge_next(struct merge *merge, const struct tcs_event **events,
				  size_t *count);

#endif
