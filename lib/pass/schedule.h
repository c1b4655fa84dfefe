/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SCHEDULE_H
#define TCS_PASS_SCHEDULE_H

/* The scheduler's state, and its choice of what a thread does next. All here needs its lock. */

#include "pass/scheduler.h"

#define MOST_MISSES 12

struct scheduled_source {
	struct scheduled_source *next;
	struct scheduler *scheduler;
	const struct source *source;
	struct decode_setup setup;
	struct previewer previewer;
	bool by_fragment;
	struct chunk *front; /* whose results are being read; NULL at the end */
	size_t unit; /* events: sizes go by that of a window, so that tests can have them small */
	uint64_t events, windows; /* decoded so far */
	size_t next_cut; /* no chunk of events begins before this window */
	unsigned misses; /* chunks in a row that were discarded */
	bool starved; /* the reader has waited since the front was last full */
};

struct scheduler {
	unsigned thread_count; /* at most, with the reader's */
	struct contexts *contexts;
	struct division *division;
	struct previewer previewer;
	struct threads threads;
	struct gate gate;
	pthread_mutex_t lock; /* for all below, and for the sources */
	pthread_cond_t work, progress;
	struct scheduled_source *sources, *ended_sources;
	struct worker *workers; /* for counts, the idle ones; for events, all */
	struct worker *readers_worker;
	struct event_batch *batches; /* that are not in use */
	size_t later_chunks; /* than their sources' fronts */
	size_t source_count; /* that have not ended */
	struct shortage {
		unsigned waits; /* batches that the reader waited for, less those it found ready */
		size_t unpreviewed; /* events */
	} shortage; /* since threads were last started */
	bool stopping;
};

static inline bool source_is_counted(const struct scheduled_source *source)
{
	return source->setup.mode == EMIT_COUNTS;
}

/* How many events the front may hold. */
size_t tcsi_front_room(const struct scheduled_source *source);

static inline bool chunk_is_full(const struct scheduled_source *source, const struct chunk *chunk)
{
	return chunk->queued >=
	       (chunk == source->front ? tcsi_front_room(source) : 2 * source->unit);
}

/* NULL when memory runs out. */
struct chunk *tcsi_chunk_insert(struct chunk **link, size_t window);

bool tcsi_chunk_can_run(const struct scheduled_source *source, const struct chunk *chunk);

/* These two may cut a new chunk. NULL if there is nothing to do. */
struct chunk *tcsi_pick_chunk(struct scheduler *scheduler, struct scheduled_source **owner);
struct chunk *tcsi_pick_later_chunk(struct scheduled_source *source);

/* Whether the thread that decodes the chunk's next batch should also preview it. */
bool tcsi_has_time_for_preview(const struct scheduled_source *source, const struct chunk *chunk);

/* Whether each thread but the reader's has a source to decode, and so needs no cut. */
bool tcsi_all_threads_have_work(const struct scheduler *scheduler);

/* Whether a reader that has no events should wait for them rather than decode. */
bool tcsi_is_worth_waiting(const struct scheduled_source *source);

/* How many threads besides the reader's the source needs by now. */
size_t tcsi_threads_needed(const struct scheduled_source *source);

#endif
