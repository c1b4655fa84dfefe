/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_RETURNS_H
#define TCS_ANALYSIS_STACKS_RETURNS_H

/* A suspended task is known by the addresses that its frames will return to. */

#include "analysis/stacks/machine.h"

/* For a walker that may be switching tasks. It gets none if it has nowhere to come back to. */
bool tcsi_returns_of_stack(const struct walker *walker, struct returns *returns);

/* The return that the walker's switch makes. */
struct return_point tcsi_return_of_switch(const struct walker *walker, const struct spot *spot);

/* Appends the points from number `first` on. These two are false when memory runs out. */
bool tcsi_returns_append(struct returns *to, const struct returns *from, size_t first);

/* Equal for equal addresses, so that many stacks can be compared quickly. */
uint64_t tcsi_returns_digest(const struct returns *returns);

struct match {
	bool fits;
	size_t first; /* the point of the stack at which it was resumed */
	size_t depth; /* the points of the stack before this one are used up */
	size_t explained; /* how many of those seen; the others lie below the known stack */
};

/* Whether a stack can have made the returns that were seen, of which only `count` are looked at. */
struct match tcsi_returns_match(const struct returns *stack, const struct returns *seen,
				size_t count);

/* Whether it waits where Linux keeps many idle threads, most of which a trace never meets. */
bool tcsi_returns_are_common(const struct returns *stack);

/* The index of the frame of a task's entry function; the number of frames if none is known. */
size_t tcsi_entry_frame(const struct thread *thread);

/* That function's name, or else the best that there is; NULL for a stack without functions. */
const char *tcsi_task_name(const struct walker *walker);

/* Whether it is the scheduler's or the C library's code that calls entry functions. */
bool tcsi_starts_tasks(const struct routine *routine);

#endif
