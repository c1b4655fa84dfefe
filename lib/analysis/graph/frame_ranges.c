// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/frame_ranges.h"

#include <stdlib.h>

/* Who ran something. */
struct owner {
	/* Or only its command. A pointer would leave padding on 32-bit hosts. */
	uint64_t context;
	uint32_t thread;
	uint32_t frame; /* for a run, its routine's number times two, plus OUTSIDE */
};

struct counted_run {
	struct counted_run_key {
		struct run_identity run;
		struct owner owner;
	} key;
	uint64_t times;
	const struct tcs_context *context; /* the first in which it ran */
	struct frame_run run;
	uint32_t frame;
	bool has_inlines;
};

/* Runs are counted so many at a time, so that their cache misses overlap. */
#define MOST_WAITING 64

struct waiting_run {
	struct counted_run_key key;
	const struct tcs_context *context;
	const struct routine *routine;
	struct frame_run run;
};

/* Runs overlap, so their ranges are added up again. */
struct listed_range {
	struct listed_range_key {
		struct run_identity range;
		struct owner owner;
	} key;
	size_t number; /* its index in the graph's ranges, plus one */
};

struct lister {
	const struct frame_ranges *ranges;
	struct call_totals *totals;
	struct tcs_call_graph *graph;
	const struct tcs_frame *const *frames;
	struct table listed;
};

void tcsi_frame_ranges_init(struct frame_ranges *ranges, bool by_thread)
{
	*ranges = (struct frame_ranges){ by_thread, .runs = TABLE_OF(struct counted_run,
								     struct counted_run_key) };
}

void tcsi_frame_ranges_clear(struct frame_ranges *ranges)
{
	tcsi_table_clear(&ranges->runs);
	free(ranges->waiting.items);
	free(ranges->tasks.items);
}

static bool count_waiting(struct frame_ranges *ranges, struct call_totals *totals)
{
	const struct waiting_run *waiting = ranges->waiting.items;
	const struct waiting_run *end = waiting + ranges->waiting.count;

	ranges->waiting.count = 0;
	for (const struct waiting_run *ahead = waiting; ahead < end; ahead++)
		table_prefetch(&ranges->runs, &ahead->key, sizeof(ahead->key));
	for (; waiting < end; waiting++) {
		struct counted_run *entry =
			table_get_sized(&ranges->runs, &waiting->key, sizeof(waiting->key));

		if (!entry)
			return false;
		if (entry->times++)
			continue;
		entry->context = waiting->context;
		entry->run = waiting->run;
		entry->frame =
			tcsi_remembered_frame(&totals->frames, &totals->routines, waiting->routine);
		entry->has_inlines = waiting->routine->has_inlines;
		if (entry->frame == NO_FRAME)
			return false;
	}
	return true;
}

bool tcsi_frame_ranges_count(struct frame_ranges *ranges, struct call_totals *totals,
			     const struct thread *thread, const struct frame_run *run,
			     bool is_outside)
{
	const struct routine *routine = thread_top(thread)->routine;
	const struct tcs_context *context = thread->context;
	struct waiting_run *waiting;

	if (!ARRAY_RESERVE(&ranges->waiting, 1))
		return false;
	waiting = &ranges->waiting.items[ranges->waiting.count++];
	waiting->key.run = identity_of_run(run);
	waiting->key.owner = (struct owner){ ranges->by_thread ? (uintptr_t)context
							       : (uintptr_t)context->command,
					     ranges->by_thread ? thread->number : 0,
					     2 * routine->number + is_outside };
	waiting->context = context;
	waiting->routine = routine;
	waiting->run = *run;
	return ranges->waiting.count < MOST_WAITING || count_waiting(ranges, totals);
}

bool tcsi_frame_ranges_end_thread(struct frame_ranges *ranges, struct call_totals *totals,
				  const struct thread *thread)
{
	if (ranges->waiting.count && !count_waiting(ranges, totals))
		return false;
	while (ranges->tasks.count <= thread->number)
		if (!ARRAY_PUSH(&ranges->tasks, NULL))
			return false;
	ranges->tasks.items[thread->number] = ranges->by_thread ? thread->task : NULL;
	return true;
}

static bool list_range(struct lister *lister, const struct counted_run *run, struct tcs_range range,
		       uint32_t frame)
{
	struct listed_range_key key = { identity_of_run(&(struct frame_run){ .range = range }),
					{ run->key.owner.context, run->key.owner.thread, frame } };
	struct listed_range *entry = table_get_sized(&lister->listed, &key, sizeof(key));
	struct tcs_call_graph *graph = lister->graph;

	if (entry && !entry->number &&
	    ARRAY_PUSH(&graph->ranges,
		       (struct graph_range){ NULL,
					     lister->frames[frame],
					     lister->ranges->tasks.items[key.owner.thread],
					     { .context = run->context, .range = range } }))
		entry->number = graph->ranges.count;
	if (!entry || !entry->number)
		return false;
	graph->ranges.items[entry->number - 1].count.times += run->times;
	return true;
}

/* The innermost frame of a piece of a run, or OUTSIDE_FRAME. NO_FRAME when memory runs out. */
static uint32_t frame_of_piece(struct call_totals *totals, const struct counted_run *run,
			       const struct tcs_image *image, const struct inline_scope *scope)
{
	const struct inline_scope *scopes[DEEPEST_INLINING];
	bool is_outside = run->key.owner.frame & OUTSIDE;
	uint32_t frame = run->frame;

	for (size_t i = tcsi_list_scopes(scope, scopes); i--;) {
		frame = tcsi_frame_of_scope(&totals->frames, image, scopes[i]);
		if (frame == NO_FRAME)
			return NO_FRAME;
		is_outside = is_outside &&
			     !tcsi_frame_is_wanted(&totals->frames, &totals->wanted, frame);
	}
	return is_outside ? OUTSIDE_FRAME : frame;
}

static bool list_pieces(struct lister *lister, const struct counted_run *run,
			struct tcs_range range)
{
	struct pieces pieces = pieces_of(run->context, &range);

	while (pieces.mapping) {
		const struct inline_scope *scope;
		struct tcs_range piece = tcsi_take_scope(&pieces, &scope);
		uint32_t frame = frame_of_piece(lister->totals, run, piece.mapping->image, scope);

		if (frame == NO_FRAME ||
		    (frame != OUTSIDE_FRAME && !list_range(lister, run, piece, frame)))
			return false;
	}
	return true;
}

bool tcsi_frame_ranges_write(const struct frame_ranges *ranges, struct call_totals *totals,
			     struct tcs_call_graph *graph, const struct tcs_frame *const *frames)
{
	struct lister lister = { ranges, totals, graph, frames,
				 TABLE_OF(struct listed_range, struct listed_range_key) };
	bool ok = true;

	for (size_t i = 0; i < ranges->runs.count; i++) {
		const struct counted_run *run = table_entry(&ranges->runs, i);

		for (unsigned j = 0; ok && j < run->run.range_count; j++)
			ok = run->has_inlines ? list_pieces(&lister, run, run_range(&run->run, j))
					      : list_range(&lister, run, run_range(&run->run, j),
							   run->frame);
	}
	tcsi_table_clear(&lister.listed);
	return ok;
}
