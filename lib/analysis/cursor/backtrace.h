/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_CURSOR_BACKTRACE_H
#define TCS_ANALYSIS_CURSOR_BACKTRACE_H

#include <tracecs/cursor.h>

#include "analysis/stacks/stacks.h"

/* Of the stacks as they are now. NULL when memory runs out. */
struct tcs_backtrace *tcsi_backtrace_new(const struct stacks *stacks);

/* Whether it is in the system call that ends it. */
bool tcsi_thread_has_exited(const struct thread *thread);

/* For a backtrace that is made thread by thread. NULL, or false, when memory runs out. */
struct walker;
struct tcs_backtrace *tcsi_backtrace_empty(void);
bool tcsi_backtrace_add(struct tcs_backtrace *backtrace, const struct walker *walker);

#endif
