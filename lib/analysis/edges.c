// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/edges.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/objects.h"
#include "code/walk.h"
#include "flow/context.h"
#include "flow/event_counts.h"
#include "flow/path.h"
#include "flow/pieces.h"
#include "image/instructions/isa.h"
#include "pass/pass.h"
#include "util/error.h"

/* Events. Paths lie all over memory, so each is fetched this long before it is needed. */
#define PATHS_AHEAD 8

/* An address at run time. Without a mapping, one that is unknown or has no code. */
struct place {
	const struct tcs_mapping *mapping;
	uint64_t address;
};

struct jump_key {
	struct place from, to;
	uint64_t returns; /* a smaller one would be slow to read back as a part of the key */
};

struct counted_jump {
	struct jump_key key;
	uint64_t count;
};

/* The taken indirect branch that a source met last, until its target shows. */
struct waiting {
	const struct tcs_source *source;
	const struct tcs_context *context; /* NULL if none waits */
	struct tcs_range range;
};

struct edge_counter {
	struct table ranges; /* a count table */
	struct event_counts *counts; /* on their way there */
	struct table jumps;
	struct table waiting;
	bool out_of_memory;
};

bool tcsi_event_ends_wait(const struct tcs_event *event, bool *known, uint64_t *target)
{
	*known = false;
	if (event->type == TCS_EVENT_RANGE) {
		*known = true;
		*target = event->range.start;
	} else if (event->type == TCS_EVENT_EXCEPTION) {
		*known = event->exception.has_return_address;
		*target = event->exception.return_address;
	} else if (event->type == TCS_EVENT_GAP) {
		*known = (event->gap.reason == TCS_GAP_MISSING_CODE && !event->gap.bytes) ||
			 event->gap.reason == TCS_GAP_NO_PATH;
		*target = event->gap.address;
	} else {
		return false;
	}
	return true;
}

#define NO_PLACE ((struct place){ 0 })

static struct place place_in(const struct tcs_context *context, uint64_t address)
{
	const struct tcs_mapping *mapping = tcs_context_mapping(context, address);

	return mapping ? (struct place){ mapping, address } : NO_PLACE;
}

static ALWAYS_INLINE bool add_jump(struct edge_counter *counter, const struct tcs_context *context,
				   const struct tcs_range *range, uint64_t times,
				   struct place target)
{
	struct jump_key key;
	struct counted_jump *jump;

	memset(&key, 0, sizeof(key));
	key.from.address = range->end - range->last_size;
	key.from.mapping = range->end <= range->mapping->end
				   ? range->mapping
				   : tcs_context_mapping(context, key.from.address);
	key.to.mapping = target.mapping;
	key.to.address = target.address;
	key.returns = range->branch == TCS_BRANCH_RETURN;
	jump = table_get_sized(&counter->jumps, &key, sizeof(key));
	if (jump)
		jump->count += times;
	return jump != NULL;
}

static bool release(struct edge_counter *counter, struct waiting *waiting, struct place target)
{
	const struct tcs_context *context = waiting->context;

	waiting->context = NULL;
	return !context || add_jump(counter, context, &waiting->range, 1, target);
}

static bool same_thread(const struct tcs_context *a, const struct tcs_context *b)
{
	return a == b ||
	       (a->tid == b->tid && a->context_id == b->context_id && a->vmid == b->vmid &&
		a->exception_level == b->exception_level && a->security == b->security);
}

static bool leads_into(const struct waiting *waiting, const struct tcs_context *context)
{
	return waiting->range.branch != TCS_BRANCH_EXCEPTION_RETURN &&
	       same_thread(waiting->context, context);
}

static bool settle(struct edge_counter *counter, struct waiting *waiting,
		   const struct tcs_event *event)
{
	uint64_t target = 0;
	bool known;

	/* Where an exception returns to, or a failed transaction, is not an edge of the program. */
	if (event->type == TCS_EVENT_EXCEPTION_RETURN || event->type == TCS_EVENT_TRANSACTION)
		return release(counter, waiting, NO_PLACE);
	if (!tcsi_event_ends_wait(event, &known, &target))
		return true;
	if (!leads_into(waiting, event->context) ||
	    (event->type == TCS_EVENT_RANGE && event->range.flags & TCS_RANGE_SUSPECT))
		known = false;
	return release(counter, waiting, known ? place_in(event->context, target) : NO_PLACE);
}

