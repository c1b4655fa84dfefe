/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_PRUNE_H
#define TCS_ANALYSIS_GRAPH_PRUNE_H

/* Cuts a collected tree down to what ran within the wanted functions. */

#include "analysis/graph/call_tree.h"

/* What is known of each node. */
struct sum {
	uint64_t self, total, calls;
	uint64_t self_cycles, total_cycles;
	uint64_t sited, sited_cycles; /* of its totals, what its sites have got so far */
	uint32_t kept; /* its node in the tree that is kept; NO_NODE if it is cut away */
	uint32_t first_child, next_sibling;
	uint32_t stack;
};

/* The tree keeps cycles by stack, and one stack can be called from several places in its caller. */
static inline uint64_t cycles_of_site(struct sum *callee, uint64_t instructions)
{
	uint64_t before = callee->sited_cycles;

	callee->sited += instructions;
	callee->sited_cycles =
		callee->sited >= callee->total
			? callee->total_cycles
			: (uint64_t)((double)callee->total_cycles *
				     ((double)callee->sited / (double)callee->total));
	return callee->sited_cycles - before;
}

/* Gives each node its totals. */
void tcsi_add_up(const struct call_tree *tree, struct sum *sums);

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
bool tcsi_prune(struct call_tree *tree, struct sum **sums, struct table *outer_calls);

#endif
