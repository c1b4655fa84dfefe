// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/call_chains.h"

#include "flow/pieces.h"

/* NO_EDGE when memory runs out. */
static uint32_t edge_to(struct thread_sums *sums, uint32_t caller, struct presence_key callee)
{
	struct presence *presence =
		callee.frame == NO_FRAME
			? NULL
			: table_get_sized(&sums->presences, &callee, sizeof(callee));
	struct edge_key key = { caller,
				presence ? (uint32_t)(presence - presence_at(sums, 0)) : 0 };
	size_t known = sums->edges.count;
	struct edge *edge = presence ? table_get_sized(&sums->edges, &key, sizeof(key)) : NULL;

	if (!edge)
		return NO_EDGE;
	if (sums->edges.count != known) {
		edge->next = presence->edges;
		presence->edges = (uint32_t)known + 1;
	}
	return (uint32_t)(edge - edge_at(sums, 0));
}

uint32_t tcsi_sums_find_edge(struct call_totals *totals, struct thread_sums *sums,
			     const struct routine *caller, const struct routine *callee,
			     uint32_t level)
{
	uint32_t frame = tcsi_remembered_frame(&totals->frames, &totals->routines, caller);
	struct presence_key key = {
		tcsi_remembered_frame(&totals->frames, &totals->routines, callee), level
	};

	return frame == NO_FRAME ? NO_EDGE : edge_to(sums, frame, key);
}

/* Finds the edge's link in a chain that is being made, or adds it. NULL when memory runs out. */
static struct link *link_of(struct thread_sums *sums, struct chain *chain, uint32_t caller,
			    struct presence_key callee, bool merges)
{
	struct link link = { .edge = edge_to(sums, caller, callee) };

	if (link.edge == NO_EDGE)
		return NULL;
	link.presence = edge_at(sums, link.edge)->key.callee;
	for (uint32_t i = 0; merges && i < chain->count; i++)
		if (sums->links.items[chain->first + i].edge == link.edge)
			return &sums->links.items[chain->first + i];
	return ARRAY_PUSH(&sums->links, link) ? &sums->links.items[chain->first + chain->count++]
					      : NULL;
}

/* `instructions` is 0 for a call. Returns the innermost frame, or NO_FRAME when memory runs out. */
static uint32_t link_scopes(struct call_totals *totals, struct thread_sums *sums,
			    struct chain *chain, uint32_t level, const struct tcs_image *image,
			    const struct inline_scope *scope, uint32_t instructions)
{
	const struct inline_scope *scopes[DEEPEST_INLINING];
	size_t count = tcsi_list_scopes(scope, scopes);
	uint32_t frame = chain->function;

	for (size_t i = count; i--;) {
		struct presence_key key = { tcsi_frame_of_scope(&totals->frames, image, scopes[i]),
					    level };
		struct link *link = link_of(sums, chain, frame, key, instructions);
		bool recurs = false;

		if (!link)
			return NO_FRAME;
		for (size_t outer = i + 1; outer < count; outer++)
			recurs |= scopes[outer]->name == scopes[i]->name;
		link->instructions += recurs ? 0 : instructions;
		link->own += i ? 0 : instructions;
		frame = key.frame;
	}
	return frame;
}

/* `caller` is NULL for a root. */
static bool make_call(struct call_totals *totals, const struct thread *thread, struct call *call,
		      const struct routine *caller, const struct routine *callee)
{
	const struct tcs_mapping *mapping =
		caller && caller->has_inlines ? tcsi_mapping_of_site(thread, caller, call->key.site)
					      : NULL;
	struct presence_key key = { tcsi_remembered_frame(&totals->frames, &totals->routines,
							  callee),
				    (uint32_t)call->key.level };
	struct thread_sums *sums = thread->data;
	uint32_t frame = caller ? tcsi_remembered_frame(&totals->frames, &totals->routines, caller)
				: NO_FRAME;
	const struct link *last;

	call->chain = (struct chain){ .first = (uint32_t)sums->links.count, .function = frame };
	if (mapping && frame != NO_FRAME)
		frame = link_scopes(
			totals, sums, &call->chain, key.level, mapping->image,
			tcsi_image_inline(mapping->image, call->key.site - mapping->bias).scope, 0);
	last = !caller || frame != NO_FRAME ? link_of(sums, &call->chain, frame, key, false) : NULL;
	if (!last)
		return false;
	call->edge = last->edge;
	call->presence = last->presence;
	return true;
}

struct call *tcsi_sums_find_call(struct call_totals *totals, const struct thread *thread,
				 const struct routine *caller, uint64_t site,
				 const struct routine *callee, uint32_t level)
{
	struct call_key key = key_of_call(caller, site, callee, level);
	struct call *call =
		table_get_sized(&((struct thread_sums *)thread->data)->calls, &key, sizeof(key));

	return call && (call->chain.count || make_call(totals, thread, call, caller, callee))
		       ? call
		       : NULL;
}

static bool make_run(struct call_totals *totals, const struct thread *thread, struct run *entry,
		     const struct routine *routine, const struct frame_run *run)
{
	struct thread_sums *sums = thread->data;

	entry->chain.first = (uint32_t)sums->links.count;
	entry->chain.function = tcsi_remembered_frame(&totals->frames, &totals->routines, routine);
	for (unsigned i = 0; i < run->range_count; i++) {
		struct tcs_range range = run_range(run, i);
		struct pieces pieces = pieces_of(thread->context, &range);

		for (const struct tcs_mapping *mapping; (mapping = pieces.mapping);) {
			uint64_t inside = pieces.address - mapping->bias;
			struct image_inline here = tcsi_image_inline(mapping->image, inside);
			uint64_t size = MIN(here.end - inside, range.end - pieces.address);

			if (link_scopes(totals, sums, &entry->chain, entry->key.level,
					mapping->image, here.scope,
					tcsi_pieces_take(&pieces, pieces.address + size)) ==
			    NO_FRAME)
				return false;
		}
	}
	return true;
}

struct run *tcsi_sums_find_run(struct call_totals *totals, const struct thread *thread,
			       const struct routine *routine, const struct frame_run *run,
			       uint32_t level)
{
	struct run_key key = { run->ranges ? (uintptr_t)run->ranges : run->range.start,
			       run->ranges ? UINT32_MAX - run->range_count
					   : (uint32_t)(run->range.end - run->range.start),
			       level, (uintptr_t)run->range.mapping };
	struct table *runs = &((struct thread_sums *)thread->data)->runs;
	size_t known = runs->count;
	struct run *entry = table_get_sized(runs, &key, sizeof(key));

	return runs->count == known || make_run(totals, thread, entry, routine, run) ? entry : NULL;
}
