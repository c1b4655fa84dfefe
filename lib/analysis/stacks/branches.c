// SPDX-License-Identifier: BSD-3-Clause
/* What calls, returns and jumps do to a stack. */
#include "analysis/stacks/machine.h"

#include "analysis/stacks/idioms.h"
#include "analysis/stacks/returns.h"
#include "util/hints.h"

#define NOWHERE SIZE_MAX
/* A few functions can be ordered in few ways, so their chains of tail calls are all kept. */
#define LONGEST_CIRCLE 6
/* So many frames are searched for others that an unwinder could have landed in. */
#define MOST_LANDINGS 256

static void pop_down_to(struct walker *walker, size_t count, enum frame_exit how)
{
	while (walker->thread.frames.count > count)
		stack_pop(walker, how);
}

static void drop_all(struct walker *walker)
{
	if (walker->root_returns && walker->thread.frames.count)
		walker->root_returns->broken = true;
	walker->ended_entry = NULL;
	pop_down_to(walker, 0, EXIT_UNSEEN);
}

void tcsi_stack_lose(struct walker *walker)
{
	walker->unknown_task = walker->thread.task || walker->root_returns;
	drop_all(walker);
	walker->last.count = 0;
	walker->pause = PAUSE_NONE;
}

static const struct routine *routine_or_untraced(struct walker *walker, const struct spot *spot)
{
	return spot->routine ? spot->routine : tcsi_routine_of_untraced(walker->routines);
}

static void note_return(struct walker *walker, const struct spot *spot, struct return_point point)
{
	struct returns *returns = walker->root_returns;

	if (!returns || returns->broken)
		return;
	*walker->failed |= !ARRAY_PUSH(&returns->points, point);
	returns->broken = !spot->routine || returns->points.count == MOST_RETURNS;
}

void tcsi_stack_start(struct walker *walker, const struct spot *spot)
{
	/* It lands in a caller that was not seen, which is as telling as a return. */
	if (walker->root_returns && is_unwinding(&walker->thread)) {
		note_return(walker, spot,
			    (struct return_point){ .address = spot->address,
						   .routine = spot->routine });
		pop_down_to(walker, 0, EXIT_UNWOUND);
	}
	drop_all(walker);
	if (spot->routine)
		stack_push(walker, spot->routine, ENTRY_UNSEEN, 0, 0);
}

static bool is_entry(const struct spot *spot)
{
	const struct routine *routine = spot->routine;

	/* A stub for both instruction sets has two entries. */
	return routine && routine->role != ROLE_PART &&
	       (routine->start == spot->address || routine_is_stub(routine));
}

void tcsi_stack_return_through(struct walker *walker, size_t index)
{
	const struct stack_frame *frames = walker->thread.frames.items;
	enum frame_exit how = EXIT_RETURNED;

	/* What a signal's handler returns to makes a system call that never returns. */
	for (size_t i = index + 1; i < walker->thread.frames.count; i++)
		if (frames[i].return_address && !frame_is_chained(&frames[i]) &&
		    !frame_is_exception(&frames[i]))
			how = EXIT_UNWOUND;
	pop_down_to(walker, index, how);
}

bool tcsi_stack_return_to(struct walker *walker, uint64_t address)
{
	for (size_t i = walker->thread.frames.count; address && i--;) {
		if (walker->thread.frames.items[i].return_address != address)
			continue;
		i = chain_base(&walker->thread, i);
		/* What follows a call that never returns may be a landing pad of another frame. */
		if (!i || !(walker->thread.frames.items[i - 1].marks & MARK_FINISHED)) {
			tcsi_stack_return_through(walker, i);
			return true;
		}
	}
	return false;
}

/*
 * The frame that a longjmp or an unwinder lands in. With recursion there are several to choose
 * from: the innermost that called setjmp, or else the innermost that has not finished its cleanup.
 */
static size_t find_landing(const struct thread *thread, const struct routine *routine)
{
	const struct stack_frame *frames = thread->frames.items;
	size_t found = NOWHERE;

	for (size_t i = thread->frames.count - 1; i--;) {
		if (!tcsi_routines_belong_together(frames[i].routine, routine))
			continue;
		if (frames[i].marks & MARK_FINISHED) {
			i = chain_base(thread, i);
			continue;
		}
		if (frames[i].marks & MARK_SET_JUMP)
			return i;
		found = found == NOWHERE ? i : found;
	}
	return found;
}

static ALWAYS_INLINE void jump_on(struct walker *walker, const struct routine *routine,
				  enum frame_entry entry)
{
	const struct stack_frame *jumper = thread_top(&walker->thread);
	uint8_t switched = jumper->marks & MARK_SWITCHED;

