/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_GDB_HISTORY_H
#define TCS_EXPORT_GDB_HISTORY_H

/* The trace as gdb sees it: one program's threads, and a place among their instructions. */

#include "analysis/cursor/interval.h"
#include "analysis/stacks/threads.h"
#include "export/gdb/program.h"

/* A thread is its ID for gdb, which is its own where that can be. */
#define ANY_THREAD 0

/*
 * A thread is about to run the instruction at a position, and the others are where they last were.
 * The position after the last instruction is a place only for a thread whose trace ends in a fault.
 */
struct history_place {
	uint64_t position;
	uint32_t thread;
	bool in_trampoline; /* on its way there from an exception's handler */
};

struct history {
	struct debugged_program program;
	struct kept_interval interval;
	struct table threads, ids, contexts;
	bool failed;
	uint64_t length;
	struct history_place place;
};

/* What is known of one instruction. */
struct traced_instruction {
	const struct tcs_context *context;
	uint64_t address;
	bool is_suspect;
	bool has_time;
	uint64_t time;
};

/* Makes the decoder's pass, but sets no place. Close it even if this fails. */
struct tcs_error *tcsi_history_open(struct history *history, struct tcs_decoder *decoder,
				    bool kernel);
void tcsi_history_close(struct history *history);

/* The thread of a context, and whether it is the program's there. */
struct context_thread {
	const struct tcs_context *key;
	uint32_t thread;
	bool is_owned;
};

struct context_thread tcsi_history_thread(struct history *history,
					  const struct tcs_context *context);

/* The position must be below the length. */
struct tcs_error *tcsi_history_instruction(struct history *history, uint64_t position,
					   struct traced_instruction *instruction);

/* One of the program's threads that is alive at some position. */
struct live_thread {
	uint32_t id;
	const struct walker *walker; /* its stack is not empty */
};

struct live_threads {
	ARRAY(struct live_thread) list;
};

/* Replaces the list. The stacks hold until the history is next used. */
struct tcs_error *tcsi_history_threads(struct history *history, uint64_t position,
				       struct live_threads *threads);

/* The same for one; NULL if it is not alive there. */
struct tcs_error *tcsi_history_stack(struct history *history, uint64_t position, uint32_t thread,
				     const struct walker **walker);

#endif
