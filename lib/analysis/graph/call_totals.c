// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/call_totals.h"

static struct tcs_frame *frame_at(const struct call_totals *totals, uint32_t index)
{
	return &known_frame_at(&totals->frames, index)->frame;
}

static struct tcs_frame *callee_of(const struct call_totals *totals, const struct thread_sums *sums,
				   uint32_t presence)
{
	return frame_at(totals, presence_at(sums, presence)->key.frame);
}

/* A function's own cost is what its calls took, less what it called and what is inlined in it. */
static void add_own_costs(const struct call_totals *totals, const struct thread_sums *sums)
{
	for (uint32_t i = 0; i < sums->calls.count; i++) {
		const struct call *call = call_at(sums, i);
		const struct chain *chain = &call->chain;

		edge_at(sums, call->edge)->calls += call->calls;
		callee_of(totals, sums, call->presence)->self += chain->amount;
		if (chain->function != NO_FRAME)
			frame_at(totals, chain->function)->self -= chain->amount;
	}
	for (uint32_t i = 0; i < sums->edges.count; i++) {
		const struct edge *edge = edge_at(sums, i);

		callee_of(totals, sums, edge->key.callee)->self += edge->matched_instructions;
		if (edge->key.caller != NO_FRAME)
			frame_at(totals, edge->key.caller)->self -= edge->matched_instructions;
	}
	for (uint32_t i = 0; i < sums->runs.count; i++) {
		const struct chain *chain = &run_at(sums, i)->chain;

		for (uint32_t j = chain->first; j < chain->first + chain->count; j++) {
			const struct link *link = &sums->links.items[j];

			callee_of(totals, sums, link->presence)->self += chain->amount * link->own;
			frame_at(totals, chain->function)->self -= chain->amount * link->own;
		}
	}
}

bool tcsi_call_totals_add(struct call_totals *totals, const struct thread_sums *sums)
{
	add_own_costs(totals, sums);
	for (uint32_t i = 0; i < sums->edges.count; i++) {
		const struct edge *edge = edge_at(sums, i);
		struct edge_key key = { edge->key.caller,
					presence_at(sums, edge->key.callee)->key.frame };
		struct total_edge *total;

		frame_at(totals, key.callee)->calls += edge->calls;
		frame_at(totals, key.callee)->total += edge->instructions;
		if (key.caller == NO_FRAME)
			continue;
		total = tcsi_table_get(&totals->edges, &key);
		if (!total)
			return false;
		total->calls += edge->calls;
		total->instructions += edge->instructions;
	}
	return true;
}

bool tcsi_call_totals_write(const struct call_totals *totals, struct tcs_call_graph *graph)
{
	for (uint32_t i = 0; i < totals->frames.count; i++) {
		if (!tcsi_call_graph_add_frame(graph, frame_at(totals, i)))
			return false;
		graph->instructions += frame_at(totals, i)->self;
	}
	for (size_t i = 0; i < totals->edges.count; i++) {
		const struct total_edge *edge = table_entry(&totals->edges, i);

		if (!ARRAY_PUSH(&graph->edges,
				(struct graph_edge){ &graph->frames.items[edge->key.caller]->public,
						     &graph->frames.items[edge->key.callee]->public,
						     edge->calls, edge->instructions, 0 }))
			return false;
	}
	tcsi_call_graph_sort(graph);
	return true;
}
