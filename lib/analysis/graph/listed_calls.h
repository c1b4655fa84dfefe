/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_LISTED_CALLS_H
#define TCS_ANALYSIS_GRAPH_LISTED_CALLS_H

/*
 * The calls of a stretch in the order of their entries. In a short one few calls repeat, so making
 * its own tree would cost more than it saves: a trace of the kernel alone has one for each system
 * call.
 */

#include "analysis/graph/tree_calls.h"

#define MOST_LISTED 1024

/* In place of a caller's index. */
#define LISTED_BOTTOM UINT32_MAX /* the root that has no caller yet */
#define LISTED_INTERRUPT (UINT32_MAX - 1) /* or a signal, which is a root for good */

struct listed_call {
	uint64_t address;
	uint32_t caller; /* an index: a later one only for a root that has returned */
	uint32_t routine;
	uint64_t instructions;
	uint32_t call; /* its index in the tree, once it is there */
	bool was_called;
};

/* The first is a root. All zeros is an empty one; free the items. */
typedef ARRAY(struct listed_call) listed_calls;

/*
 * Adds them to a tree, with the given parents for the bottom root and for interrupts. False when
 * memory runs out.
 */
bool tcsi_add_listed_calls(struct tree_calls *calls, const struct thread *thread,
			   listed_calls *list, uint32_t bottom_parent, uint32_t interrupt_parent);

#endif
