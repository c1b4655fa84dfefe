// SPDX-License-Identifier: BSD-3-Clause
/*
 * Finds the stacks that are too narrow to draw. A stack's width is its total in all threads
 * together, so that whatever is drawn has its exact width.
 */
#include "analysis/graph/builder.h"

/* More would make a page slow to open. */
#define MOST_DRAWN 100000

/* A stack of all threads together. */
struct common_stack {
	struct node_key key;
	uint64_t width;
};

/* Leaves each node's index in the table in its sum's `stack`. */
static bool sum_threads(struct builder *builder, struct table *common)
{
	struct sum *sums = builder->sums;

	for (size_t i = 0; i < builder->tree.nodes.count; i++) {
		struct node_key key = node_at(&builder->tree.nodes, i)->key;

		sums[i].stack = NO_NODE;
		if (key.parent == NO_NODE)
			continue;
		key.parent = sums[key.parent].stack;
		sums[i].stack =
			clustered_get(common, &key, sizeof(key), sizeof(struct common_stack));
		if (sums[i].stack == TABLE_FAILED)
			return false;
		((struct common_stack *)table_entry(common, sums[i].stack))->width += sums[i].total;
	}
	return true;
}

/* 0 for a thread. The table is empty if there is only one. */
static uint64_t width_of(const struct builder *builder, const struct table *common, size_t node)
{
	const struct sum *sum = &builder->sums[node];

	if (node_at(&builder->tree.nodes, node)->key.parent == NO_NODE)
		return 0;
	return common->count ? ((const struct common_stack *)table_entry(common, sum->stack))->width
			     : sum->total;
}

/* It changes the widths. */
static uint64_t narrowest_drawn(uint64_t *widths, size_t count)
{
	for (uint64_t least = 1;; least += least / 2 + 1) {
		size_t kept = 0;

		for (size_t i = 0; i < count; i++) {
			uint64_t width = widths[i];

			widths[kept] = width;
			kept += width >= least;
		}
		if (kept <= MOST_DRAWN)
			return least;
		count = kept;
	}
}

bool tcsi_find_narrow_stacks(struct builder *builder)
{
	struct table common = CLUSTERED_TABLE_OF(struct common_stack, struct node_key);
	size_t count = builder->tree.nodes.count;
	uint64_t *widths = calloc(count + 1, sizeof(*widths));
	bool ok;

	builder->narrow = calloc(count + 1, sizeof(*builder->narrow));
	ok = widths && builder->narrow &&
	     (builder->tree.threads.count == 1 || sum_threads(builder, &common));
	for (size_t i = 0; ok && i < count; i++)
		widths[i] = width_of(builder, &common, i);
	if (ok)
		builder->graph->narrowest = narrowest_drawn(widths, count);
	for (size_t i = 0; ok && i < count; i++)
		builder->narrow[i] = width_of(builder, &common, i) < builder->graph->narrowest;
	free(widths);
	tcsi_table_clear(&common);
	return ok;
}
