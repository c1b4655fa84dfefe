// SPDX-License-Identifier: BSD-3-Clause
/* The frames and edges of a call graph, and their order. */
#include "analysis/graph/call_graph.h"

#include <stdlib.h>
#include <string.h>

static int compare_edges(const void *left, const void *right)
{
	const struct graph_edge *a = left, *b = right;

	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	if (a->caller != b->caller)
		return COMPARE(graph_frame_of(a->caller)->index, graph_frame_of(b->caller)->index);
	return COMPARE(graph_frame_of(a->callee)->index, graph_frame_of(b->callee)->index);
}

static bool add_edge(struct table *edges, const struct tcs_stack *caller,
		     const struct graph_stack *callee, uint64_t calls, uint64_t instructions,
		     uint64_t cycles)
{
	struct graph_edge key = { .caller = caller->frame, .callee = callee->public.frame };
	struct graph_edge *edge = table_get_sized(edges, &key, offsetof(struct graph_edge, calls));

	if (!edge)
		return false;
	edge->calls += calls;
	edge->instructions += callee->recursion ? 0 : instructions;
	edge->cycles += callee->recursion ? 0 : cycles;
	return true;
}

bool tcsi_edges_add_site(struct table *edges, const struct graph_site *site)
{
	return add_edge(edges, &site->caller->public, site->callee, site->calls, site->instructions,
			site->cycles);
}

bool tcsi_call_graph_set_edges(struct tcs_call_graph *graph, struct table *edges)
{
	bool ok = true;

	for (size_t i = 0; ok && i < graph->stacks.count; i++) {
		const struct graph_stack *stack = &graph->stacks.items[i];

		if (stack->scope && stack->depth)
			ok = add_edge(edges, stack->public.caller, stack, 0, stack->public.total,
				      stack->public.total_cycles);
	}
	for (size_t i = 0; ok && i < edges->count; i++)
		ok = ARRAY_PUSH(&graph->edges, *(struct graph_edge *)table_entry(edges, i));
	return ok;
}

struct graph_frame *tcsi_call_graph_add_frame(struct tcs_call_graph *graph,
					      const struct tcs_frame *frame)
{
	struct graph_frame *copy = ARRAY_RESERVE(&graph->frames, 1) ? malloc(sizeof(*copy)) : NULL;

	if (copy) {
		copy->public = *frame;
		graph->frames.items[graph->frames.count++] = copy;
	}
	return copy;
}

int tcsi_compare_frames(const struct tcs_frame *a, const struct tcs_frame *b)
{
	int order = strcmp(a->name, b->name);

	if (!order && a->image && b->image)
		order = strcmp(tcs_image_path(a->image), tcs_image_path(b->image));
	if (!order && a->function && b->function)
		order = COMPARE(a->function->start, b->function->start);
	return order ? order : COMPARE(a->kind, b->kind);
}

static int compare_totals(const void *left, const void *right)
{
	const struct tcs_frame *a = &(*(struct graph_frame *const *)left)->public;
	const struct tcs_frame *b = &(*(struct graph_frame *const *)right)->public;

	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return a->self != b->self ? COMPARE(a->self, b->self) : tcsi_compare_frames(a, b);
}

void tcsi_call_graph_sort(struct tcs_call_graph *graph)
{
	if (graph->frames.count)
		qsort(graph->frames.items, graph->frames.count, sizeof(*graph->frames.items),
		      compare_totals);
	for (size_t i = 0; i < graph->frames.count; i++)
		graph->frames.items[i]->index = i;
	if (graph->edges.count)
		qsort(graph->edges.items, graph->edges.count, sizeof(*graph->edges.items),
		      compare_edges);
}
