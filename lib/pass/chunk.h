/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_CHUNK_H
#define TCS_PASS_CHUNK_H

/* A piece of one source from a checkpoint on, which any thread can decode, a turn at a time. */

#include <stdlib.h>

#include "flow/source_decoder.h"
#include "pass/preview.h"

/* Events of one fragment, or of several where the order of fragments does not matter. */
struct event_batch {
	struct event_batch *next;
	struct event_list events;
	const struct fragment *fragment;
	void *preview; /* without `has_preview`, only a spare */
	bool has_preview;
	struct source_position start; /* if its decoder keeps positions */
};

static inline void event_batch_clear(struct event_batch *batch, const struct previewer *previewer)
{
	free(batch->events.items);
	if (batch->preview)
		previewer->free(batch->preview);
}

/*
 * What decoding needs that no two threads can share. Its caches stay warm from chunk to chunk. For
 * events, each thread has one. For counts, each chunk has one, since it holds the chunk's counts
 * until the chunk ends.
 */
struct worker {
	struct worker *next;
	struct contexts contexts;
	struct path_cache paths;
	struct counters counters;
};

struct chunk {
	/* For the thread whose turn it is. The first two are NULL before its first and after its
	 * last. */
	struct worker *worker; /* only for counts */
	struct source_decoder *decoder;
	struct checkpoint start; /* unless it is its source's first */
	struct diagnostics diagnostics;
	struct table count_table;
	struct tcs_error *error;

	/* Under the scheduler's lock. */
	struct chunk *next; /* in its source */
	struct event_batch *first, *last;
	size_t queued; /* events */
	size_t window; /* where the search for its start begins */
	size_t reached; /* the next window that it will load */
	bool busy, started, ended;
	bool waiting; /* it has come to the window where the next one's start is being sought */
	bool discarded; /* while it was busy */
};

/* NULL when memory runs out. */
struct worker *tcsi_worker_new(struct contexts *owner, struct gate *gate);
/* Frees all but its paths. */
void tcsi_worker_stop(struct worker *worker);
void tcsi_worker_free(struct worker *worker);

/*
 * Gives a chunk its decoder, at its start. False if it has no start; a source's
 * `first` one then has an error.
 */
bool tcsi_chunk_start(struct chunk *chunk, struct worker *worker, const struct source *source,
		      struct decode_setup setup, bool first);

struct turn {
	size_t events; /* about how many to make */
	const struct trace_place *limit; /* NULL for none */
	bool by_fragment;
};

/* Fills an empty batch, though perhaps with nothing. Returns whether it stopped at the limit. */
bool tcsi_chunk_run(struct chunk *chunk, struct worker *worker, const struct turn *turn,
		    struct event_batch *batch);

/* Leaves it only its results, and returns any worker of its own. */
struct worker *tcsi_chunk_end(struct chunk *chunk);

#endif
