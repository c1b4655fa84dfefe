// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/lookahead.h"

#include <stdlib.h>

static struct batch rest_of(const struct batch *batch, size_t taken)
{
	struct batch rest = *batch;

	rest.events += taken;
	rest.count -= taken;
	return rest;
}

static bool hold(struct lookahead *lookahead, struct batch batch)
{
	struct tcs_event *events = malloc(batch.count * sizeof(*events));

	if (!events)
		return false;
	batch.preview = NULL;
	batch.events = memcpy(events, batch.events, batch.count * sizeof(*events));
	if (ARRAY_PUSH(&lookahead->held, (struct held_batch){ batch, events }))
		return true;
	free(events);
	return false;
}

static void release_first(struct lookahead *lookahead)
{
	struct held_batch *held = lookahead->held.items;

	free(held[lookahead->first++].events);
	lookahead->taken = 0;
	if (2 * lookahead->first < lookahead->held.count)
		return;
	lookahead->held.count -= lookahead->first;
	memmove(held, held + lookahead->first, lookahead->held.count * sizeof(*held));
	lookahead->first = 0;
}

static void drop_slices(struct lookahead *lookahead)
{
	tcsi_time_slices_free(lookahead->slices);
	lookahead->slices = NULL;
}

static bool start_slices(struct stacks *stacks)
{
	struct lookahead *lookahead = stacks->lookahead;
	bool ok;

	drop_slices(lookahead);
	lookahead->starts_again = false;
	lookahead->slices = tcsi_time_slices_new(stacks);
	ok = lookahead->slices;
	for (size_t i = lookahead->first; ok && i < lookahead->held.count; i++) {
		struct batch rest = rest_of(&lookahead->held.items[i].batch,
					    i == lookahead->first ? lookahead->taken : 0);

		ok = tcsi_time_slices_take(lookahead->slices, &rest);
	}
	return ok;
}

/* Stops at the first switch for which more events are needed. */
static bool follow_held(struct stacks *stacks)
{
	struct lookahead *lookahead = stacks->lookahead;

	while (lookahead->held.count && !stacks->failed) {
		struct batch rest;
		size_t taken;

		if (lookahead->starts_again && !start_slices(stacks))
			return false;
		rest = rest_of(&lookahead->held.items[lookahead->first].batch, lookahead->taken);
		taken = tcsi_stacks_follow_batch(stacks, &rest);
		lookahead->taken += taken;
		if (taken == rest.count)
			release_first(lookahead);
		else if (!lookahead->starts_again)
			return true;
	}
	drop_slices(lookahead);
	return true;
}

bool tcsi_stacks_take(struct stacks *stacks, const struct batch *batch)
{
	struct lookahead *lookahead = stacks->lookahead;
	size_t taken = lookahead->held.count ? 0 : tcsi_stacks_follow_batch(stacks, batch);

	if (taken == batch->count || stacks->failed)
		return !stacks->failed;
	if (!hold(lookahead, rest_of(batch, taken)) ||
	    (lookahead->slices && !tcsi_time_slices_take(lookahead->slices, batch)))
		stacks->failed = true;
	else if (!lookahead->slices || tcsi_time_slices_have_news(lookahead->slices))
		stacks->failed = !follow_held(stacks) || stacks->failed;
	return !stacks->failed;
}

bool tcsi_stacks_flush(struct stacks *stacks)
{
	stacks->lookahead->ended = true;
	if (!follow_held(stacks))
		stacks->failed = true;
	return !stacks->failed;
}

void tcsi_stacks_keep_evidence(struct stacks *stacks)
{
	stacks->lookahead->keeps = true;
}

bool tcsi_stacks_reuse_evidence(struct stacks *stacks)
{
	stacks->lookahead->reuses = true;
	return stacks->lookahead->kept.count;
}

static bool keep_latest(struct lookahead *lookahead)
{
	if (!ARRAY_PUSH(&lookahead->kept, lookahead->latest))
		return false;
	lookahead->latest = (struct evidence){ 0 };
	return true;
}

const struct evidence *tcsi_lookahead_evidence(struct stacks *stacks,
					       const struct task_group *group)
{
	struct lookahead *lookahead = stacks->lookahead;
	enum search search;

	if (lookahead->reuses && stacks->switches < lookahead->kept.count)
		return &lookahead->kept.items[stacks->switches++];
	search = lookahead->slices ? tcsi_time_slices_search(lookahead->slices, stacks, group,
							     lookahead->ended, &lookahead->latest)
				   : SEARCH_UNKNOWN_SWITCH;
	lookahead->starts_again = search == SEARCH_UNKNOWN_SWITCH;
	if (search == SEARCH_FAILED ||
	    (search == SEARCH_DONE && lookahead->keeps && !keep_latest(lookahead)))
		stacks->failed = true;
	if (search != SEARCH_DONE || stacks->failed)
		return NULL;
	stacks->switches++;
	return lookahead->keeps ? &lookahead->kept.items[lookahead->kept.count - 1]
				: &lookahead->latest;
}

void tcsi_lookahead_clear(struct lookahead *lookahead)
{
	while (lookahead->held.count)
		release_first(lookahead);
	drop_slices(lookahead);
	for (size_t i = 0; i < lookahead->kept.count; i++)
		free(lookahead->kept.items[i].returns.points.items);
	free(lookahead->kept.items);
	free(lookahead->held.items);
	free(lookahead->latest.returns.points.items);
}