	stack_push(walker, routine, entry, jumper->return_address, last_instruction(walker));
	if (!*walker->failed)
		thread_top(&walker->thread)->marks |= switched;
}

static void mark_landings(struct thread *thread)
{
	size_t count = thread->frames.count;

	for (size_t i = count - MIN(count, MOST_LANDINGS); i < count; i++)
		if (thread->frames.items[i].routine == thread_top(thread)->routine)
			thread->frames.items[i].marks |= MARK_LANDING;
}

static bool unwind_to(struct walker *walker, const struct spot *spot)
{
	size_t index = spot->routine && !is_entry(spot)
			       ? find_landing(&walker->thread, spot->routine)
			       : NOWHERE;

	if (index == NOWHERE)
		return false;
	pop_down_to(walker, index + 1, EXIT_UNWOUND);
	if (walker->observer->stray)
		mark_landings(&walker->thread);
	if (thread_top(&walker->thread)->routine != spot->routine)
		stack_push(walker, spot->routine, ENTRY_SIDEWAYS,
			   thread_top(&walker->thread)->return_address, 0);
	return true;
}

bool tcsi_stack_has_landing(const struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	size_t index =
		spot->routine && !is_entry(spot) ? find_landing(thread, spot->routine) : NOWHERE;

	/* Another task can wait at another call in the function that has just switched. */
	return index != NOWHERE && (index + 1 < chain_base(thread, thread->frames.count - 1) ||
				    (thread->frames.items[index].marks & MARK_SET_JUMP));
}

static size_t find_in_chain(const struct thread *thread, const struct routine *routine)
{
	for (size_t i = thread->frames.count - 1; i && frame_is_chained(&thread->frames.items[i]);)
		if (thread->frames.items[--i].routine == routine)
			return i;
	return NOWHERE;
}

static void replace_stub(struct walker *walker, const struct routine *routine)
{
	struct stack_frame stub = *thread_top(&walker->thread);

	stack_pop(walker, EXIT_RETURNED);
	stack_push(walker, routine, stub.marks & MARK_TRAMPOLINE ? ENTRY_CALL : stub.entry,
		   stub.return_address, stub.site);
	if (stub.routine->role == ROLE_BINDER && !*walker->failed)
		thread_top(&walker->thread)->marks |= MARK_RESOLVES;
}

/*
 * Functions that keep jumping to each other would make an endless chain. Going back to the
 * jumper's earlier frame bounds it, and the call is still counted between the right two. But a
 * threaded interpreter would then make a new stack with nearly every jump, so only the first of its
 * handlers and the jumper are kept.
 */
static void tail_call(struct walker *walker, const struct routine *routine)
{
	struct thread *thread = &walker->thread;
	const struct routine *jumper = thread_top(thread)->routine;
	size_t top = thread->frames.count - 1, base = chain_base(thread, top);
	size_t earlier = find_in_chain(thread, jumper);

	if (earlier != NOWHERE && top - base > LONGEST_CIRCLE)
		thread->frames.items[base].marks |= MARK_DISPATCHES;
	if ((thread->frames.items[base].marks & MARK_DISPATCHES) && MIN(earlier, top) > base + 1) {
		pop_down_to(walker, base + 1, EXIT_RETURNED);
		stack_push(walker, jumper, ENTRY_SIDEWAYS, thread_top(thread)->return_address, 0);
	} else if (earlier != NOWHERE) {
		pop_down_to(walker, earlier + 1, EXIT_RETURNED);
	}
	jump_on(walker, routine, ENTRY_TAIL);
}

static bool passes_call_on(const struct stack_frame *frame)
{
	return (frame->marks & MARK_TRAMPOLINE) || frame_is_stub(frame);
}

void tcsi_stack_jump_to_entry(struct walker *walker, const struct routine *routine)
{
	if (passes_call_on(thread_top(&walker->thread)) && walker->thread.frames.count > 1)
		replace_stub(walker, routine);
	else
		tail_call(walker, routine);
}

static void jump(struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct routine *routine = routine_or_untraced(walker, spot);
	size_t earlier = is_entry(spot) ? NOWHERE : find_in_chain(thread, routine);

	if (earlier != NOWHERE)
		pop_down_to(walker, earlier + 1, EXIT_RETURNED);
	else if (is_entry(spot))
		tcsi_stack_jump_to_entry(walker, spot->routine);
	else if (spot->routine && passes_call_on(thread_top(thread)) && thread->frames.count > 1)
		replace_stub(walker, spot->routine);
	else
		jump_on(walker, routine, ENTRY_SIDEWAYS);
}

