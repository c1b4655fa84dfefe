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
	bool starved; /* it may be cut, until its front is next full */
};

struct scheduler {
	struct contexts *contexts;
	struct division *division;
	struct previewer previewer;
	struct gate gate;
	pthread_mutex_t lock; /* for all below, and for the sources */
	pthread_cond_t work, progress;
	unsigned thread_count; /* at most, with the reader's */
	struct threads threads;
	struct scheduled_source *sources, *ended_sources;
	struct worker *workers; /* for counts, the idle ones; for events, all */
	struct worker *readers_worker;
	struct event_batch *batches; /* that are not in use */
	size_t later_chunks; /* than their sources' fronts */
	size_t idle_threads;
	struct shortage {
		size_t waiting; /* rises as the reader waits, and falls as it reads */
		size_t unpreviewed; /* events read without a preview, less those with one */
		size_t batches; /* that it has read */
	} shortage; /* since threads were last started */
	bool stopping;
};

static inline bool source_is_counted(const struct scheduled_source *source)
{
	return source->setup.mode == EMIT_COUNTS;
}

/* An only thread is never spare: if it is idle while the reader waits, it has yet to wake up. */
static inline bool has_spare_thread(const struct scheduler *scheduler)
{
	return scheduler->threads.count > 1 && scheduler->idle_threads;
}

/* How many events the front may hold, and about how many a thread makes in one turn. */
size_t tcsi_front_room(const struct scheduled_source *source);
size_t tcsi_turn_length(const struct scheduled_source *source);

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

/* These keep the shortage: at each wait for the end of a turn, and for each batch that is read. */
void tcsi_note_waiting(struct scheduler *scheduler);
void tcsi_note_reading(const struct scheduled_source *source, const struct event_batch *batch);

/* Whether a reader that has no events should wait for them rather than decode. */
bool tcsi_is_worth_waiting(const struct scheduled_source *source);

/* How many threads besides the reader's the source needs by now. */
size_t tcsi_threads_needed(const struct scheduled_source *source);

#endif
