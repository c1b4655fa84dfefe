// SPDX-License-Identifier: BSD-3-Clause
/* What exceptions, signals and untraced code do to a stack. */
#include "analysis/stacks/machine.h"

#include <string.h>

#include "analysis/stacks/idioms.h"
#include "analysis/stacks/unnamed.h"
#include "code/walk.h"
#include "flow/context.h"

static bool is_m_profile(const struct walker *walker)
{
	return config_is_m_profile(
		&((const struct source *)walker->thread.context->source)->config);
}

/* Where the last range must lead, or 0 if only the trace could tell. */
static uint64_t foreseen_address(const struct walker *walker)
{
	const struct tcs_range *last = &walker->last;
	uint64_t target;

	if (!(last->flags & TCS_RANGE_TAKEN))
		return last->end;
	if (last->branch == TCS_BRANCH_RETURN)
		return thread_top(&walker->thread)->return_address;
	return tcsi_range_target(context_of(walker->thread.context)->space, last, &target) ? target
											   : 0;
}

static bool is_near(const struct stack_frame *frame, uint64_t address)
{
	return frame->routine->kind != TCS_FRAME_INTERRUPT && frame->return_address &&
	       is_within_an_instruction(address, frame->return_address);
}

/* A new program starts at a function's first instruction, as a signal's handler does. */
static bool is_new_program(const struct walker *walker, size_t index, const struct spot *spot)
{
	const struct stack_frame *frame = &walker->thread.frames.items[index];
	const struct routine *caller = index ? frame[-1].routine : NULL;
	const struct tcs_mapping *mapping;

	if (frame->routine->kind != TCS_FRAME_SYSTEM_CALL)
		return false;
	if (strcmp(spot->routine->name, "_start") == 0 || strstr(frame->routine->name, "execve"))
		return true;
	if (!caller || !caller->function)
		return false;
	mapping = tcs_context_mapping(walker->thread.context, caller->start);
	return !mapping || mapping->image != caller->mapping->image;
}

/* The signal whose handler has returned, given the innermost exception; or that exception. */
static size_t finished_signal(const struct thread *thread, size_t index)
{
	const struct stack_frame *frames = thread->frames.items;

	return index >= 2 && frames[index - 2].routine->kind == TCS_FRAME_SIGNAL &&
			       frames[index - 1].entry == ENTRY_UNSEEN
		       ? index - 2
		       : index;
}

/* In a bare copy of memory, too many places pass for the start of a function. */
static bool may_be_handler(const struct spot *spot)
{
	const struct routine *routine = spot->routine;

	return routine && spot->address == routine->start &&
	       (routine->function->origin != TCS_FUNCTION_GUESS ||
		tcsi_image_machine(routine->mapping->image) != IMAGE_MACHINE_UNKNOWN);
}

/* Where the level is not traced, the core may still be one that runs no Linux. */
static bool may_get_signal(const struct walker *walker)
{
	const struct tcs_context *context = walker->thread.context;

	return context->exception_level <= 0 &&
	       ((const struct source *)context->source)->config.profile == PROFILE_A;
}

static bool is_debug_halt(const struct stack_frame *frame)
{
	return strcmp(frame->routine->name, "[debug-halt]") == 0;
}

static bool deliver_signal(struct walker *walker, size_t index, const struct spot *spot)
{
	uint64_t return_address;

	if (!may_be_handler(spot) || !may_get_signal(walker) ||
	    is_debug_halt(&walker->thread.frames.items[index]) ||
	    is_new_program(walker, index, spot))
		return false;
	index = finished_signal(&walker->thread, index);
	return_address = walker->thread.frames.items[index].return_address;
	tcsi_stack_return_through(walker, index);
	stack_push(walker, tcsi_routine_of_signal(walker->routines), ENTRY_CALL, return_address, 0);
	stack_push(walker, spot->routine, ENTRY_CALL, 0, 0);
	return true;
}

/* After an exception's frames have gone, the thread may be a step from where it was. */
static void settle(struct walker *walker, const struct spot *spot)
{
	const struct routine *top =
		walker->thread.frames.count ? thread_top(&walker->thread)->routine : NULL;

	if (top && top->kind == TCS_FRAME_UNTRACED)
		tcsi_stack_come_back(walker, spot);
	else if (top && top->function && spot->routine && top->start + top->size == spot->address)
		tcsi_stack_run_on(walker, spot);
	else if (top != spot->routine)
		tcsi_stack_start(walker, spot);
}

/* Outer exceptions end too when a signal's handler is done. */
static bool return_from_exception(struct walker *walker, const struct spot *spot, bool exactly)
{
	const struct stack_frame *frames = walker->thread.frames.items;
	bool innermost = true;

	for (size_t i = walker->thread.frames.count; i--;) {
		if (!frame_is_exception(&frames[i]))
			continue;
		if ((innermost || frames[i].routine->kind == TCS_FRAME_SIGNAL) &&
		    (exactly ? frames[i].return_address == spot->address
			     : is_near(&frames[i], spot->address))) {
			tcsi_stack_return_through(walker, i);
			settle(walker, spot);
			return true;
		}
		innermost = false;
	}
	return false;
}

