/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_NEIGHBOURS_H
#define TCS_ANALYSIS_GRAPH_NEIGHBOURS_H

/* Each frame's callers and callees, for walking a graph by its functions. */

#include "analysis/graph/call_graph.h"

struct neighbours {
	const struct graph_edge **edges; /* frame by frame, each one's largest first */
	size_t *starts; /* by frame, and one more: where its edges begin */
};

/* The callers include those from outside the graph. False without memory; clear it either way. */
bool tcsi_find_neighbours(struct neighbours *neighbours, const struct tcs_call_graph *graph,
			  bool callers);
void tcsi_neighbours_clear(struct neighbours *neighbours);

/* By frame: its least level, from 1 for a root. For the caller to free; NULL without memory. */
unsigned *tcsi_find_levels(const struct tcs_call_graph *graph, const struct neighbours *callees);

static inline bool edge_is_outer(const struct tcs_call_graph *graph, const struct graph_edge *edge)
{
	return (uintptr_t)edge - (uintptr_t)graph->outer_edges.items <
	       graph->outer_edges.count * sizeof(struct outer_edge);
}

#endif
