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

/* Fills the table, and gives each node's index in it. */
static bool find_common(const struct builder *builder, struct table *common, uint64_t *indexes)
{
	for (size_t i = 0; i < builder->tree.nodes.count; i++) {
		struct node_key key = node_at(&builder->tree.nodes, i)->key;
		uint32_t index;

		indexes[i] = NO_NODE;
		if (key.parent == NO_NODE)
			continue;
		key.parent = (uint32_t)indexes[key.parent];
		indexes[i] = index =
			clustered_get(common, &key, sizeof(key), sizeof(struct common_stack));
		if (index == TABLE_FAILED)
			return false;
		((struct common_stack *)table_entry(common, index))->width +=
			builder->sums.of[i].total;
	}
	return true;
}

/* A thread's own node gets 0. */
static bool find_widths(const struct builder *builder, uint64_t *widths)
{
	struct table common = CLUSTERED_TABLE_OF(struct common_stack, struct node_key);
	bool several = builder->tree.threads.count > 1,
	     ok = !several || find_common(builder, &common, widths);

	for (size_t i = 0; ok && i < builder->tree.nodes.count; i++) {
		if (node_at(&builder->tree.nodes, i)->key.parent == NO_NODE)
			widths[i] = 0;
		else if (several)
			widths[i] = ((struct common_stack *)table_entry(&common, (size_t)widths[i]))
					    ->width;
		else
			widths[i] = builder->sums.of[i].total;
	}
	tcsi_table_clear(&common);
	return ok;
}

static uint64_t narrowest_drawn(const uint64_t *widths, size_t count)
{
	size_t by_bits[64] = { 0 }, wider = 0;
	uint64_t too_small = 0, least = 1;

	/* Counting by powers of two leaves only two or three widths to try. */
	for (size_t i = 0; i < count; i++)
		by_bits[63 - __builtin_clzll(widths[i] | 1)] += widths[i] != 0;
	for (unsigned bit = 64; bit-- && !too_small;)
		if ((wider += by_bits[bit]) > MOST_DRAWN)
			too_small = UINT64_C(1) << bit;
	for (;; least += least / 2 + 1) {
		size_t drawn = 0;

		if (least <= too_small)
			continue;
		for (size_t i = 0; i < count; i++)
			drawn += widths[i] >= least;
		if (drawn <= MOST_DRAWN)
			return least;
	}
}

bool tcsi_find_narrow_stacks(struct builder *builder)
{
	size_t count = builder->tree.nodes.count;
	uint64_t *widths = calloc(count + 1, sizeof(*widths));
	bool ok;

	builder->narrow = calloc(count + 1, sizeof(*builder->narrow));
	ok = widths && builder->narrow && find_widths(builder, widths);
	if (ok)
		builder->graph->narrowest = narrowest_drawn(widths, count);
	for (size_t i = 0; ok && i < count; i++)
		builder->narrow[i] = widths[i] < builder->graph->narrowest;
	free(widths);
	return ok;
}
