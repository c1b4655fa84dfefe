/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_WALKS_H
#define TCS_PATCHES_WALKS_H

/*
 * Every way in which the kernel's code can have given some stretches of trace. A walk forks at each
 * site whose variable is open, and dies where the trace contradicts it. All walks take each atom
 * together, and those that come to the same position become one, so their number stays small.
 */

#include "patches/call_stack.h"
#include "patches/kernel_code.h"
#include "patches/stretches.h"

enum walk_state {
	WALK_LOST, /* until the trace gives an address */
	WALK_AT_CODE,
	/* The target of the branch at `pc` is not known yet. */
	WALK_AFTER_RETURN,
	WALK_AFTER_CALL,
	WALK_AFTER_JUMP,
	WALK_AFTER_EXCEPTION_RETURN,
};

struct position {
	uint64_t pc;
	uint32_t stack;
	uint8_t state;
	bool misses_calls; /* code that is missing ran since the return stack was last emptied */
	bool in_leaf; /* the top of the stack was pushed, and nothing since popped */
};

/* A list of them is the number of its newest, and 0 is the empty one. */
struct assumption {
	uint32_t variable;
	uint32_t earlier;
	uint8_t value; /* enum truth */
};

struct walk_node {
	struct position position;
	uint32_t assumed; /* what all walks that come here have in common */
	bool live; /* some walk from here gets to the end */
};

/* What one walk does for one atom, or for the end of a stretch. */
struct walk_edge {
	uint64_t start, end; /* the range that it runs; equal if there is none */
	uint32_t from, to;
	uint32_t assumed;
	uint32_t step; /* the same for all edges that take one atom or end */
	bool runs_on; /* its atom is for an ISB, or something else that never branches */
};

/* How the trace unit was set up is a pair of variables too. */
struct unit_variables {
	uint32_t return_stack;
	uint32_t waits; /* WFI and WFE take atoms */
	bool given; /* the first was not inferred */
};

struct walks {
	/* Set these. */
	struct kernel_code *code;
	struct regime regime;
	const uint8_t *values; /* an enum truth for each variable */
	struct unit_variables unit;

	struct call_stacks stacks;
	bool saw_key_writer;
	bool out_of_memory;

	/* Of the last exploration. */
	ARRAY(struct walk_node) nodes;
	ARRAY(struct walk_edge) edges; /* by step */
	ARRAY(struct assumption) assumptions;
	size_t newest; /* the first node of the last step */
	uint32_t step;
	uint32_t first_depth;
	unsigned entries_read; /* of the first stack: no others decided anything */
	uint64_t last_start; /* where a walk stood before the last stretch; 0 if it was lost */
	ARRAY(struct walk_fork) forks;
};

enum exploration {
	WALKS_MEET, /* at walks_end() */
	WALKS_DIE,
	WALKS_STAY_APART, /* the stretches ran out first, or the walks became too many */
};

/* Takes stretches until the walks are at one position again. `used` gets their number. */
enum exploration tcsi_walks_explore(struct walks *walks, struct position start,
				    const struct stretch *stretches, size_t count, size_t *used);

static inline const struct walk_node *walks_end(const struct walks *walks)
{
	return &walks->nodes.items[walks->newest];
}

/* Removes the edges of the walks that died. Whether more than one walk is left. */
bool tcsi_walks_prune(struct walks *walks);

/* Where to go on after a stretch that could not be followed. */
struct position tcsi_position_after(const struct stretch *stretch);

void tcsi_walks_clear(struct walks *walks);

#endif
