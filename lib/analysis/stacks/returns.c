// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/returns.h"

#include <fnmatch.h>
#include <lzma.h>

#include "analysis/stacks/idioms.h"

/* The frames of cpu_switch_to(), __switch_to(), __schedule() and schedule() return first. */
#define RETURNS_FROM_SCHEDULE 4
/* A coroutine that has called setjmp() leaves by longjmp() or setcontext(), in at most so many
 * frames. */
#define RETURNS_TO_SET_JUMP 4

/* A handler that switches tasks has ended, and the task goes on where it was interrupted. */
static size_t resumed_frame(const struct walker *walker)
{
	const struct thread *thread = &walker->thread;
	size_t exception = frames_to_exception(thread);

	return walker->pause == PAUSE_RETURNING && exception ? exception - 1
							     : thread->frames.count - 1;
}

bool tcsi_returns_of_stack(const struct walker *walker, struct returns *returns)
{
	const struct thread *thread = &walker->thread;
	bool in_exception = true;

	returns->points.count = 0;
	returns->broken = false;
	for (size_t i = thread->frames.count ? resumed_frame(walker) + 1 : 0;
	     i-- && !returns->broken;) {
		bool switched = thread->frames.items[i].marks & MARK_SWITCHED;
		const struct stack_frame *frame = &thread->frames.items[i = chain_base(thread, i)];
		struct return_point point = { frame->return_address, i ? frame[-1].routine : NULL,
					      (uint32_t)i, frame_is_exception(frame),
					      !returns->points.count ||
						      (switched && in_exception) };

		in_exception &= !point.from_exception;
		point.resumable |= in_exception && i && (frame[-1].marks & MARK_SET_JUMP) &&
				   returns->points.count < RETURNS_TO_SET_JUMP;
		/* A signal's handler returns to code that is not on the stack. */
		if (!point.address && returns->points.count && i &&
		    frame[-1].routine->kind == TCS_FRAME_SIGNAL)
			point = (struct return_point){ .frame = point.frame };
		/* Other handlers have no return address, and code that was not traced hides its
		 * own. */
		if (!point.address && !(i && (point.from_exception || !point.routine)))
			returns->broken = i && !frame_is_exception(frame - 1);
		else if (returns->points.count == MOST_RETURNS)
			returns->broken = true;
		else if (!ARRAY_PUSH(&returns->points, point))
			return false;
	}
	return true;
}

/*
 * A task need not go on after its call of the switch, but does in the same function: where it
 * called setjmp(), or at a label, as in glibc's swapcontext().
 */
struct return_point tcsi_return_of_switch(const struct walker *walker, const struct spot *spot)
{
	bool elsewhere = walker->pause == PAUSE_NONE && spot->routine &&
			 spot->address != spot->routine->start &&
			 (is_unwinding(&walker->thread) ||
			  !tcsi_call_before(walker->thread.context, spot->address, spot->isa));

	return (struct return_point){ .address = spot->address,
				      .routine = elsewhere ? spot->routine : NULL };
}

bool tcsi_returns_append(struct returns *to, const struct returns *from, size_t first)
{
	for (size_t i = first; i < from->points.count && !to->broken; i++) {
		to->broken = to->points.count == MOST_RETURNS;
		if (!to->broken && !ARRAY_PUSH(&to->points, from->points.items[i]))
			return false;
	}
	to->broken |= from->broken;
	return true;
}

uint64_t tcsi_returns_digest(const struct returns *returns)
{
	uint64_t digest = returns->points.count;

	for (size_t i = 0; i < returns->points.count; i++)
		digest = lzma_crc64((const uint8_t *)&returns->points.items[i].address,
				    sizeof(uint64_t), digest);
	return digest;
}

static bool leads_to(const struct return_point *point, uint64_t address)
{
	return point->address ? point->address == address
			      : !point->routine || routine_holds(point->routine, address);
}

