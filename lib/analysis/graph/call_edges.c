// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/call_graph.h"

#include <stdlib.h>

#include "util/table.h"

static int compare_edges(const void *left, const void *right)
{
	const struct graph_edge *a = left, *b = right;

	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	if (a->caller != b->caller)
		return COMPARE(graph_frame_of(a->caller)->index, graph_frame_of(b->caller)->index);
	return COMPARE(graph_frame_of(a->callee)->index, graph_frame_of(b->callee)->index);
}

bool tcsi_call_graph_edges(const struct tcs_call_graph *graph, struct graph_edge **edges,
			   size_t *count)
{
	struct table table = { .key_size = offsetof(struct graph_edge, calls),
			       .entry_size = sizeof(struct graph_edge) };

	for (size_t i = 0; i < graph->stacks.count; i++) {
		const struct graph_stack *stack = &graph->stacks.items[i];
		struct graph_edge key = { .callee = stack->public.frame }, *edge;

		if (!stack->public.caller)
			continue;
		key.caller = stack->public.caller->frame;
		edge = tcsi_table_get(&table, &key);
		if (!edge) {
			tcsi_table_clear(&table);
			return false;
		}
		edge->calls += stack->public.calls;
		edge->instructions += stack->recursion ? 0 : stack->public.total;
	}
	*count = table.count;
	*edges = (struct graph_edge *)(void *)table.entries;
	table.entries = NULL;
	tcsi_table_clear(&table);
	if (*count)
		qsort(*edges, *count, sizeof(**edges), compare_edges);
	return true;
}