static bool resume(struct walker *walker, const struct spot *spot)
{
	size_t count = frames_to_exception(&walker->thread);

	return count && (return_from_exception(walker, spot, true) ||
			 deliver_signal(walker, count - 1, spot) ||
			 return_from_exception(walker, spot, false));
}

static void end_exception(struct walker *walker, const struct spot *spot)
{
	size_t count = frames_to_exception(&walker->thread);
	const struct stack_frame *frames = walker->thread.frames.items;

	if (resume(walker, spot))
		return;
	/* Elsewhere in the same function is a fault's fix-up; an interrupt has changed tasks. */
	if (count > 1 && frames[count - 2].routine == spot->routine &&
	    (frames[count - 1].routine->kind == TCS_FRAME_FAULT ||
	     !frames[count - 1].return_address)) {
		tcsi_stack_return_through(walker, count - 1);
		return;
	}
	if (count)
		tcsi_stack_return_through(walker, count - 1);
	if (count || (may_be_handler(spot) && may_get_signal(walker)))
		tcsi_stack_start(walker, spot);
	else
		tcsi_stack_start_in_caller(walker, spot, true);
}

/* An exception's frame is on top, and its handler ran unseen. */
static void after_unseen_handler(struct walker *walker, const struct spot *spot)
{
	bool privileged = walker->thread.context->exception_level > 0 || is_m_profile(walker);

	if (resume(walker, spot) || !spot->routine)
		return;
	if (privileged && spot->address == spot->routine->start) {
		stack_push(walker, tcsi_routine_of_untraced(walker->routines), ENTRY_CALL, 0, 0);
		stack_push(walker, spot->routine, ENTRY_CALL, 0, 0);
	} else {
		tcsi_stack_start(walker, spot);
	}
}

static void after_untraced(struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct stack_frame *top = thread->frames.count ? thread_top(thread) : NULL;

	if (top && frame_is_exception(top))
		after_unseen_handler(walker, spot);
	else if (!top || top->routine->kind == TCS_FRAME_UNTRACED)
		tcsi_stack_come_back(walker, spot);
	else
		tcsi_stack_start(walker, spot);
}

static void after_filter(struct walker *walker, const struct spot *spot)
{
	const struct tcs_range *last = &walker->last;

	if (foreseen_address(walker) == spot->address) {
		tcsi_stack_branch(walker, spot);
	} else if (last->flags & TCS_RANGE_TAKEN) {
		tcsi_stack_branch_away(walker);
		after_untraced(walker, spot);
	} else {
		/* No branch led out of the filter, so tracing was switched off for a while. */
		tcsi_stack_start(walker, spot);
	}
}

static void enter_handler(struct walker *walker, const struct spot *spot)
{
	if (walker->has_handler && walker->handler != spot->address)
		after_unseen_handler(walker, spot);
	else if (spot->routine)
		stack_push(walker, spot->routine, ENTRY_CALL, 0, 0);
}

/* The trace has no packet for these in A32 and T32, unless the core is a Cortex-M. */
static bool jumped_out_of_exception(const struct walker *walker)
{
	return walker->last.branch == TCS_BRANCH_INDIRECT_JUMP && walker->last.isa != TCS_ISA_A64 &&
	       !is_m_profile(walker) &&
	       tcsi_jump_ends_exception(walker->thread.context, last_instruction(walker),
					walker->last.isa);
}

static bool handler_has_switched(const struct thread *thread)
{
	for (size_t i = thread->frames.count; i--;)
		if ((thread->frames.items[i].marks & MARK_SWITCHED) ||
		    frame_is_exception(&thread->frames.items[i]))
			return thread->frames.items[i].marks & MARK_SWITCHED;
	return false;
}

/* A coroutine can be made of setjmp() and longjmp(), but then calls both from one function. */
static bool only_unwinds(const struct thread *thread)
{
	size_t below = frames_below_unwinder(thread);

	return below < thread->frames.count &&
	       !(below && (thread->frames.items[below - 1].marks & MARK_SET_JUMP));
}

bool tcsi_stack_may_switch(struct walker *walker, const struct spot *spot)
{
	const struct tcs_range *last = &walker->last;
	const struct thread *thread = &walker->thread;
	bool branched = walker->pause == PAUSE_NONE && (last->flags & TCS_RANGE_TAKEN);

	if (!thread->frames.count)
		return false;
	if (branched && jumped_out_of_exception(walker))
		walker->pause = PAUSE_RETURNING;
	if (walker->pause == PAUSE_RETURNING)
		return handler_has_switched(thread);
	return branched && (thread_top(thread)->marks & MARK_SWITCHED) && !only_unwinds(thread) &&
	       (last->branch == TCS_BRANCH_RETURN ||
		(last->branch == TCS_BRANCH_INDIRECT_JUMP &&
		 (!spot || spot->routine != thread_top(thread)->routine)));
}