static void wait_if_indirect(struct waiting *waiting, const struct tcs_context *context,
			     const struct tcs_range *range)
{
	bool waits = (range->flags & (TCS_RANGE_TAKEN | TCS_RANGE_SUSPECT)) == TCS_RANGE_TAKEN &&
		     !branch_is_direct(range->branch);

	waiting->context = waits ? context : NULL;
	waiting->range = *range;
}

/* Only its last branch can be an indirect one. */
static bool take_path(struct edge_counter *counter, struct waiting *waiting,
		      const struct tcs_event *event)
{
	const struct tcs_mapping *mapping = event->range.mapping;
	const struct path *path = event_path(event);
	struct place start = { mapping, span_base(mapping) + path->joined->first };
	struct tcs_range last = range_in(&path->joined[path->joined_count - 1], mapping);

	if (waiting->context &&
	    !release(counter, waiting, leads_into(waiting, event->context) ? start : NO_PLACE))
		return false;
	wait_if_indirect(waiting, event->context, &last);
	return true;
}

static bool take_event(struct edge_counter *counter, const struct tcs_event *event)
{
	struct waiting *waiting =
		table_get_sized(&counter->waiting, &event->context->source, sizeof(void *));

	if (waiting && event->type == EVENT_PATH)
		return take_path(counter, waiting, event);
	if (!waiting || (waiting->context && !settle(counter, waiting, event)))
		return false;
	if (event->type == TCS_EVENT_RANGE)
		wait_if_indirect(waiting, event->context, &event->range);
	return true;
}

static bool consume(void *data, const struct batch *batch)
{
	struct edge_counter *counter = data;
	bool ok = tcsi_event_counts_take(counter->counts, &counter->ranges, batch->events,
					 batch->count);

	for (size_t i = 0; ok && i < batch->count; i++) {
		const struct tcs_event *ahead =
			&batch->events[MIN(i + PATHS_AHEAD, batch->count - 1)];

		if (ahead->type == EVENT_PATH) {
			prefetch(event_path(ahead));
			prefetch(event_path(ahead)->joined + 2);
		}
		ok = take_event(counter, &batch->events[i]);
	}
	counter->out_of_memory = !ok;
	return ok;
}

static struct tcs_error *read_events(struct edge_counter *counter, struct tcs_decoder *decoder)
{
	struct tcs_error *error;
	bool ok;

	tcsi_event_counts_clear(counter->counts);
	error = pass_run_one(decoder,
			     (struct consumer){ counter, consume, .needs.takes_paths = true });
	ok = !error && !counter->out_of_memory &&
	     tcsi_event_counts_collect(counter->counts, &counter->ranges);
	tcsi_event_counts_clear(counter->counts);
	for (size_t i = 0; ok && i < counter->waiting.count; i++)
		ok = release(counter, table_entry(&counter->waiting, i), NO_PLACE);
	return error || ok ? error : tcsi_error_memory();
}

static struct tcs_error *choose_image(const struct edge_counter *counter, const char *object,
				      struct tcs_image **image)
{
	struct objects objects = { 0 };
	struct tcs_error *error = NULL;

	for (size_t i = 0; !error && i < counter->ranges.count; i++) {
		const struct tcs_count *count = table_entry(&counter->ranges, i);

		if (!tcsi_objects_add(&objects, count->range.mapping->image,
				      count->range.count * count->times))
			error = tcsi_error_memory();
	}
	if (!error)
		error = tcsi_objects_choose(&objects, object, image);
	free(objects.list.items);
	return error;
}

static uint64_t own_address(const struct edge_profile *profile, struct place place)
{
	return place.mapping && tcsi_same_object(place.mapping->image, profile->image)
		       ? place.address - place.mapping->bias
		       : ELSEWHERE;
}