void tcsi_stack_run_on(struct walker *walker, const struct spot *spot)
{
	jump(walker, spot);
}

/* Such as glibc's way to main(), within _start. In AArch32, functions share unwind entries. */
static bool is_trampoline(const struct walker *walker, const struct spot *spot)
{
	const struct routine *routine = spot->routine;
	uint64_t target;

	if (!routine || is_entry(spot) || routine->role != ROLE_PLAIN ||
	    routine->function->origin == TCS_FUNCTION_GUESS ||
	    (routine->function->origin == TCS_FUNCTION_UNWIND && spot->isa != TCS_ISA_A64))
		return false;
	target = tcsi_immediate_jump(walker->thread.context, spot->address, spot->isa);
	return target && !routine_holds(routine, target);
}

static void call(struct walker *walker, const struct spot *spot)
{
	const struct routine *top = thread_top(&walker->thread)->routine;
	bool inside = spot->routine && spot->routine == top && spot->address != top->start;
	bool has_stub =
		inside && tcsi_is_call_stub(walker->thread.context, spot->address, spot->isa);
	bool trampoline = has_stub || is_trampoline(walker, spot);

	/* To read the PC, or as a far jump in Thumb. Nameless code may hold several functions. */
	if (inside && !has_stub &&
	    (top->function->origin == TCS_FUNCTION_SYMBOL || spot->address == walker->last.end))
		return;
	stack_push(walker, routine_or_untraced(walker, spot),
		   trampoline ? ENTRY_SIDEWAYS : ENTRY_CALL, walker->last.end,
		   last_instruction(walker));
	if (trampoline && !*walker->failed)
		thread_top(&walker->thread)->marks |= MARK_TRAMPOLINE;
}

/* It is a caller only if there is a call before the address. */
void tcsi_stack_start_in_caller(struct walker *walker, const struct spot *spot, bool from_exception)
{
	struct thread *thread = &walker->thread;

	note_return(walker, spot,
		    (struct return_point){ .address = spot->address,
					   .from_exception = from_exception });
	if (!from_exception && !walker->ended_entry && spot->routine &&
	    tcsi_starts_tasks(spot->routine))
		walker->ended_entry = tcsi_task_name(walker);
	pop_down_to(walker, 0, from_exception ? EXIT_UNSEEN : EXIT_RETURNED);
	if (!spot->routine)
		return;
	thread->grown_site = from_exception || is_entry(spot)
				     ? 0
				     : tcsi_call_before(thread->context, spot->address, spot->isa);
	stack_push(walker, spot->routine, thread->grown_site ? ENTRY_GROWN : ENTRY_UNSEEN, 0, 0);
}

/* A function returns that was entered from untraced code or by an exception. */
static void return_unforeseen(struct walker *walker, size_t base, const struct spot *spot)
{
	enum tcs_frame_kind below = walker->thread.frames.items[base - 1].routine->kind;

	pop_down_to(walker, base, EXIT_RETURNED);
	if (below == TCS_FRAME_SIGNAL && spot->routine)
		stack_push(walker, spot->routine, ENTRY_UNSEEN, 0, 0);
	else if (spot->routine && !unwind_to(walker, spot))
		tcsi_stack_start(walker, spot);
}

static bool strays(const struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct stack_frame *top = thread_top(thread);
	const struct routine *routine = top->routine;

	if (!top->return_address || top->return_address == spot->address || !routine->function ||
	    (walker->last.flags & TCS_RANGE_SUSPECT) ||
	    (top->marks & (MARK_SWITCHED | MARK_AMBIGUOUS | MARK_RESOLVES)) ||
	    is_unwinding(thread) || (routine->role != ROLE_PLAIN && routine->role != ROLE_PART) ||
	    tcsi_return_is_jump(thread->context, last_instruction(walker), walker->last.isa))
		return false;
	if (!spot->routine)
		return true;
	/* The wrong frame of a recursion may have been taken for the landing. */
	if ((top->marks & MARK_LANDING) || tcsi_hooks_returns(routine) ||
	    tcsi_hooks_returns(spot->routine))
		return false;
	/* A call within a function has no frame. */
	if (spot->routine == routine &&
	    tcsi_call_before(thread->context, spot->address, spot->isa) &&
	    routine_holds(routine, tcsi_callee_before(thread->context, spot->address, spot->isa)))
		return false;
	/* Without names, unwinders and switches go unnoticed, and those lead to a call's end too.
	 */
	return routine->function->origin == TCS_FUNCTION_SYMBOL ||
	       (find_landing(thread, spot->routine) == NOWHERE &&
		!tcsi_call_before(thread->context, spot->address, spot->isa));
}

