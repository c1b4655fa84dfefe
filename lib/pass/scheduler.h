/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SCHEDULER_H
#define TCS_PASS_SCHEDULER_H

/*
 * Decodes sources ahead of their reader, into events or counts, on several threads.
 *
 * A source is a list of chunks. A later chunk starts at a checkpoint that it has found for itself,
 * and the one before it goes on to that place. Only if both have the same checkpoint there does the
 * later take over; otherwise it is discarded. So a cut can cost time, but never exactness.
 *
 * All functions here are for the reader's thread, which decodes too if the others cannot keep up.
 */

#include "pass/chunk.h"

struct scheduler;
struct scheduled_source;

/* How the work of a pass was divided. */
struct division {
	size_t joined; /* times that one chunk took over from another */
	size_t redone; /* times that it could not, so that the earlier went on */
	size_t threads; /* that were started, besides the reader's */
	bool eager; /* for tests: cut wherever possible, even if that gains nothing */
};

/* `threads` includes the reader's; the others start as they are needed. NULL when memory runs out.
 */
struct scheduler *tcsi_scheduler_new(unsigned threads, struct contexts *contexts,
				     struct division *division, struct previewer previewer);

/* Stops the threads, and frees the scheduled sources. The paths in their events last until it is
 * freed. */
void tcsi_scheduler_stop(struct scheduler *scheduler);
void tcsi_scheduler_free(struct scheduler *scheduler);

/*
 * The setup's diagnostics and its counters' table get the results of each chunk, in order, as the
 * reader passes it. With `by_fragment`, no batch has events of two; with `by_time`, the reader will
 * cut them at timestamps. NULL when memory runs out.
 */
struct scheduled_source *tcsi_scheduler_add(struct scheduler *scheduler,
					    const struct source *source,
					    const struct decode_setup *setup, bool by_fragment,
					    bool by_time);

/* Gives the next events in exchange for the batch's own. There are none at the end. */
struct tcs_error *tcsi_scheduler_take(struct scheduled_source *source, struct event_batch *batch);

#endif