/* An exception return can come from any depth in the handler, and so can a throw or a longjmp(). */
static bool is_passed_over(const struct return_point *point, const struct return_point *made)
{
	if (made->routine)
		return !point->routine ||
		       !tcsi_routines_belong_together(point->routine, made->routine);
	return made->from_exception && !point->from_exception;
}

static struct match match_from(const struct returns *stack, size_t first,
			       const struct returns *seen, size_t count)
{
	struct match match = { true, first, first + 1, 1 };

	for (; match.fits && match.explained < count; match.explained++, match.depth++) {
		const struct return_point *made = &seen->points.items[match.explained], *point;

		while (match.depth < stack->points.count &&
		       is_passed_over(&stack->points.items[match.depth], made))
			match.depth++;
		if (match.depth == stack->points.count)
			break;
		point = &stack->points.items[match.depth];
		match.fits = made->routine || leads_to(point, made->address) ||
			     (point->from_exception &&
			      is_within_an_instruction(made->address, point->address));
	}
	return match;
}

struct match tcsi_returns_match(const struct returns *stack, const struct returns *seen,
				size_t count)
{
	const struct return_point *made = seen->points.items;
	struct match match = { 0 };

	for (size_t i = 0; !match.fits && i < stack->points.count; i++) {
		const struct return_point *point = &stack->points.items[i];

		if (point->resumable &&
		    (leads_to(point, made->address) ||
		     (made->routine && made->routine == point->routine && !point->from_exception)))
			match = match_from(stack, i, seen, count);
	}
	return match;
}

bool tcsi_returns_are_common(const struct returns *stack)
{
	static const char *const loops[] = { "worker_thread", "smpboot_thread_fn",
					     "kthread_worker_fn", "rescuer_thread" };

	for (size_t i = 0; i < MIN(stack->points.count, RETURNS_FROM_SCHEDULE); i++)
		for (size_t j = 0; stack->points.items[i].routine && j < COUNT_OF(loops); j++)
			if (strcmp(stack->points.items[i].routine->name, loops[j]) == 0)
				return true;
	return false;
}

bool tcsi_starts_tasks(const struct routine *routine)
{
	static const char *const patterns[] = {
		"_start",  "__libc_start_*", "start_thread",           "thread_start",
		"*clone",  "*clone3",        "[Rr]eset_[Hh]andler",    "ret_from_fork",
		"kthread", "z_thread_entry", "_tx_thread_shell_entry", "vPortTaskWrapper",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], routine->name, 0) == 0)
			return true;
	return false;
}

/* Distributions strip the loader and the C library of the names that tcsi_starts_tasks() knows. */
static bool is_unnamed_start_up(const struct routine *routine)
{
	const char *object = tcs_image_name(routine_image(routine));

	return routine->function->origin != TCS_FUNCTION_SYMBOL &&
	       (!fnmatch("ld-*.so*", object, 0) || !fnmatch("libc[.-]*so*", object, 0) ||
		!fnmatch("libpthread[.-]*so*", object, 0));
}

size_t tcsi_entry_frame(const struct thread *thread)
{
	const struct stack_frame *frames = thread->frames.items;

	for (size_t i = 0;
	     i < thread->frames.count && !kind_is_asynchronous(frames[i].routine->kind); i++)
		if (frames[i].routine->function && !tcsi_starts_tasks(frames[i].routine) &&
		    !is_unnamed_start_up(frames[i].routine))
			return i;
	return thread->frames.count;
}

const char *tcsi_task_name(const struct walker *walker)
{
	const struct thread *thread = &walker->thread;
	size_t entry = tcsi_entry_frame(thread);

	if (walker->ended_entry)
		return walker->ended_entry;
	if (entry < thread->frames.count)
		return thread->frames.items[entry].routine->name;
	return entry && thread->frames.items[0].routine->function
		       ? thread->frames.items[0].routine->name
		       : NULL;
}
