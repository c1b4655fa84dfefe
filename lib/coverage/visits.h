/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_VISITS_H
#define TCS_COVERAGE_VISITS_H

#include "coverage/body.h"

/*
 * How often control came to a set of blocks, such as those of one line. The result is a sum of
 * counts, chosen by the code alone, so that those of several runs add up.
 */

struct visited_block {
	uint32_t block;
	uint64_t count; /* where the line or function first shows in it */
	bool loops_outside; /* a backward jump from it begins a new visit */

	/* These start as zeros. */
	uint64_t from_inside;
	bool cut[2]; /* whether its fall and jump edges begin a new visit */
	bool entered; /* an edge from outside the set leads to it */
	enum {
		UNSEEN,
		ON_PATH,
		DONE
	} state;
	unsigned next_edge;
	struct visited_block *parent;
};

/* In order of block, each at most once. */
struct block_set {
	struct visited_block *items;
	size_t count;
	size_t capacity;
};

/* With `loops`, each round of a loop that lies wholly in the set is a visit too, as in gcov. */
uint64_t tcsi_count_visits(const struct body *body, struct block_set *set, bool loops);

#endif
