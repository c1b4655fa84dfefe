// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/prune.h"

#include <stdlib.h>

/* A node comes after its parent. */
void tcsi_add_up(const struct call_tree *tree, struct sum *sums)
{
	for (size_t i = tree->nodes.count; i--;) {
		uint32_t parent = node_at(&tree->nodes, i)->key.parent;

		sums[i].total += sums[i].self;
		sums[i].total_cycles += sums[i].self_cycles;
		if (parent == NO_NODE)
			continue;
		sums[parent].total += sums[i].total;
		sums[parent].total_cycles += sums[i].total_cycles;
	}
}

static bool keep_nodes(struct call_tree *tree, struct sum *sums, struct table *kept,
		       struct sum *new_sums)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tree_node *node = node_at(&tree->nodes, i);
		struct node_key key = node->key;
		struct tree_node *copy;

		if (key.parent != NO_NODE) {
			/* Outside the function, this leads to the thread. */
			sums[i].stack = key.parent = sums[key.parent].stack;
			sums[i].kept = NO_NODE;
			if (!tcsi_call_tree_wants(tree, node->key.frame) &&
			    node_at(kept, key.parent)->key.parent == NO_NODE)
				continue;
		}
		copy = tcsi_table_get(kept, &key);
		if (!copy)
			return false;
		copy->scope = node->scope;
		sums[i].kept = sums[i].stack = (uint32_t)table_index(kept, copy);
		new_sums[sums[i].kept].self += sums[i].self;
		new_sums[sums[i].kept].self_cycles += sums[i].self_cycles;
		new_sums[sums[i].kept].calls += sums[i].calls;
	}
	return true;
}

/* Does nothing unless the call leads from a node that is cut away to one that is kept. */
static bool add_outer_call(const struct call_tree *tree, struct sum *sums, struct table *calls,
			   const struct tree_site *site)
{
	uint32_t caller = site->key.caller, callee = site->key.callee;
	struct outer_call *call;

	if (caller == NO_NODE || sums[caller].kept != NO_NODE || sums[callee].kept == NO_NODE)
		return true;
	call = tcsi_table_get(calls,
			      &(struct outer_key){ node_at(&tree->nodes, caller)->key.frame,
						   node_at(&tree->nodes, callee)->key.frame });
	if (!call)
		return false;
	call->calls += site->calls;
	call->instructions += site->instructions;
	call->cycles += cycles_of_site(&sums[callee], site->instructions);
	return true;
}

static bool find_outer_calls(const struct call_tree *tree, struct sum *sums, struct table *calls)
{
	bool ok = true;

	tcsi_add_up(tree, sums);
	for (size_t i = 0; ok && i < tree->sites.count; i++)
		ok = add_outer_call(tree, sums, calls, &tree->sites.items[i]);
	/* An inlined function has no call site. */
	for (uint32_t i = 0; ok && i < tree->nodes.count; i++)
		ok = !node_at(&tree->nodes, i)->scope ||
		     add_outer_call(tree, sums, calls,
				    &(struct tree_site){
					    .key = { i, node_at(&tree->nodes, i)->key.parent },
					    .instructions = sums[i].total });
	return ok;
}

bool tcsi_prune(struct call_tree *tree, struct sum **all_sums, struct table *outer_calls)
{
	struct table kept = CLUSTERED_TABLE_OF(struct tree_node, struct node_key);
	struct sum *sums = *all_sums, *new_sums = calloc(tree->nodes.count + 1, sizeof(*sums));
	bool ok = new_sums && keep_nodes(tree, sums, &kept, new_sums) &&
		  find_outer_calls(tree, sums, outer_calls);

	for (size_t i = 0; ok && i < tree->sites.count; i++) {
		struct tree_site *site = &tree->sites.items[i];

		site->key.callee = sums[site->key.callee].kept;
		if (site->key.caller != NO_NODE)
			site->key.caller = sums[site->key.caller].kept;
	}
	for (size_t i = 0; ok && i < tree->ranges.count; i++) {
		struct tree_range *range = table_entry(&tree->ranges, i);

		range->key.node = sums[range->key.node].kept;
	}
	tcsi_table_clear(&tree->nodes);
	tree->nodes = kept;
	free(sums);
	*all_sums = new_sums;
	return ok;
}
