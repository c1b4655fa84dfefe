// SPDX-License-Identifier: BSD-3-Clause
#include "flow/event_counts.h"

#include <stdlib.h>

#include "flow/context.h"
#include "flow/path.h"

/* Each thread of the traced system adds its own, so they are collected now and then. */
#define MOST_PATHS (1 << 20)
/* A thread may use few of a table's paths, so it gets counts only for the groups of those. */
#define GROUP_SIZE 16
#define EVENTS_AT_ONCE 256
/* Few paths have more ranges, so the loop that copies their claims is predictable. */
#define CLAIMS_AT_ONCE 8

/* One context's use of the paths of one mapping. */
struct use {
	struct use_key {
		const void *table;
		const struct tcs_context *context;
		const struct tcs_mapping *mapping;
	} key;
	ARRAY(uint32_t) groups; /* where each one's counts end; 0 if it has none */
};

void tcsi_event_counts_clear(struct event_counts *counts)
{
	for (size_t i = 0; i < counts->uses.count; i++)
		free(((struct use *)table_entry(&counts->uses, i))->groups.items);
	tcsi_table_clear(&counts->uses);
	counts->uses = TABLE_OF(struct use, struct use_key);
	free(counts->paths.items);
	free(counts->claims.items);
	free(counts->claim_ends.items);
	memset(&counts->paths, 0, sizeof(counts->paths));
	memset(&counts->claims, 0, sizeof(counts->claims));
	memset(&counts->claim_ends, 0, sizeof(counts->claim_ends));
}

/* NULL when memory runs out. */
static struct tcs_count *add_range(struct event_counts *counts, struct table *count_table,
				   const struct tcs_context *context, const struct tcs_range *range,
				   uint64_t times)
{
	uint32_t *guess = &counts->guesses[(range->start / 2 ^ (range->flags & TCS_RANGE_TAKEN)) %
					   COUNT_GUESSES];
	struct tcs_count *entry =
		*guess < count_table->count ? table_entry(count_table, *guess) : NULL;

	if (!entry || entry->context != context || !ranges_equal(&entry->range, range)) {
		entry = tcsi_count_table_get(count_table, context, range);
		if (!entry)
			return NULL;
		*guess = (uint32_t)table_index(count_table, entry);
	}
	entry->times += times;
	return entry;
}

static bool add_group(struct event_counts *counts, struct use *use, size_t group)
{
	while (use->groups.count <= group)
		if (!ARRAY_PUSH(&use->groups, 0))
			return false;
	if (!ARRAY_RESERVE(&counts->paths, GROUP_SIZE))
		return false;
	memset(counts->paths.items + counts->paths.count, 0,
	       GROUP_SIZE * sizeof(struct path_count));
	counts->paths.count += GROUP_SIZE;
	use->groups.items[group] = (uint32_t)counts->paths.count;
	return true;
}

static bool group_has_counts(const struct use *use, size_t group)
{
	return group < use->groups.count && use->groups.items[group];
}

/* Its group must have counts. */
static struct path_count *count_of(struct path_count *counts, const struct use *use,
				   uint32_t number)
{
	return &counts[use->groups.items[number / GROUP_SIZE] - 1 - number % GROUP_SIZE];
}

/* Moves the count of a longer path to the paths of its single ranges, which come before it. */
static bool hand_down(struct event_counts *counts, struct use *use, struct path_count count)
{
	for (unsigned i = 0; i < count.path->range_count; i++) {
		const struct path_range *range = path_ranges(count.path)[i];
		struct path_count *single;

		if (!use->groups.items[range->number / GROUP_SIZE] &&
		    !add_group(counts, use, range->number / GROUP_SIZE))
			return false;
		single = count_of(counts->paths.items, use, range->number);
		single->path = path_of_single(range);
		single->times += count.times;
	}
	return true;
}

static bool collect_use(struct event_counts *counts, struct use *use, struct count_queue *queue)
{
	bool ok = true;

	for (size_t group = use->groups.count; ok && group--;) {
		/* Paths lie all over memory. */
		for (size_t i = 0; group && use->groups.items[group - 1] && i < GROUP_SIZE; i++)
			prefetch(count_of(counts->paths.items, use,
					  (uint32_t)((group - 1) * GROUP_SIZE + i))
					 ->path);
		for (size_t i = use->groups.items[group] ? GROUP_SIZE : 0; ok && i--;) {
			struct path_count count = *count_of(counts->paths.items, use,
							    (uint32_t)(group * GROUP_SIZE + i));

			if (count.times && count.path->range_count > 1)
				ok = hand_down(counts, use, count);
			else if (count.times)
				ok = count_queue_add(queue, use->key.context,
						     range_in(count.path->joined, use->key.mapping),
						     count.times);
		}
	}
	return ok;
}

