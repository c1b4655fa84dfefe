// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/graph/prune.h"

#include <stdlib.h>

bool tcsi_sums_init(struct sums *sums, const struct call_tree *tree)
{
	bool has_cycles = tree->cycle_shares.totals.cycles;

	sums->of = calloc(tree->nodes.count + 1, sizeof(*sums->of));
	sums->cycles = has_cycles ? calloc(tree->nodes.count + 1, sizeof(*sums->cycles)) : NULL;
	return sums->of && (sums->cycles || !has_cycles);
}

void tcsi_sums_free(struct sums *sums)
{
	free(sums->of);
	free(sums->cycles);
}

/* A node comes after its parent. */
void tcsi_add_up(const struct call_tree *tree, const struct sums *sums)
{
	for (size_t i = tree->nodes.count; i--;) {
		uint32_t parent = node_at(&tree->nodes, i)->key.parent;

		sums->of[i].total += sums->of[i].self;
		if (sums->cycles)
			sums->cycles[i].total += sums->cycles[i].self;
		if (parent == NO_NODE)
			continue;
		sums->of[parent].total += sums->of[i].total;
		if (sums->cycles)
			sums->cycles[parent].total += sums->cycles[i].total;
	}
}

/* Where a node goes in the tree that is kept. */
struct fate {
	uint32_t kept; /* NO_NODE if it is cut away */
	uint32_t parent_of_callees; /* outside the function, that is the thread */
};

static bool keep_nodes(struct call_tree *tree, const struct sums *sums, struct fate *fates,
		       struct table *kept, const struct sums *new_sums)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tree_node *node = node_at(&tree->nodes, i);
		struct node_key key = node->key;
		struct tree_node *copy;
		uint32_t index;

		if (key.parent != NO_NODE) {
			key.parent = fates[key.parent].parent_of_callees;
			fates[i] = (struct fate){ NO_NODE, key.parent };
			if (!tcsi_call_tree_wants(tree, node->key.frame) &&
			    node_at(kept, key.parent)->key.parent == NO_NODE)
				continue;
		}
		copy = tcsi_table_get(kept, &key);
		if (!copy)
			return false;
		copy->scope = node->scope;
		index = (uint32_t)table_index(kept, copy);
		fates[i] = (struct fate){ index, index };
		new_sums->of[index].self += sums->of[i].self;
		new_sums->of[index].calls += sums->of[i].calls;
		if (new_sums->cycles)
			new_sums->cycles[index].self += cycles_of_node(sums, i).self;
	}
	return true;
}

/* Does nothing unless the call leads from a node that is cut away to one that is kept. */
static bool add_outer_call(const struct call_tree *tree, const struct sums *sums,
			   const struct fate *fates, struct table *calls,
			   const struct tree_site *site)
{
	uint32_t caller = site->key.caller, callee = site->key.callee;
	struct outer_call *call;

	if (caller == NO_NODE || fates[caller].kept != NO_NODE || fates[callee].kept == NO_NODE)
		return true;
	call = tcsi_table_get(calls,
			      &(struct outer_key){ node_at(&tree->nodes, caller)->key.frame,
						   node_at(&tree->nodes, callee)->key.frame });
	if (!call)
		return false;
	call->calls += site->calls;
	call->instructions += site->instructions;
	call->cycles += cycles_of_site(sums, callee, site->instructions);
	return true;
}

static bool find_outer_calls(const struct call_tree *tree, const struct sums *sums,
			     const struct fate *fates, struct table *calls)
{
	bool ok = true;

	tcsi_add_up(tree, sums);
	for (size_t i = 0; ok && i < tree->sites.count; i++)
		ok = add_outer_call(tree, sums, fates, calls, &tree->sites.items[i]);
	/* An inlined function has no call site. */
	for (uint32_t i = 0; ok && i < tree->nodes.count; i++)
		ok = !node_at(&tree->nodes, i)->scope ||
		     add_outer_call(tree, sums, fates, calls,
				    &(struct tree_site){
					    .key = { i, node_at(&tree->nodes, i)->key.parent },
					    .instructions = sums->of[i].total });
	return ok;
}

bool tcsi_prune(struct call_tree *tree, struct sums *sums, struct table *outer_calls)
{
	struct table kept = CLUSTERED_TABLE_OF(struct tree_node, struct node_key);
	struct fate *fates = calloc(tree->nodes.count + 1, sizeof(*fates));
	struct sums new_sums;
	bool ok = tcsi_sums_init(&new_sums, tree) && fates &&
		  keep_nodes(tree, sums, fates, &kept, &new_sums) &&
		  find_outer_calls(tree, sums, fates, outer_calls);

	for (size_t i = 0; ok && i < tree->sites.count; i++) {
		struct tree_site *site = &tree->sites.items[i];

		site->key.callee = fates[site->key.callee].kept;
		if (site->key.caller != NO_NODE)
			site->key.caller = fates[site->key.caller].kept;
	}
	for (size_t i = 0; ok && i < tree->ranges.count; i++) {
		struct tree_range *range = table_entry(&tree->ranges, i);

		range->key.node = fates[range->key.node].kept;
	}
	tcsi_table_clear(&tree->nodes);
	tree->nodes = kept;
	free(fates);
	tcsi_sums_free(sums);
	*sums = new_sums;
	return ok;
}
