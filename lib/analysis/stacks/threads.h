/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_THREADS_H
#define TCS_ANALYSIS_STACKS_THREADS_H

/* The stacks of all threads. What can change a later stack must also be saved in snapshot.c. */

#include "analysis/stacks/machine.h"

/* A recording, or a buffer outside one: thread IDs mean nothing beyond it. */
struct input {
	const void *key;
	uint64_t losses;
};

struct core {
	const struct tcs_source *key;
	struct walker *walker; /* that last ran here */
};

struct thread_key {
	const void *owner; /* the input; or the source, for a thread without an ID of its own */
	int64_t pid;
	int64_t tid;
};

struct thread_entry {
	struct thread_key key;
	struct walker *walker;
};

struct stacks {
	struct stack_observer observer;

	struct table inputs, cores, threads;
	const struct tcs_context *context; /* in which `walker` is running; or NULL */
	struct walker *walker;
	uint64_t position; /* instructions so far */
	uint64_t skipped; /* and those that came in no batch */
	bool before_part;
	bool timed; /* the CPUs' events come in the order of their timestamps */
	bool failed;
	struct routines routines;
};

/* By the thread's number. */
static inline struct walker *walker_at(const struct stacks *stacks, size_t index)
{
	return ((struct thread_entry *)table_entry(&stacks->threads, index))->walker;
}

void tcsi_stacks_forget_threads(struct stacks *stacks);

#endif
