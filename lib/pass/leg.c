// SPDX-License-Identifier: BSD-3-Clause
#include "pass/leg.h"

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
static bool has_enough(const struct emitter *emitter, const struct turn_orders *orders)
{
	size_t count = emitter->events.count;

	return count >= orders->events &&
	       (orders->by_fragment || count >= 2 * orders->events ||
		emitter->events.items[count - 1].type == TCS_EVENT_TIMESTAMP);
}

static bool is_at_limit(const struct source_decoder *track, const struct turn_orders *orders)
{
	return orders->limit && !place_is_before(track_place(track), *orders->limit);
}

bool tcsi_leg_run(struct leg *leg, const struct turn_orders *orders, struct batch *batch)
{
	struct source_decoder *track = leg->track;
	struct emitter *emitter = &track->emitter;
	size_t window = track->run.stream->window;

	while (!leg->error && !track->ended && !is_at_limit(track, orders)) {
		size_t ready = emitter_ready(emitter);

		if (!emitter->held &&
		    (has_enough(emitter, orders) || track->run.stream->window > window + 1 ||
		     (orders->by_fragment && ready && !track->running)))
			break;
		leg->error = tcsi_source_decoder_step(track);
		if (leg->error) {
			emitter->events.count = ready;
			emitter->held = 0;
		}
	}
	if (!emitter->held) {
		struct event_list empty = batch->events;

		batch->events = emitter->events;
		batch->fragment = track->run.stream->fragment;
		emitter->events = empty;
	}
	ask_joiner(leg->kit, orders->joiner);
	return is_at_limit(track, orders);
}
