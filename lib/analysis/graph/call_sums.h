/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_CALL_SUMS_H
#define TCS_ANALYSIS_GRAPH_CALL_SUMS_H

#include "analysis/graph/call_graph.h"

/*
 * Makes the decoder's pass, and gives a call graph that has its frames and edges but no stacks. It
 * needs no tree, so its memory does not grow with the number of different stacks. Only a trace with
 * cycle counts gets a tree, since its calls end before their costs are known.
 */
struct tcs_error *tcsi_call_sums_new(struct tcs_decoder *decoder, bool inlines,
				     struct tcs_call_graph **result);

#endif
