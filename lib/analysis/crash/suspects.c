// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/crash/suspects.h"

#include <stdio.h>

#include "analysis/cursor/backtrace.h"
#include "pass/crash_signs.h"
#include "util/text.h"

#define SYSTEM_CALL_PREFIX "[syscall "

bool tcsi_stack_copy(struct stack_copy *copy, const struct thread *thread, size_t count,
		     uint64_t address)
{
	struct walker *walker = &copy->walker;

	walker->thread.frames.count = 0;
	if (!ARRAY_RESERVE(&walker->thread.frames, count + 1))
		return false;
	if (count)
		memcpy(walker->thread.frames.items, thread->frames.items,
		       count * sizeof(struct stack_frame));
	walker->thread.frames.count = count;
	walker->thread.context = thread->context;
	walker->thread.task = thread->task;
	walker->last = (struct tcs_range){ .end = address };
	return true;
}

static uint64_t address_of(const struct thread *thread)
{
	return last_instruction((const struct walker *)thread);
}

/* Whether the frame is a system call, and the test holds for its name. */
static bool is_call_that(const struct stack_frame *frame, bool (*test)(const char *name))
{
	const char *name = frame->routine->name;
	char bare[32];

	if (frame->routine->kind != TCS_FRAME_SYSTEM_CALL || !starts_with(name, SYSTEM_CALL_PREFIX))
		return false;
	name += strlen(SYSTEM_CALL_PREFIX);
	snprintf(bare, sizeof(bare), "%.*s", (int)strcspn(name, "]"), name);
	return test(bare);
}

static bool take_fault(struct suspect *suspect, const struct open_fault *open)
{
	const struct thread *thread = suspect->thread, *before = &open->at_branch.walker.thread;
	bool ok = before->frames.count ? tcsi_stack_copy(&suspect->at_fault, before,
							 before->frames.count, address_of(before))
				       : tcsi_stack_copy(&suspect->at_fault, thread, open->frame,
							 open->fault.address);

	suspect->fault = open->fault;
	suspect->at_fault.walker.thread.context = open->fault.context;
	suspect->kernel_ran = suspect->kernel_killed = false;
	for (size_t i = open->frame; i < thread->frames.count; i++) {
		const struct routine *routine = thread->frames.items[i].routine;

		suspect->kernel_ran |= routine->function && image_is_kernel(routine_image(routine));
		suspect->kernel_killed |= routine->function && (!strcmp(routine->name, "do_exit") ||
								strstr(routine->name, "coredump"));
	}
	return ok;
}

/* A signal has no call site, only the place that it interrupted. */
static uint64_t fatal_place(const struct stack_frame *frame)
{
	return frame->routine->kind == TCS_FRAME_SIGNAL ? frame->return_address : frame->site;
}

/* The frame at `index` is the fatal call. The stack is kept up to `count` frames. */
static bool take_call(struct suspect *suspect, enum fault_cause cause, size_t index, size_t count,
		      uint64_t position)
{
	const struct thread *thread = suspect->thread;
	const struct stack_frame *frames = thread->frames.items;

	suspect->fault =
		(struct fault){ .cause = cause,
				.context = thread->context,
				.address = fatal_place(&frames[index]),
				.has_handler = frames[index].routine->kind == TCS_FRAME_SIGNAL,
				.position = position,
				.branches = suspect->branches };
	for (size_t age = 0; age < MIN(suspect->branches.count, LAST_BRANCHES); age++)
		if (branch_of_age(&suspect->branches, age)->from == frames[index].site)
			suspect->fault.isa = branch_of_age(&suspect->branches, age)->isa;
	suspect->kernel_ran = false;
	return tcsi_stack_copy(&suspect->at_fault, thread, count,
			       count < thread->frames.count ? fatal_place(&frames[count])
							    : address_of(thread));
}

/* Linux handles the faults of its own code, unless it calls die(). */
static const struct open_fault *fatal_fault(const struct suspect *suspect)
{
	for (size_t i = 0;
	     i < suspect->faults.count - suspect->awaits_frame - suspect->has_ended_fault; i++) {
		const struct fault *fault = &suspect->faults.items[i].fault;
		const struct tcs_mapping *mapping =
			tcs_context_mapping(fault->context, fault->address);

		if (!(fault->address >> 63 && fault->context->exception_level > 0) &&
		    !(mapping && image_is_kernel(mapping->image)))
			return &suspect->faults.items[i];
	}
	return NULL;
}