static void come_back(struct walker *walker, const struct spot *spot)
{
	const struct thread *thread = &walker->thread;
	const struct stack_observer *observer = walker->observer;
	size_t base = chain_base(thread, thread->frames.count - 1);

	if (observer->stray && strays(walker, spot))
		*walker->failed |= !observer->stray(observer->data, &walker->thread, spot->address);
	if (!base && !thread_top(thread)->return_address)
		tcsi_stack_start_in_caller(walker, spot, false);
	else if (base && thread_top(thread)->routine->role == ROLE_CASE &&
		 thread->frames.items[base - 1].routine == spot->routine)
		pop_down_to(walker, base, EXIT_RETURNED);
	else if (tcsi_stack_return_to(walker, spot->address))
		return;
	else if (!thread_top(thread)->return_address)
		return_unforeseen(walker, base, spot);
	else if (!unwind_to(walker, spot) && spot->routine != thread_top(thread)->routine)
		tcsi_stack_start(walker, spot);
}

static void jump_indirectly(struct walker *walker, const struct spot *spot)
{
	const struct stack_frame *top = thread_top(&walker->thread);

	if (spot->routine && spot->routine == top->routine && spot->address != spot->routine->start)
		return;
	if (top->return_address == spot->address) {
		come_back(walker, spot);
		return;
	}
	if (spot->routine && !is_entry(spot) && !frame_is_stub(top) &&
	    !tcsi_routines_belong_together(spot->routine, top->routine)) {
		if (unwind_to(walker, spot))
			return;
		/* Back into a function that is not on this stack, whose callers are not known. */
		if (tcsi_call_before(walker->thread.context, spot->address, spot->isa)) {
			tcsi_stack_start(walker, spot);
			return;
		}
	}
	jump(walker, spot);
}

enum tcs_branch tcsi_stack_taken_branch(const struct walker *walker)
{
	const struct tcs_range *last = &walker->last;

	if (!(last->flags & TCS_RANGE_TAKEN))
		return TCS_BRANCH_NONE;
	if (last->branch == TCS_BRANCH_INDIRECT_JUMP &&
	    tcsi_jump_is_return(walker->thread.context, last_instruction(walker), last->isa))
		return TCS_BRANCH_RETURN;
	return last->branch;
}

void tcsi_stack_branch(struct walker *walker, const struct spot *spot)
{
	struct thread *thread = &walker->thread;
	enum tcs_branch branch = tcsi_stack_taken_branch(walker);
	const struct routine *top = thread_top(thread)->routine;

	/* A veneer may pop its target, for lack of a register. */
	if (branch == TCS_BRANCH_RETURN && frame_is_stub(thread_top(thread)) && is_entry(spot))
		branch = TCS_BRANCH_INDIRECT_JUMP;
	if (branch == TCS_BRANCH_RETURN && top->role == ROLE_VECTORS)
		branch = TCS_BRANCH_JUMP;
	if (branch == TCS_BRANCH_CALL || branch == TCS_BRANCH_INDIRECT_CALL) {
		call(walker, spot);
	} else if (branch == TCS_BRANCH_NONE || branch == TCS_BRANCH_JUMP) {
		if (spot->routine != top)
			jump(walker, spot);
	} else if (branch == TCS_BRANCH_RETURN) {
		come_back(walker, spot);
	} else {
		jump_indirectly(walker, spot);
	}
}

void tcsi_stack_branch_away(struct walker *walker)
{
	const struct thread *thread = &walker->thread;

	if (tcsi_stack_taken_branch(walker) == TCS_BRANCH_RETURN)
		pop_down_to(walker, chain_base(thread, thread->frames.count - 1), EXIT_RETURNED);
	else
		tcsi_stack_branch(walker, &(struct spot){ .address = UINT64_MAX });
	if (walker->root_returns && !thread->frames.count)
		walker->root_returns->broken = true;
}

void tcsi_stack_come_back(struct walker *walker, const struct spot *spot)
{
	/* A callback may follow a call that never returns, such as that of exit(). */
	bool starts = spot->routine && spot->address == spot->routine->start && is_entry(spot) &&
		      spot->routine->function->origin != TCS_FUNCTION_GUESS;

	if ((!starts && tcsi_stack_return_to(walker, spot->address)) || !spot->routine)
		return;
	if (is_entry(spot))
		stack_push(walker, spot->routine, ENTRY_CALL, 0, 0);
	else if (!walker->thread.frames.count || !unwind_to(walker, spot))
		tcsi_stack_start(walker, spot);
}