static bool add_range(struct edge_profile *profile, const struct tcs_count *count)
{
	struct pieces pieces = pieces_of(count->context, &count->range);

	while (pieces.mapping) {
		struct place first = { pieces.mapping, pieces.address }, last = first;
		struct edge range = { own_address(profile, first), 0, count->times };

		while (pieces.mapping == first.mapping) {
			last.address = pieces.address;
			tcsi_pieces_take(&pieces, pieces.address + 1);
		}
		range.to = own_address(profile, last);
		if (range.from != ELSEWHERE && !ARRAY_PUSH(&profile->ranges.list, range))
			return false;
	}
	return true;
}

/* The instruction says where a direct branch goes, whatever the trace goes on with. */
static bool add_direct_jump(struct edge_counter *counter, const struct tcs_count *count)
{
	const struct tcs_range *range = &count->range;
	uint64_t target;
	bool known;

	if (!(range->flags & TCS_RANGE_TAKEN) || !branch_is_direct(range->branch))
		return true;
	known = tcsi_range_target(context_of(count->context)->space, range, &target);
	return add_jump(counter, count->context, range, count->times,
			known ? place_in(count->context, target) : NO_PLACE);
}

static bool add_branch(struct edge_profile *profile, const struct counted_jump *jump)
{
	struct edge branch = { own_address(profile, jump->key.from),
			       own_address(profile, jump->key.to), jump->count };

	return (branch.from == ELSEWHERE && (branch.to == ELSEWHERE || jump->key.returns)) ||
	       ARRAY_PUSH(&profile->branches.list, branch);
}

static bool fill(struct edge_profile *profile, struct edge_counter *counter)
{
	for (size_t i = 0; i < counter->ranges.count; i++) {
		const struct tcs_count *count = table_entry(&counter->ranges, i);

		if (!(count->range.flags & TCS_RANGE_SUSPECT) &&
		    !(add_range(profile, count) && add_direct_jump(counter, count)))
			return false;
	}
	for (size_t i = 0; i < counter->jumps.count; i++)
		if (!add_branch(profile, table_entry(&counter->jumps, i)))
			return false;
	tcsi_edges_merge(&profile->ranges);
	tcsi_edges_merge(&profile->branches);
	return true;
}

struct tcs_error *tcsi_edge_profile_make(struct tcs_decoder *decoder, const char *object,
					 struct edge_profile *profile)
{
	struct edge_counter counter = { COUNT_TABLE_EMPTY, calloc(1, sizeof(*counter.counts)),
					TABLE_OF(struct counted_jump, struct jump_key),
					TABLE_OF(struct waiting, const void *), false };
	struct tcs_error *error =
		counter.counts ? read_events(&counter, decoder) : tcsi_error_memory();

	*profile = (struct edge_profile){ 0 };
	if (!error)
		error = choose_image(&counter, object, &profile->image);
	if (!error && !fill(profile, &counter))
		error = tcsi_error_memory();
	if (!error && !profile->ranges.list.count)
		error = tcsi_error(TCS_ERROR_NOTHING_DECODED,
				   "%s: all that seems to have run in it contradicts the trace; "
				   "give the very build that was traced",
				   tcs_image_path(profile->image));
	free(counter.counts);
	tcsi_table_clear(&counter.ranges);
	tcsi_table_clear(&counter.jumps);
	tcsi_table_clear(&counter.waiting);
	return error;
}

void tcsi_edge_profile_clear(struct edge_profile *profile)
{
	free(profile->ranges.list.items);
	free(profile->branches.list.items);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

void tcsi_edges_merge(struct edges *edges)
{
	struct edge *items = edges->list.items;
	size_t kept = 0;

	if (!items)
		return;
	qsort(items, edges->list.count, sizeof(*items), compare_edges);
	for (size_t i = 0; i < edges->list.count; i++) {
		if (kept && !compare_edges(&items[kept - 1], &items[i]))
			items[kept - 1].count += items[i].count;
		else
			items[kept++] = items[i];
	}
	edges->list.count = kept;
}
