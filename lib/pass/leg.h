/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_LEG_H
#define TCS_PASS_LEG_H

#include "pass/seam.h"

/* Events of one fragment, or of several where the order of fragments is not asked. */
struct batch {
	struct batch *next;
	struct event_list events;
	const struct fragment *fragment;
};

/* What a track needs that no two threads can share. It stays warm from one leg to the next. */
struct kit {
	struct kit *next;
	struct contexts contexts;
	struct table block_cache;
	struct counters counters;
	unsigned turns; /* since the joiner was last asked */
};

/* A piece of a source that is being decoded into events, a turn at a time, by any thread. */
struct leg {
	/* For the thread whose turn it is. */
	struct kit *kit;
	struct source_decoder *track;
	struct diagnostics diagnostics;
	struct tcs_error *error;
	struct seam seam;

	/* Under the crew's lock. */
	struct leg *next;
	struct batch *first, *last;
	size_t queued; /* events */
	size_t window; /* where it began */
	size_t reached; /* the next window that it will load */
	bool busy;
	bool cold; /* it is on the way to its seam */
	bool parked; /* it has come as far as it was told to */
	bool dropped; /* while it was busy */
};

/* NULL when memory runs out. */
struct kit *tcsi_kit_new(struct contexts *owner, struct gate *gate);
void tcsi_kit_free(struct kit *kit);

struct turn_orders {
	size_t events; /* about how many to make */
	const struct trace_place *limit; /* NULL for none */
	bool by_fragment;
	const struct joiner *joiner; /* may be NULL */
};

/* Fills an empty batch, though perhaps with nothing. Returns whether it stopped at the limit. */
bool tcsi_leg_run(struct leg *leg, const struct turn_orders *orders, struct batch *batch);

#endif
