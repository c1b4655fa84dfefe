// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/recursion.h"

/* Recursion that is not noticed only costs nodes. */
#define FARTHEST_SOUGHT 256

/* In the whole tree, the nodes without a parent are threads. */
static bool is_frame(const struct call_tree *tree, const struct table *nodes, uint32_t index)
{
	return index < nodes->count &&
	       (nodes != &tree->nodes || node_at(nodes, index)->key.parent != NO_NODE);
}

/* What lies above the outermost frame of the wanted function will be cut away, and does not count.
 */
static bool recurs_in_wanted(struct call_tree *tree, const struct table *nodes, uint32_t above,
			     uint32_t frame)
{
	bool found = false, found_inside = false, inside = tcsi_call_tree_wants(tree, frame);

	for (unsigned i = 0; is_frame(tree, nodes, above); i++) {
		const struct tree_node *node = node_at(nodes, above);

		if (i == FARTHEST_SOUGHT)
			return found_inside;
		found |= node->key.frame == frame;
		if (tcsi_call_tree_wants(tree, node->key.frame)) {
			inside = true;
			found_inside = found;
		}
		above = node->key.parent;
	}
	return inside ? found_inside : found;
}

static bool is_recursion(struct call_tree *tree, const struct table *nodes, uint32_t above,
			 uint32_t frame)
{
	if (tree->wanted.text)
		return recurs_in_wanted(tree, nodes, above, frame);
	for (unsigned i = 0; i < FARTHEST_SOUGHT && is_frame(tree, nodes, above); i++) {
		if (node_at(nodes, above)->key.frame == frame)
			return true;
		above = node_at(nodes, above)->key.parent;
	}
	return false;
}

static bool node_recurs(struct call_tree *tree, struct table *nodes, uint32_t index)
{
	struct tree_node *node = node_at(nodes, index);

	if (node->recursion == RECURSION_UNKNOWN)
		node->recursion = is_recursion(tree, nodes, node->key.parent, node->key.frame)
					  ? RECURSION_FOUND
					  : RECURSION_NONE;
	return node->recursion == RECURSION_FOUND;
}

uint32_t tcsi_place_for_callee(struct call_tree *tree, struct table *nodes, uint32_t caller,
			       uint32_t frame)
{
	size_t count = tree->nodes.count + (nodes == &tree->nodes ? 0 : nodes->count);
	uint32_t place = caller;

	/* The caller is asked first, since it keeps its answer. */
	if (count < tree->most_nodes || !node_recurs(tree, nodes, caller) ||
	    !is_recursion(tree, nodes, caller, frame))
		return caller;
	for (unsigned i = 0; i < FARTHEST_SOUGHT && node_recurs(tree, nodes, place); i++)
		place = node_at(nodes, place)->key.parent;
	tree->folded = true;
	return place;
}