bool tcsi_event_counts_collect(struct event_counts *counts, struct table *count_table)
{
	struct count_queue queue = { .count_table = count_table };
	bool ok = true;

	for (size_t i = 0; ok && i < counts->uses.count; i++)
		ok = collect_use(counts, table_entry(&counts->uses, i), &queue);
	tcsi_event_counts_clear(counts);
	return ok && count_queue_flush(&queue);
}

static ALWAYS_INLINE bool is_path_of(const struct tcs_event *event,
				     const struct tcs_context *context, const struct use_key *key)
{
	return event->type == EVENT_PATH && event->context == context &&
	       event->range.mapping == key->mapping && event_path_table(event) == key->table;
}

/* Stops at an event of another use, or whose group has no counts yet. */
static NEVER_INLINE const struct tcs_event *
count_paths(struct path_count *counts, const struct use *use, const struct tcs_event *event,
	    const struct tcs_event *end, const struct tcs_context *context)
{
	const struct use own = *use;

	for (; event < end && is_path_of(event, context, &own.key); event++) {
		size_t group = event->reserved / GROUP_SIZE;
		struct path_count *count;

		if (UNLIKELY(!group_has_counts(&own, group)))
			break;
		count = count_of(counts, &own, event->reserved);
		count->path = event_path(event);
		count->times++;
	}
	return event;
}

static struct use_key key_of_use(const struct tcs_event *event)
{
	return (struct use_key){ event_path_table(event),
				 &context_of(event->context)->counted_as->public,
				 event->range.mapping };
}

/* Counts the paths that follow each other in one use. Returns the next event, or else NULL. */
static const struct tcs_event *
take_paths(struct event_counts *counts, const struct tcs_event *event, const struct tcs_event *end)
{
	const struct tcs_context *context = event->context;
	struct use_key key = key_of_use(event);
	struct use *use = table_get_sized(&counts->uses, &key, sizeof(key));

	while (use) {
		event = count_paths(counts->paths.items, use, event, end, context);
		if (event == end || !is_path_of(event, context, &key))
			return event;
		if (!add_group(counts, use, event->reserved / GROUP_SIZE))
			break;
	}
	return NULL;
}

bool tcsi_event_counts_take(struct event_counts *counts, struct table *count_table,
			    const struct tcs_event *events, size_t count)
{
	for (const struct tcs_event *event = events, *end = events + count; event < end;) {
		const struct context *context = context_of(event->context)->counted_as;

		if (context->selected && event->type == EVENT_PATH) {
			event = take_paths(counts, event, end);
			if (!event)
				return false;
			continue;
		}
		if (context->selected && event->type == TCS_EVENT_RANGE &&
		    !add_range(counts, count_table, &context->public, &event->range, 1))
			return false;
		event++;
	}
	return counts->paths.count < MOST_PATHS || tcsi_event_counts_collect(counts, count_table);
}

#define NO_PLACE UINT32_MAX

/* The range's index in the count table; NO_PLACE when memory runs out. */
static uint32_t entry_of(struct event_counts *counts, struct table *count_table,
			 const struct tcs_context *context, const struct tcs_range *range,
			 uint64_t times)
{
	const struct tcs_count *entry = add_range(
		counts, count_table, &context_of(context)->counted_as->public, range, times);

	return entry ? (uint32_t)table_index(count_table, entry) : NO_PLACE;
}

/* For the path that has the count of that index. */
static NEVER_INLINE bool list_claims(struct event_counts *counts, struct table *count_table,
				     const struct tcs_event *event, size_t index)
{
	const struct path *path = event_path(event);

	if (!ARRAY_RESERVE(&counts->claims, (size_t)path->range_count + CLAIMS_AT_ONCE))
		return false;
	for (unsigned i = 0; i < path->range_count; i++) {
		struct tcs_range range = range_in(path_ranges(path)[i], event->range.mapping);
		uint32_t entry = entry_of(counts, count_table, event->context, &range, 0);

		if (entry == NO_PLACE)
			return false;
		counts->claims.items[counts->claims.count++] =
			(struct range_claim){ entry, range.count };
	}
	counts->claim_ends.items[index] = (uint32_t)counts->claims.count;
	return true;
}

