/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_CALL_TOTALS_H
#define TCS_ANALYSIS_GRAPH_CALL_TOTALS_H

/* What call_sums.c counts for each thread, and the totals of all. */

#include "analysis/graph/call_graph.h"
#include "analysis/graph/frames.h"

struct presence {
	struct presence_key {
		uint32_t frame, level;
	} key;
	uint32_t depth; /* how often it is on the stack */
	uint64_t left; /* the thread's instructions at the end of its latest matched call */
	uint32_t edges; /* a list of those into it, by index plus one */
};

struct edge {
	struct edge_key {
		uint32_t caller; /* a frame; NO_FRAME for a root */
		uint32_t callee; /* a presence */
	} key;
	uint64_t calls; /* those that were matched; the others are added at the end */
	uint64_t matched_instructions; /* with recursion */
	uint64_t instructions;
	/* Those from before the stack was last lost. Later ones may yet prove to be recursion. */
	uint64_t certain, losses;
	uint32_t next;
};

/* One edge that a call or a run goes along. */
struct link {
	uint32_t edge, presence;
	/* Of a run: in this inlined function, without those where it recurs. */
	uint32_t instructions;
	uint32_t own; /* and not in any that is inlined into it */
};

/* The links of what is inlined at a call or in a run. A call's last link leads to its callee. */
struct chain {
	uint32_t first, count;
	uint32_t function; /* the frame of the caller, or of the run */
	uint64_t amount; /* a call's instructions, or how often the run ran */
};

struct call {
	struct call_key {
		uint64_t site;
		uint32_t caller, callee; /* routines, by number */
		uint64_t level;
	} key;
	struct chain chain;
	uint32_t edge, presence; /* as in its last link, which is mostly its only one */
	uint64_t calls;
};

struct run {
	struct run_key {
		uint64_t identity; /* the list of its ranges; or else the address of its one */
		uint32_t size, level;
		uint64_t mapping;
	} key;
	struct chain chain;
};

struct thread_sums {
	struct table presences, edges, calls, runs;
	ARRAY(struct link) links;
	uint64_t losses;
	/* A root that has returned. It gets a caller if the next root is one. */
	const struct routine *returned;
	uint64_t returned_instructions;
	bool root_was_called;
};

static inline struct presence *presence_at(const struct thread_sums *sums, uint32_t index)
{
	return (struct presence *)(void *)sums->presences.entries + index;
}

static inline struct edge *edge_at(const struct thread_sums *sums, uint32_t index)
{
	return (struct edge *)(void *)sums->edges.entries + index;
}

static inline struct call *call_at(const struct thread_sums *sums, uint32_t index)
{
	return (struct call *)(void *)sums->calls.entries + index;
}

static inline struct run *run_at(const struct thread_sums *sums, uint32_t index)
{
	return (struct run *)(void *)sums->runs.entries + index;
}

struct total_edge {
	struct edge_key key; /* of two frames */
	uint64_t calls, instructions;
};

struct call_totals {
	struct table frames, edges;
	routine_frames routines;
};

#define CALL_TOTALS_EMPTY      \
	((struct call_totals){ \
		KNOWN_FRAMES_EMPTY, TABLE_OF(struct total_edge, struct edge_key), { 0 } })

/* These are false when memory runs out. The first changes the sums. */
bool tcsi_call_totals_add(struct call_totals *totals, const struct thread_sums *sums);
bool tcsi_call_totals_write(const struct call_totals *totals, struct tcs_call_graph *graph);

#endif
