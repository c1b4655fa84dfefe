// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/neighbours.h"

#include <stdlib.h>

static const struct graph_edge *edge_at(const struct tcs_call_graph *graph, size_t outer,
					size_t index)
{
	return index < outer ? &graph->outer_edges.items[index].edge
			     : &graph->edges.items[index - outer];
}

bool tcsi_find_neighbours(struct neighbours *neighbours, const struct tcs_call_graph *graph,
			  bool callers)
{
	size_t outer = callers ? graph->outer_edges.count : 0, count = outer + graph->edges.count;
	size_t *starts = neighbours->starts = calloc(graph->frames.count + 1, sizeof(*starts));

	neighbours->edges = calloc(count + 1, sizeof(struct graph_edge *));
	if (!starts || !neighbours->edges)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct graph_edge *edge = edge_at(graph, outer, i);

		starts[graph_frame_of(callers ? edge->callee : edge->caller)->index]++;
	}
	for (size_t i = 0; i < graph->frames.count; i++)
		starts[i + 1] += starts[i];
	for (size_t i = count; i--;) {
		const struct graph_edge *edge = edge_at(graph, outer, i);
		size_t frame = graph_frame_of(callers ? edge->callee : edge->caller)->index;

		neighbours->edges[--starts[frame]] = edge;
	}
	return true;
}

void tcsi_neighbours_clear(struct neighbours *neighbours)
{
	free(neighbours->edges);
	free(neighbours->starts);
}

/* A root has cost or calls that come from none of its callers. */
static size_t list_roots(const struct tcs_call_graph *graph, size_t *roots)
{
	uint64_t *explained = calloc(graph->frames.count + 1, sizeof(*explained));
	size_t count = 0;

	if (!explained)
		return SIZE_MAX;
	for (size_t i = 0; i < graph->edges.count; i++)
		explained[graph_frame_of(graph->edges.items[i].callee)->index] +=
			graph->edges.items[i].instructions + graph->edges.items[i].calls;
	for (size_t i = 0; i < graph->frames.count; i++)
		if (explained[i] <
		    graph->frames.items[i]->public.total + graph->frames.items[i]->public.calls)
			roots[count++] = i;
	free(explained);
	return count;
}

unsigned *tcsi_find_levels(const struct tcs_call_graph *graph, const struct neighbours *callees)
{
	unsigned *levels = calloc(graph->frames.count + 1, sizeof(*levels));
	size_t *queue = calloc(graph->frames.count + 1, sizeof(*queue));
	size_t count = levels && queue ? list_roots(graph, queue) : SIZE_MAX;

	if (count == SIZE_MAX) {
		free(levels);
		free(queue);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		levels[queue[i]] = 1;
	for (size_t i = 0; i < count; i++) {
		for (size_t j = callees->starts[queue[i]]; j < callees->starts[queue[i] + 1]; j++) {
			size_t callee = graph_frame_of(callees->edges[j]->callee)->index;

			if (levels[callee])
				continue;
			levels[callee] = levels[queue[i]] + 1;
			queue[count++] = callee;
		}
	}
	free(queue);
	return levels;
}
