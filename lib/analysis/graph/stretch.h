/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_STRETCH_H
#define TCS_ANALYSIS_GRAPH_STRETCH_H

/*
 * What a thread runs between two losses of its stack. The root can turn out to have a caller at any
 * time, so a stretch is added to the whole tree only at its end. It begins as a list of calls, and
 * gets a tree of its own once that is full or a frame is watched.
 */

#include "analysis/graph/listed_calls.h"

/* A frame's tags. While the calls are listed, both are its index in the list. */
enum {
	TAG_NODE,
	TAG_CALL
};

/* Ranges of a path that ran in one node. */
struct counted_run {
	struct run_key {
		uint64_t node_and_count; /* in one, since loading what two stores wrote is slow */
		const struct path_range *const *ranges;
		const struct tcs_context *context;
		const struct tcs_mapping *mapping;
	} key;
	uint64_t times;
};

struct stretch {
	listed_calls list;
	bool has_tree;
	struct table nodes, ranges, runs;
	struct tree_calls calls;
	uint32_t root; /* the call of the bottom frame */
	const struct tcs_context *named; /* has the command's name from before any exec */
	uint32_t thread; /* in the tree's list, plus one; it outlasts the stretch */
};

/* What stretches are added to. Both kinds of calls become the tree's sites at the end. */
struct whole_tree {
	struct tree_calls listed; /* from lists */
	struct table sites; /* from trees */
	ARRAY(uint32_t) places, path; /* scratch */
};

/* NULL when memory runs out. */
struct stretch *tcsi_stretch_new(struct call_tree *tree);
void tcsi_stretch_free(struct stretch *stretch);

/* The parent of a new bottom root. It is like no other, so that the root's keys may change. */
static inline uint32_t parent_of_new_root(const struct stretch *stretch)
{
	return NO_NODE - 1 - (uint32_t)stretch->nodes.count;
}

/* These three are false when memory runs out. The first also changes the tags of the frames. */
bool tcsi_stretch_make_tree(struct stretch *stretch, struct thread *thread);

/* Adds the stretch to the whole tree, and empties it. */
bool tcsi_stretch_end(struct stretch *stretch, const struct thread *thread,
		      struct whole_tree *whole, bool is_last);

/* After the last stretch. */
bool tcsi_whole_tree_finish(struct whole_tree *whole);
void tcsi_whole_tree_clear(struct whole_tree *whole);

/* NULL when memory runs out. */
struct tree_range *tcsi_tree_add_range(struct table *ranges, uint32_t node,
				       const struct tcs_context *context, struct tcs_range range,
				       uint64_t times);

#endif