void tcsi_suspect_take_system_call(struct suspect *suspect)
{
	const struct stack_frame *call = thread_top(suspect->thread);

	if (is_call_that(call, tcsi_call_sends_signal))
		suspect->has_sent_signal = true;
	else if (!is_call_that(call, tcsi_call_unblocks_signals))
		suspect->has_sent_signal = false;
}

/*
 * A signal that is sent while it is blocked arrives when the handler returns, or at sigprocmask(),
 * as in the raise() of musl and older glibc. Returns the number of frames up to that one; or else
 * 0.
 */
static size_t frames_to_unblocking(const struct thread *thread)
{
	const struct stack_frame *frames = thread->frames.items;
	size_t count = thread->frames.count, call = frames_to_exception(thread);
	bool unblocks = call && is_call_that(&frames[call - 1], tcsi_call_unblocks_signals);

	count = unblocks ? call - 1 : count;
	/* What a handler returns to may not have been traced. */
	if (count > 1 && (frames[count - 1].entry == ENTRY_UNSEEN ||
			  frames[count - 1].routine->kind == TCS_FRAME_UNTRACED))
		count--;
	if (count && frames[count - 1].routine->kind == TCS_FRAME_SIGNAL)
		return count;
	return unblocks ? call : 0;
}

bool tcsi_suspect_lose_stack(struct suspect *suspect, uint64_t position)
{
	const struct thread *thread = suspect->thread;
	const struct stack_frame *frames = thread->frames.items;
	const struct open_fault *open = fatal_fault(suspect);
	size_t count = thread->frames.count, aborts = 0, calls = 0;

	if (!tcsi_stack_copy(&suspect->last, thread, count, address_of(thread)))
		return false;
	suspect->position = position;
	suspect->has_exited = tcsi_thread_has_exited(thread);
	suspect->ends_process = false;
	for (size_t i = 0; i < count; i++) {
		const struct routine *routine = frames[i].routine;

		if (!aborts &&
		    ((frames[i].site && frames[i].site == suspect->abort_site) ||
		     tcsi_fatal_function(routine_image(routine), routine->name) == FATAL_ABORT))
			aborts = i + 1;
		calls = routine->kind == TCS_FRAME_SYSTEM_CALL ? i + 1 : calls;
		suspect->ends_process |= is_call_that(&frames[i], tcsi_call_ends_process);
	}
	if (suspect->is_certain)
		return true;
	suspect->spins_in =
		frames[frames_to_exception(thread) == count && count > 1 ? count - 2 : count - 1]
			.routine;
	if (open)
		return take_fault(suspect, open);
	if (aborts)
		return take_call(suspect, CAUSE_ABORT, aborts - 1,
				 calls > aborts ? calls - 1 : count, position);
	if (calls && is_call_that(&frames[calls - 1], tcsi_call_sends_signal))
		return take_call(suspect, CAUSE_SIGNAL, calls - 1, calls - 1, position);
	calls = suspect->has_sent_signal ? frames_to_unblocking(thread) : 0;
	return !calls || take_call(suspect, CAUSE_SIGNAL, calls - 1, calls - 1, position);
}

bool tcsi_suspect_take_oops(struct suspect *suspect, enum fault_cause cause, uint64_t position)
{
	const struct thread *thread = suspect->thread;
	size_t count = thread->frames.count;
	const struct open_fault *open =
		suspect->faults.count ? &suspect->faults.items[suspect->faults.count - 1] : NULL;
	bool ok = open && open->frame + 1 == frames_to_exception(thread) &&
				  open->fault.context->exception_level
			  ? take_fault(suspect, open)
			  : take_call(suspect, cause, count - 1, count - 1, position);

	suspect->fault.is_oops = cause == CAUSE_OOPS;
	suspect->is_certain = true;
	return ok;
}

void tcsi_suspect_clear(struct suspect *suspect)
{
	for (size_t i = 0; i < suspect->faults.count; i++)
		stack_copy_clear(&suspect->faults.items[i].at_branch);
	free(suspect->faults.items);
	stack_copy_clear(&suspect->last);
	stack_copy_clear(&suspect->at_fault);
}