/* Gives each path the index of its count, which it fetches. False when memory runs out. */
static bool find_counts(struct event_counts *counts, const struct tcs_event *events, size_t count,
			uint32_t *places)
{
	const struct tcs_context *context = NULL;
	struct use *use = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct tcs_event *event = &events[i];
		size_t group = event->reserved / GROUP_SIZE;

		if (event->type != EVENT_PATH)
			continue;
		if (UNLIKELY(!use || !is_path_of(event, context, &use->key))) {
			struct use_key key = key_of_use(event);

			context = event->context;
			use = tcsi_table_get(&counts->uses, &key);
		}
		if (!use ||
		    (UNLIKELY(!group_has_counts(use, group)) && !add_group(counts, use, group)))
			return false;
		places[i] = (uint32_t)(count_of(counts->paths.items, use, event->reserved) -
				       counts->paths.items);
		prefetch(&counts->paths.items[places[i]]);
		if (places[i] < counts->claim_ends.count)
			prefetch(&counts->claim_ends.items[places[i]]);
	}
	while (counts->claim_ends.count < counts->paths.count)
		if (!ARRAY_PUSH(&counts->claim_ends, 0))
			return false;
	return true;
}

/* Counts the code. A path's place becomes that of its claims, and a range gets its entry's. */
static bool find_claims(struct event_counts *counts, struct table *count_table,
			const struct tcs_event *events, size_t count, uint32_t *places)
{
	for (size_t i = 0; i < count; i++) {
		const struct tcs_event *event = &events[i];

		if (!event_runs_code(event) || !context_of(event->context)->counted_as->selected)
			continue;
		if (event->type == EVENT_PATH) {
			struct path_count *own = &counts->paths.items[places[i]];

			*own = (struct path_count){ event_path(event), own->times + 1 };
			if (UNLIKELY(!counts->claim_ends.items[places[i]]) &&
			    !list_claims(counts, count_table, event, places[i]))
				return false;
			places[i] = counts->claim_ends.items[places[i]] - event_path_ranges(event);
			prefetch(&counts->claims.items[places[i]]);
			prefetch(&counts->claims.items[places[i] + CLAIMS_AT_ONCE - 1]);
		} else if ((places[i] = entry_of(counts, count_table, event->context, &event->range,
						 1)) == NO_PLACE) {
			return false;
		}
	}
	return true;
}

static bool claim_for_path(struct cycle_shares *shares, struct table *count_table,
			   const struct tcs_event *event, const struct range_claim *claims)
{
	struct source_claims *source = claims_of(shares, event->context->source);
	size_t ranges = event_path_ranges(event);
	struct cycle_claim *to;

	if (!source || !cycles_take_code(shares, source, ranges, event->range.count))
		return source;
	if (!ARRAY_RESERVE(&source->claims, ranges + CLAIMS_AT_ONCE))
		return false;
	to = source->claims.items + source->claims.count;
	source->claims.count += ranges;
	for (size_t first = 0; first < ranges; first += CLAIMS_AT_ONCE) {
#pragma GCC unroll 8
		for (size_t i = 0; i < CLAIMS_AT_ONCE; i++)
			to[first + i] = (struct cycle_claim){ count_table, claims[first + i].entry,
							      claims[first + i].instructions };
	}
	return true;
}

/* It goes in stages, so that the cache misses of each overlap. */
static bool take_with_cycles(struct event_counts *counts, struct table *count_table,
			     struct cycle_shares *shares, const struct tcs_event *events,
			     size_t count)
{
	uint32_t places[EVENTS_AT_ONCE];
	bool ok = find_counts(counts, events, count, places) &&
		  find_claims(counts, count_table, events, count, places);

	for (size_t i = 0; ok && i < count; i++) {
		const struct tcs_event *event = &events[i];

		if (!event_runs_code(event))
			ok = tcsi_cycles_take(shares, event);
		else if (!context_of(event->context)->counted_as->selected)
			continue;
		else if (event->type == EVENT_PATH)
			ok = claim_for_path(shares, count_table, event,
					    counts->claims.items + places[i]);
		else
			ok = cycles_claim(
				shares, event->context->source,
				(struct cycle_claim){ count_table, places[i], event->range.count },
				1);
	}
	return ok;
}

bool tcsi_event_counts_take_cycles(struct event_counts *counts, struct table *count_table,
				   struct cycle_shares *shares, const struct tcs_event *events,
				   size_t count)
{
	for (size_t first = 0; first < count; first += EVENTS_AT_ONCE)
		if (!take_with_cycles(counts, count_table, shares, events + first,
				      MIN(count - first, EVENTS_AT_ONCE)))
			return false;
	return counts->paths.count + counts->claims.count < MOST_PATHS ||
	       tcsi_event_counts_collect(counts, count_table);
}
