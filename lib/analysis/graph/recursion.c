// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/recursion.h"

/* Recursion that is not noticed only costs nodes. */
#define FARTHEST_SOUGHT 256

/* What lies above the outermost frame of the wanted function will be cut away, and does not count.
 */
static bool is_recursion(struct call_tree *tree, const struct table *nodes, uint32_t above,
			 uint32_t frame)
{
	bool found = false, found_inside = false, inside = tcsi_call_tree_wants(tree, frame);

	for (unsigned i = 0; above < nodes->count; i++) {
		const struct tree_node *node = node_at(nodes, above);

		if (i == FARTHEST_SOUGHT)
			return found_inside;
		found |= node->key.frame == frame;
		if (found && !tree->wanted.text)
			return true;
		if (tcsi_call_tree_wants(tree, node->key.frame)) {
			inside = true;
			found_inside = found;
		}
		above = node->key.parent;
	}
	return inside ? found_inside : found;
}

uint32_t tcsi_place_for_callee(struct call_tree *tree, struct table *nodes, uint32_t caller,
			       uint32_t frame)
{
	uint32_t place = caller;

	if (tree->nodes.count + nodes->count < tree->most_nodes ||
	    !is_recursion(tree, nodes, caller, frame))
		return caller;
	for (unsigned i = 0; i < FARTHEST_SOUGHT; i++) {
		struct tree_node *node = node_at(nodes, place);

		if (node->recursion == RECURSION_UNKNOWN)
			node->recursion =
				is_recursion(tree, nodes, node->key.parent, node->key.frame)
					? RECURSION_FOUND
					: RECURSION_NONE;
		if (node->recursion == RECURSION_NONE)
			break;
		place = node->key.parent;
	}
	tree->folded |= place != caller;
	return place;
}
