/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_CRASH_SUSPECTS_H
#define TCS_ANALYSIS_CRASH_SUSPECTS_H

/* What each thread was doing when it was last seen, from which the one that crashed is chosen. */

#include <stdlib.h>

#include "analysis/crash/crash.h"
#include "analysis/stacks/machine.h"

/* A copy of a stack. It holds routines, so it is of use only until the pass has ended. */
struct stack_copy {
	struct walker walker; /* it has no frames if there is no copy */
};

/* A fault whose frame is still on the stack, or that of the signal that came of it. */
struct open_fault {
	struct fault fault;
	size_t frame; /* its index */
	bool returns_past_fault; /* to the instruction after the one at fault */
	struct stack_copy at_branch; /* for a wild one, which may have taken the stack with it */
};

struct suspect {
	const struct thread *thread;
	struct branches branches;
	struct branch pending; /* taken, but its target has not shown yet; else its kind is 0 */
	ARRAY(struct open_fault) faults; /* innermost last */
	uint64_t
		abort_site; /* the last call of abort(); lazy binding takes the place of its stub */
	bool has_sent_signal; /* and no other system call has come since, but to unblock signals */
	bool awaits_frame; /* the last of those is about to get it */
	bool has_ended_fault; /* the frame of the last has just gone */

	/* From when its stack was lost, as it is at the end of the trace. */
	bool is_unwinding;
	struct stack_copy last;
	struct fault fault; /* that it may have died of */
	struct stack_copy at_fault;
	const struct routine *spins_in; /* a handler that may go on after the loss */
	bool is_certain; /* an oops, or a fault that a reset followed: nothing can undo it */
	bool kernel_ran, kernel_killed; /* under that fault */
	bool has_exited, ends_process, has_crashed;
	uint64_t losses, position; /* in the pass, by then */
};

/* The `count` outermost frames, with the innermost at `address`. False when memory runs out. */
bool tcsi_stack_copy(struct stack_copy *copy, const struct thread *thread, size_t count,
		     uint64_t address);

static inline void stack_copy_clear(struct stack_copy *copy)
{
	free(copy->walker.thread.frames.items);
	*copy = (struct stack_copy){ 0 };
}

/* The top frame is a new system call. */
void tcsi_suspect_take_system_call(struct suspect *suspect);

/* These two look at the thread's whole stack. They are false when memory runs out. */
bool tcsi_suspect_lose_stack(struct suspect *suspect, uint64_t position);

/* The top frame is the kernel's die() or panic(). */
bool tcsi_suspect_take_oops(struct suspect *suspect, enum fault_cause cause, uint64_t position);

void tcsi_suspect_clear(struct suspect *suspect);

#endif
