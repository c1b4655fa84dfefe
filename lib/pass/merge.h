/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_MERGE_H
#define TCS_PASS_MERGE_H

#include "pass/segment.h"
#include "trace/source_list.h"

/* A source that has not ended. */
struct lane {
	struct source_reader *reader;
	struct source_reader *reference; /* when verifying */
	struct segment segment;
};

/*
 * Takes the sources of one buffer or one recording at a time, and gives their events in the
 * order of their timestamps, or without those in the order of their bytes. For counts there are no
 * events, and the first call decodes everything.
 */
struct merge {
	const struct source_list *source_list;
	struct decode_setup setup; /* without diagnostics, they are dropped */

	/* These may be set before the first events. */
	bool verify;
	bool needs_time; /* even a lone source's batches are to end at its timestamps */
	bool takes_paths; /* there are events for paths wherever that changes no order */
	bool joins_batches; /* with those, it may read further ahead to make batches long */
	unsigned threads;
	struct division *division; /* for more than one thread */
	struct previewer previewer;
	bool is_live; /* of a stream: all its sources go together, even those that come later */
	bool keeps_decoders; /* for the next time that it is rewound */

	/* These are for a stream. */
	bool is_open; /* more may come */
	bool hurry; /* no source is waited for */
	bool starved; /* that is why the last call gave no events */
	bool has_time, out_of_order;
	uint64_t latest_ticks;

	struct scheduler *scheduler;
	ARRAY(struct source_decoder *) kept; /* by source */
	uint64_t ticks; /* the time of the latest batch; 0 if unknown */
	const void *preview; /* likewise; NULL if it has none */
	/* A segment has ended only for its length, so single ranges may get another order or time.
	 */
	bool cut_by_length;

	/* Of the sources that are being merged, which end before `next_source`. */
	size_t next_source, source_count;
	size_t event_sources; /* those that can give events */
	ARRAY(struct source_reader) readers; /* two for each source */
	ARRAY(struct lane) lanes;
	bool by_time;
	bool side_by_side; /* so many share their windows that the caller's thread decodes them all
			    */
};

void tcsi_merge_init(struct merge *merge, const struct source_list *source_list,
		     const struct decode_setup *setup);
void tcsi_merge_clear(struct merge *merge);

/* Ends it early: stops its threads, and adds what its sources have found so far. */
struct tcs_error *tcsi_merge_stop(struct merge *merge);

/* For a merge that is stopped: makes room for the sources that end before `next_source`. */
struct tcs_error *tcsi_merge_make_readers(struct merge *merge, size_t source_count);

/* Adds a lane at the start of one of those. */
struct tcs_error *tcsi_merge_open_lane(struct merge *merge, size_t index);

/* Of the sources that are being merged, so far. */
void tcsi_merge_health(const struct merge *merge, struct tcs_health *health);

/* Events of one source, which stay valid until the next call; none at the end. */
struct tcs_error *tcsi_merge_next(struct merge *merge, const struct tcs_event **events,
				  size_t *count);

#endif
