/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_RECURSION_H
#define TCS_ANALYSIS_GRAPH_RECURSION_H

#include "analysis/graph/call_tree.h"

/*
 * The node under which a frame goes that is called from another node: that node, unless the tree is
 * full and the call is recursive. Either way the same frames lie above it.
 */
uint32_t tcsi_place_for_callee(struct call_tree *tree, struct table *nodes, uint32_t caller,
			       uint32_t frame);

#endif
