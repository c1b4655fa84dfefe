/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_CALLS_H
#define TRACECS_CALLS_H

#include <stddef.h>
#include <stdint.h>

#include <tracecs/decoder.h>
#include <tracecs/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Instructions by call stack. It outlives its decoder, but not the capture. It owns the structs
 * below, which may gain members at the end. Errors and threads are as for the decoder.
 */
struct tcs_call_graph;

enum tcs_frame_kind {
	TCS_FRAME_FUNCTION = 0,
	TCS_FRAME_INLINED = 1,
	TCS_FRAME_SYSTEM_CALL = 2, /* under its caller, with the kernel's functions under it */
	TCS_FRAME_FAULT = 3, /* likewise, under the function that faulted */
	TCS_FRAME_INTERRUPT = 4, /* a root: not charged to what it interrupted */
	TCS_FRAME_SIGNAL = 5, /* likewise, with the handler under it */
	TCS_FRAME_UNTRACED = 6, /* missing or filtered code, between a caller and what it led to */
};

/* Something that appears on stacks, with its sums over all of them. */
struct tcs_frame {
	const char *name; /* in square brackets if it is no function, such as "[IRQ]" */
	const struct tcs_image *image; /* NULL unless it is a function or inlined */
	const struct tcs_function *function; /* NULL unless it is a function */
	enum tcs_frame_kind kind;
	uint64_t self;
	uint64_t total; /* with what it called; recursion counts once */
	uint64_t calls; /* traced entries, tail calls too; 0 if it is inlined */
	uint64_t self_cycles; /* shares of the cycle counts; 0 if the trace has none */
	uint64_t total_cycles;
	uint64_t starts; /* how often a stack began in it, with no entry traced */
};

/* One distinct stack of one thread. */
struct tcs_stack {
	const struct tcs_stack *caller; /* NULL for a root */
	const struct tcs_frame *frame; /* the innermost */
	const char *command; /* NULL if unknown */
	int64_t pid; /* -1 if unknown */
	int64_t tid;
	uint64_t self;
	uint64_t total;
	uint64_t calls;
	const char *task; /* the entry function of an RTOS's task or a coroutine; else NULL */
	uint64_t self_cycles; /* as for a frame */
	uint64_t total_cycles;
};

enum tcs_call_graph_flag {
	TCS_CALL_GRAPH_NO_INLINE = 1 << 0, /* inlined code stays with the function it is in */
};

/*
 * Makes the decoder's pass. With a `function`, only what ran between its entries and exits is
 * kept, and it is an error if it never ran. It is a name or a glob, or several on a line each.
 */
struct tcs_error *tcs_call_graph_new(struct tcs_decoder *decoder, const char *function,
				     unsigned flags, struct tcs_call_graph **result);
void tcs_call_graph_free(struct tcs_call_graph *graph);

/* How many are in the graph. */
uint64_t tcs_call_graph_instructions(const struct tcs_call_graph *graph);

/* Largest total first; NULL past the last. */
const struct tcs_frame *tcs_call_graph_frame_at(const struct tcs_call_graph *graph, size_t index);

/* Thread by thread and depth first, so a caller comes before its callees; NULL past the last. */
const struct tcs_stack *tcs_call_graph_stack_at(const struct tcs_call_graph *graph, size_t index);

enum tcs_call_entry {
	TCS_ENTRY_CALL = 0, /* by a call or an exception, or it is inlined */
	TCS_ENTRY_TAIL_CALL = 1,
	TCS_ENTRY_JUMP = 2, /* into its middle */
	TCS_ENTRY_UNSEEN = 3, /* the trace or the part began in it, or came back to it */
	TCS_ENTRY_RETURNED_TO = 4, /* it was the untraced caller of all before it */
};

enum tcs_call_exit {
	TCS_EXIT_RETURN = 0,
	TCS_EXIT_UNWOUND = 1, /* by longjmp or a C++ exception */
	TCS_EXIT_UNSEEN = 2, /* the trace lost track of it, or ended */
};

/* The entry into a frame, or the exit from it. It is valid during the callback. */
struct tcs_call_event {
	bool returns; /* this is the exit: each entry has one */
	const struct tcs_context *context;
	const char *name;
	enum tcs_frame_kind kind;
	const struct tcs_image *image; /* NULL unless it is a function or inlined */
	const struct tcs_function *function; /* NULL unless it is a function */
	uint32_t depth; /* from 0, in its stack */
	enum tcs_call_entry entry;
	uint64_t from; /* the number of its first instruction, as for TCS_BOUND_FROM */
	/* These tell of the exit. */
	enum tcs_call_exit exit;
	uint64_t to;
	uint64_t instructions; /* with what it called, but without interrupts and other threads */
	const char *task; /* as for a stack, as far as it is known yet */
	uint32_t stack; /* threads and tasks are numbered from 0, as they are met */
};

/* Returns false to end the pass early. */
typedef bool (*tcs_call_function)(void *data, const struct tcs_call_event *event);

/*
 * Makes the decoder's pass, and tells of each call and return in order. `function` and `flags` are
 * as for a call graph.
 */
struct tcs_error *tcs_decoder_calls(struct tcs_decoder *decoder, const char *function,
				    unsigned flags, tcs_call_function visit, void *data);

#ifdef __cplusplus
}
#endif

#endif