bool tcsi_stack_ran_unseen(const struct walker *walker, const struct spot *spot)
{
	const struct stack_frame *top =
		walker->thread.frames.count ? thread_top(&walker->thread) : NULL;

	if (walker->pause == PAUSE_FILTERED)
		return !(walker->last.flags & TCS_RANGE_TAKEN) && walker->last.end != spot->address;
	return top && walker->pause != PAUSE_NONE && is_debug_halt(top) &&
	       top->return_address != spot->address;
}

void tcsi_stack_arrive(struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct tcs_range *last = &walker->last;

	if (walker->pause == PAUSE_UNTRACED)
		after_untraced(walker, spot);
	else if (!thread->frames.count)
		tcsi_stack_start(walker, spot);
	else if (walker->pause == PAUSE_PREEMPTED)
		settle(walker, spot);
	else if (walker->pause == PAUSE_ENTERING)
		enter_handler(walker, spot);
	else if (walker->pause == PAUSE_RETURNING)
		end_exception(walker, spot);
	else if (walker->pause == PAUSE_FILTERED ||
		 (!(last->flags & TCS_RANGE_TAKEN) && last->end != spot->address))
		after_filter(walker, spot);
	else
		tcsi_stack_branch(walker, spot);
	walker->pause = spot->routine ? PAUSE_NONE : PAUSE_UNTRACED;
	if (!spot->routine || *walker->failed ||
	    (thread->frames.count && thread_top(thread)->routine == spot->routine))
		return;
	/* A call that ends a function returns into the next one. */
	if (thread->frames.count && thread_top(thread)->routine->function)
		stack_push(walker, spot->routine, ENTRY_SIDEWAYS,
			   thread_top(thread)->return_address, 0);
	else
		tcsi_stack_start(walker, spot);
}

/* Without an address in the trace: a Cortex-M tail chain, or ETMv3. */
static uint64_t infer_return(struct walker *walker)
{
	struct thread *thread = &walker->thread;
	size_t count = frames_to_exception(thread);
	struct spot spot = { .isa = walker->last.isa };
	const struct tcs_mapping *mapping;

	if (walker->pause == PAUSE_RETURNING && !count) {
		tcsi_stack_start(walker, &spot);
	} else if (walker->pause == PAUSE_RETURNING) {
		spot.address = thread->frames.items[count - 1].return_address;
		tcsi_stack_return_through(walker, count - 1);
	} else if (walker->pause == PAUSE_NONE && thread->frames.count) {
		spot.address = foreseen_address(walker);
		mapping = spot.address ? tcs_context_mapping(thread->context, spot.address) : NULL;
		if (stack_find_spot(walker, mapping, spot.address, spot.isa, &spot) && spot.routine)
			tcsi_stack_arrive(walker, &spot);
	}
	return spot.address;
}

void tcsi_stack_exception(struct walker *walker, const struct tcs_event *event,
			  const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct routine *interrupted = NULL, *routine;
	/* Which task it interrupted shows only when it returns. */
	uint8_t switched = !spot && tcsi_stack_may_switch(walker, NULL) ? MARK_SWITCHED : 0;
	uint64_t return_address = spot ? spot->address : infer_return(walker);
	/* The address after a function's last instruction, such as an svc, is not in the next. */
	bool in_sequence = walker->pause == PAUSE_NONE && thread->frames.count &&
			   walker->last.branch == TCS_BRANCH_NONE &&
			   walker->last.end == return_address;
	uint64_t site = in_sequence ? last_instruction(walker) : return_address;

	if (spot && !in_sequence)
		tcsi_stack_arrive(walker, spot);
	if (thread->frames.count && thread_top(thread)->routine->function)
		interrupted = thread_top(thread)->routine;
	routine = tcsi_routine_of_exception(walker->routines, thread, event, return_address,
					    walker->last.isa);
	if (routine && routine->kind == TCS_FRAME_FAULT && interrupted &&
	    routine_holds(interrupted, return_address))
		site = return_address;
	stack_push(walker, routine, ENTRY_CALL, return_address,
		   interrupted && routine_holds(interrupted, site) ? site : 0);
	if (!*walker->failed)
		thread_top(thread)->marks |= switched;
	walker->pause = PAUSE_ENTERING;
	walker->has_handler = event->exception.has_target;
	walker->handler = event->exception.target;
}

void tcsi_stack_filtered(struct walker *walker)
{
	if (walker->root_returns && walker->pause == PAUSE_RETURNING &&
	    !frames_to_exception(&walker->thread))
		walker->root_returns->broken = true;
	if (walker->pause == PAUSE_NONE && walker->thread.frames.count)
		walker->pause = PAUSE_FILTERED;
	else if (walker->pause == PAUSE_ENTERING || !walker->thread.frames.count)
		walker->pause = PAUSE_UNTRACED;
}
