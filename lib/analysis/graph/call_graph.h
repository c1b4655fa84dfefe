/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_GRAPH_CALL_GRAPH_H
#define TCS_ANALYSIS_GRAPH_CALL_GRAPH_H

#include <tracecs/calls.h>

#include "image/source/inlines.h"
#include "pass/consumer.h"
#include "util/array.h"

/* Beside the public flags: keep which ranges ran in each stack. It takes more time and memory. */
#define CALL_GRAPH_RANGES (1U << 16)

struct graph_frame {
	struct tcs_frame public;
	size_t index; /* in the graph's frames */
};

struct graph_stack {
	struct tcs_stack public;
	uint32_t index; /* in the graph's stacks */
	uint32_t end; /* the index after its last descendant; callees come largest first */
	uint32_t depth; /* 0 for a root */
	uint32_t thread; /* from 0 */
	const struct tcs_source *source; /* where the thread last ran */
	uint32_t recursion; /* how often its frame is among its callers */
	const struct inline_scope *scope; /* if it is inlined: one of the places where it is */
};

/*
 * The calls from one instruction in one stack. `callee` is never inlined, and its caller is the
 * innermost frame at the instruction. Roots have no sites.
 */
struct graph_site {
	const struct graph_stack *callee;
	const struct tcs_mapping *mapping; /* of the instruction; NULL if there is none */
	uint64_t address; /* at run time */
	uint64_t calls; /* 0 if only the return was traced */
	uint64_t instructions; /* inclusive; those of a callee's sites add up to its total */
};

/* A range, or its part in the stack's innermost frame: then it has no branch unless it is last. */
struct graph_range {
	const struct graph_stack *stack;
	struct tcs_count count;
};

struct tcs_call_graph {
	const struct tcs_decoder *decoder;
	uint64_t instructions;
	uint32_t thread_count;
	ARRAY(struct graph_frame *) frames;
	ARRAY(struct graph_stack) stacks;
	ARRAY(struct graph_site) sites;
	ARRAY(struct graph_range) ranges; /* with CALL_GRAPH_RANGES; they add up to each `self` */
};

/* Gives what tcs_call_graph_new() would, and takes private flags too. */
struct consumer tcsi_call_graph_consumer(struct tcs_decoder *decoder, const char *function,
					 unsigned flags, struct tcs_call_graph **result);

static inline const struct graph_frame *graph_frame_of(const struct tcs_frame *frame)
{
	return (const struct graph_frame *)frame;
}

static inline const struct graph_stack *graph_stack_of(const struct tcs_stack *stack)
{
	return (const struct graph_stack *)stack;
}

/* All calls between two frames. */
struct graph_edge {
	const struct tcs_frame *caller, *callee;
	uint64_t calls;
	uint64_t instructions; /* 0 for the part that is recursion, so edges add up to `total` */
};

/* Largest first. The caller frees the array. */
bool tcsi_call_graph_edges(const struct tcs_call_graph *graph, struct graph_edge **edges,
			   size_t *count);

#endif
