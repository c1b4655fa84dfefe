// SPDX-License-Identifier: BSD-3-Clause
/*
 * A guessed function may hold several real ones, and a call into its middle shows where another
 * starts. That one gets a routine of its own, which holds for as long as its frame is on the
 * stack. Nothing is remembered beyond that, so the result is the same wherever decoding began.
 */
#include "analysis/stacks/unnamed.h"

#include "analysis/stacks/idioms.h"
#include "image/instructions/isa.h"

/* Frames. It bounds the time for each branch in a deep stack. */
#define DEEPEST_SEARCH 64

/* An indirect jump between functions is a tail call, unless it goes back into a caller. */
static bool may_resume_caller(const struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct stack_frame *top = thread_top(thread);

	return top->return_address == spot->address || (top->marks & MARK_SWITCHED) ||
	       is_unwinding(thread) ||
	       tcsi_jump_unwinds(thread->context, last_instruction(walker), walker->last.isa);
}

/* A wrong guess can cut a function in two, whose parts then jump into each other. */
static bool is_in_chain(const struct thread *thread, const struct routine *guessed)
{
	for (size_t i = thread->frames.count; i--;) {
		if (thread->frames.items[i].routine->guessed == guessed)
			return true;
		if (!frame_is_chained(&thread->frames.items[i]))
			break;
	}
	return false;
}

static bool enters_function(const struct walker *walker, const struct spot *spot,
			    enum tcs_branch branch)
{
	const struct thread *thread = &walker->thread;

	if (branch_is_call(branch))
		return spot->address != walker->last.end;
	if (branch == TCS_BRANCH_INDIRECT_JUMP)
		return !(thread_top(thread)->routine->guessed &&
			 is_in_chain(thread, spot->routine)) &&
		       !may_resume_caller(walker, spot);
	return branch == TCS_BRANCH_JUMP && !thread_top(thread)->routine->guessed &&
	       !(walker->last.flags & TCS_RANGE_CONDITIONAL) && !is_in_chain(thread, spot->routine);
}

/* Of the innermost of the lowest `count` frames that holds the spot. */
static struct routine *routine_on_stack(const struct walker *walker, size_t count,
					const struct spot *spot)
{
	for (size_t i = count; i-- && count - i <= DEEPEST_SEARCH;) {
		const struct routine *routine = walker->thread.frames.items[i].routine;

		if (routine->guessed == spot->routine && routine_holds(routine, spot->address))
			return tcsi_routine_entered_at(walker->routines, spot->routine,
						       routine->start, spot->isa);
	}
	return spot->routine;
}

struct routine *tcsi_stack_unnamed_routine(const struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	size_t count = thread->frames.count;
	enum tcs_branch branch;

	if (!count || spot->address == spot->routine->start ||
	    (!spot->routine->holds_others && thread_top(thread)->routine == spot->routine &&
	     !branch_is_call(walker->last.branch)))
		return spot->routine;
	branch = walker->pause == PAUSE_NONE ? tcsi_stack_taken_branch(walker) : TCS_BRANCH_NONE;
	if (branch && enters_function(walker, spot, branch))
		return tcsi_routine_entered_at(walker->routines, spot->routine, spot->address,
					       spot->isa);
	if (branch_is_indirect(branch) && thread_top(thread)->return_address == spot->address)
		count = chain_base(thread, count - 1);
	return spot->routine->holds_others ? routine_on_stack(walker, count, spot) : spot->routine;
}
