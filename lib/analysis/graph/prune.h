/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_PRUNE_H
#define TCS_ANALYSIS_GRAPH_PRUNE_H

/* Cuts a collected tree down to what ran within the wanted functions. */

#include "analysis/graph/call_tree.h"

/* What is known of each node. Few traces have cycles, so those are kept apart. */
struct sums {
	struct sum {
		uint64_t self, total, calls;
		uint32_t first_child, next_sibling;
	} * of;
	struct cycle_sum {
		uint64_t self, total;
		uint64_t sited_instructions,
			sited; /* of its totals, what its sites have got so far */
	} * cycles; /* NULL without any */
};

/* All zeros, for one more than the tree's nodes. False when memory runs out; free them even then.
 */
bool tcsi_sums_init(struct sums *sums, const struct call_tree *tree);
void tcsi_sums_free(struct sums *sums);

static inline struct cycle_sum cycles_of_node(const struct sums *sums, size_t node)
{
	return sums->cycles ? sums->cycles[node] : (struct cycle_sum){ 0 };
}

/* The tree keeps cycles by stack, and one stack can be called from several places in its caller. */
static inline uint64_t cycles_of_site(const struct sums *sums, uint32_t callee,
				      uint64_t instructions)
{
	struct cycle_sum *cycles = sums->cycles ? &sums->cycles[callee] : NULL;
	uint64_t before, total;

	if (!cycles)
		return 0;
	before = cycles->sited;
	total = sums->of[callee].total;
	cycles->sited_instructions += instructions;
	cycles->sited = cycles->sited_instructions >= total
				? cycles->total
				: (uint64_t)((double)cycles->total *
					     ((double)cycles->sited_instructions / (double)total));
	return cycles->sited - before;
}

/* Gives each node its totals. */
void tcsi_add_up(const struct call_tree *tree, const struct sums *sums);

/* The calls of a wanted function from outside, by the tree's frames. */
struct outer_call {
	struct outer_key {
		uint32_t caller, callee;
	} key;
	uint64_t calls, instructions, cycles;
};

/*
 * Makes the outermost frames of those functions the roots, and drops all that is not under one.
 * Replaces the sums with others that have no totals yet. False when memory runs out.
 */
bool tcsi_prune(struct call_tree *tree, struct sums *sums, struct table *outer_calls);

#endif
