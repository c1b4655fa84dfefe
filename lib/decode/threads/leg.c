// SPDX-License-Identifier: BSD-3-Clause
#include "decode/threads/leg.h"

#include <stdlib.h>

/* Asking the joiner stops the caller's thread, so it waits for this many jumps or turns. */
#define JUMPS_TO_ASK 512
#define TURNS_TO_ASK 16

struct kit *tcsi_kit_new(struct contexts *owner, struct gate *gate)
{
	struct kit *kit = calloc(1, sizeof(*kit));

	if (!kit)
		return NULL;
	tcsi_contexts_borrow(&kit->contexts, owner, gate);
	kit->block_cache = BLOCK_CACHE_EMPTY;
	tcsi_counters_init(&kit->counters, &kit->block_cache, NULL);
	return kit;
}

void tcsi_kit_free(struct kit *kit)
{
	tcsi_counters_clear(&kit->counters);
	tcsi_block_cache_clear(&kit->block_cache);
	tcsi_contexts_clear(&kit->contexts);
	free(kit);
}

static void ask_joiner(struct kit *kit, const struct joiner *joiner)
{
	size_t jumps = kit->counters.jumps.count;

	if (!jumps || (jumps < JUMPS_TO_ASK && ++kit->turns < TURNS_TO_ASK) ||
	    !tcsi_gate_enter(kit->contexts.gate))
		return;
	tcsi_counters_join(&kit->counters, joiner);
	tcsi_gate_leave(kit->contexts.gate);
	kit->turns = 0;
}

/* The merge needs all events up to a timestamp side by side, so ending at one saves it a copy. */
static bool has_enough(const struct sink *sink, const struct turn_orders *orders)
{
	size_t count = sink->events.count;

	return count >= orders->events &&
	       (orders->by_fragment || count >= 2 * orders->events ||
		sink->events.items[count - 1].type == TCS_EVENT_TIMESTAMP);
}

static bool is_at_limit(const struct track *track, const struct turn_orders *orders)
{
	return orders->limit && !place_is_before(track_place(track), *orders->limit);
}

bool tcsi_leg_run(struct leg *leg, const struct turn_orders *orders, struct batch *batch)
{
	struct track *track = leg->track;
	struct sink *sink = &track->sink;
	size_t window = track->run.stream->window;

	while (!leg->error && !track->ended && !is_at_limit(track, orders)) {
		size_t ready = sink_ready(sink);

		if (!sink->held &&
		    (has_enough(sink, orders) || track->run.stream->window > window + 1 ||
		     (orders->by_fragment && ready && !track->running)))
			break;
		leg->error = tcsi_track_step(track);
		if (leg->error) {
			sink->events.count = ready;
			sink->held = 0;
		}
	}
	if (!sink->held) {
		struct event_list empty = batch->events;

		batch->events = sink->events;
		batch->fragment = track->run.stream->fragment;
		sink->events = empty;
	}
	ask_joiner(leg->kit, orders->joiner);
	return is_at_limit(track, orders);
}
