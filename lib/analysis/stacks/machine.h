/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_MACHINE_H
#define TCS_ANALYSIS_STACKS_MACHINE_H

#include "analysis/stacks/routines.h"

/* What stands between a thread's last instruction and its next. */
enum pause {
	PAUSE_NONE,
	PAUSE_FILTERED, /* the last branch has not been followed yet */
	PAUSE_UNTRACED, /* it has, and code ran unseen since */
	PAUSE_ENTERING, /* an exception's frame is on top, and its handler comes next */
	PAUSE_RETURNING, /* from an exception */
	PAUSE_PREEMPTED, /* another task runs; this one goes on at `last.end` */
};

/* Where a frame returns to, or where one did. */
struct return_point {
	uint64_t address; /* 0 if the trace did not give it: then it is anywhere in `routine`, if
			     any */
	/* Of the frame below. In a return that was seen, it is set only if any place in it will do.
	 */
	const struct routine *routine;
	uint32_t frame; /* the index of the frame that returns */
	bool from_exception;
	bool resumable; /* a task switch can come back here */
};

/* Innermost first. */
struct returns {
	ARRAY(struct return_point) points;
	bool broken; /* what lies below the last cannot be followed */
};

#define MOST_RETURNS 64

/* A system call may be restarted, and an instruction that faulted may be emulated. */
static inline bool is_within_an_instruction(uint64_t address, uint64_t return_address)
{
	return address + 4 - return_address <= 8;
}

/* A thread as observers see it, and what else it takes to keep its stack up to date. */
struct walker {
	struct thread thread;
	struct tcs_range last; /* the last range that it ran, without its start; the count is 0
				  after a loss */
	enum pause pause;
	bool has_handler;
	uint64_t handler; /* of PAUSE_ENTERING */
	uint64_t first_work; /* when the stack was last empty */
	uint64_t losses; /* those of its capture, when it last ran */
	bool has_last_name; /* it is a task, and no caller that turns up can rename it */
	const char *ended_entry; /* the root that returned into code which starts tasks; or NULL */
	bool unidentified; /* it is one of several tasks that could not be told apart */
	bool unknown_task; /* it ran a task before a loss, and any may be running now */
	struct returns *root_returns; /* if set, gets each return into a caller that was not seen */
	bool *failed;
	struct routines *routines;
	const struct stack_observer *observer;
};

/* Where a thread is seen to be. */
struct spot {
	uint64_t address;
	struct routine *routine; /* NULL in missing code */
	enum tcs_isa isa;
};

/* Deeper than this, calls are not returning: the code is wrong, or stacks are being switched. */
#define DEEPEST_STACK (1U << 20)

void tcsi_stack_lose(struct walker *walker);

static inline void stack_push(struct walker *walker, const struct routine *routine,
			      enum frame_entry entry, uint64_t return_address, uint64_t site)
{
	struct thread *thread = &walker->thread;
	const struct stack_observer *observer = walker->observer;

	if (thread->frames.count == DEEPEST_STACK)
		tcsi_stack_lose(walker);
	if (!routine || !ARRAY_RESERVE(&thread->frames, 1)) {
		*walker->failed = true;
		return;
	}
	if (!thread->frames.count && entry != ENTRY_GROWN)
		walker->first_work = thread_work(thread);
	if (routine->marks && thread->frames.count)
		thread_top(thread)->marks |= routine->marks;
	thread->frames.items[thread->frames.count++] = (struct stack_frame){
		.routine = routine,
		.return_address = return_address,
		.site = site,
		.work = entry == ENTRY_GROWN ? walker->first_work : thread_work(thread),
		.entry = entry,
		.may_switch = routine->may_switch,
	};
	if (observer->enter && !*walker->failed && !observer->enter(observer->data, thread))
		*walker->failed = true;
}

static inline void stack_pop(struct walker *walker, enum frame_exit how)
{
	struct thread *thread = &walker->thread;
	const struct stack_observer *observer = walker->observer;
	const struct stack_frame *top = thread_top(thread);

	if (observer->leave && !*walker->failed && !observer->leave(observer->data, thread, how))
		*walker->failed = true;
	if (kind_is_asynchronous(top->routine->kind))
		thread->interrupted += thread_work(thread) - top->work;
	thread->frames.count--;
}

static inline bool frame_is_chained(const struct stack_frame *frame)
{
	return frame->entry == ENTRY_TAIL ||
	       (frame->entry == ENTRY_SIDEWAYS && !(frame->marks & MARK_TRAMPOLINE));
}

static inline bool frame_is_stub(const struct stack_frame *frame)
{
	return routine_is_stub(frame->routine) || (frame->marks & MARK_RESOLVES);
}

static inline bool frame_is_exception(const struct stack_frame *frame)
{
	return frame->routine->kind != TCS_FRAME_FUNCTION &&
	       frame->routine->kind != TCS_FRAME_UNTRACED;
}

static inline uint64_t last_instruction(const struct walker *walker)
{
	return walker->last.end - walker->last.last_size;
}

/* The frame that was called, and that those up to `index` have jumped on from. */
static inline size_t chain_base(const struct thread *thread, size_t index)
{
	while (index && frame_is_chained(&thread->frames.items[index]))
		index--;
	return index;
}

/* The number of frames up to and including the innermost exception's; 0 if there is none. */
static inline size_t frames_to_exception(const struct thread *thread)
{
	size_t count = thread->frames.count;

	while (count && !frame_is_exception(&thread->frames.items[count - 1]))
		count--;
	return count;
}

/* The innermost frames of longjmp() or an unwinder may have no names. */
#define UNNAMED_IN_UNWINDER 2

/* How many frames are below the running longjmp() or unwinder; without one, all of them. */
static inline size_t frames_below_unwinder(const struct thread *thread)
{
	size_t count = thread->frames.count, below = count;

	for (size_t i = count;
	     i-- && (below < count ? below == i + 1 : count - i <= UNNAMED_IN_UNWINDER + 1);)
		if (thread->frames.items[i].routine->unwinds)
			below = i;
	return below;
}

static inline bool is_unwinding(const struct thread *thread)
{
	return frames_below_unwinder(thread) < thread->frames.count;
}

/* Ranges of these kinds, if taken, can change the stack even where they stay in a function. */
#define LEAVING_BRANCHES                                                                           \
	(1U << TCS_BRANCH_CALL | 1U << TCS_BRANCH_INDIRECT_JUMP | 1U << TCS_BRANCH_INDIRECT_CALL | \
	 1U << TCS_BRANCH_RETURN | 1U << TCS_BRANCH_EXCEPTION_RETURN)

static inline bool range_may_leave(const struct tcs_range *range)
{
	return (LEAVING_BRANCHES >> range->branch & range->flags & TCS_RANGE_TAKEN) != 0;
}

/* The lowest frame that a return to the address leaves; NULL unless it goes to the top's caller. */
static inline const struct stack_frame *plain_return(const struct thread *thread, uint64_t address)
{
	const struct stack_frame *frames = thread->frames.items, *called = thread_top(thread);

	if (called->return_address != address)
		return NULL;
	while (called > frames && frame_is_chained(called))
		called--;
	return called == frames || (called[-1].marks & MARK_FINISHED) ? NULL : called;
}

/* A tail call, or a stub's jump. The top frame has jumped to the start of the routine. */
void tcsi_stack_jump_to_entry(struct walker *walker, const struct routine *routine);

/* Leaves the frame at `index` and all above. They count as unwound if one above awaited a return.
 */
void tcsi_stack_return_through(struct walker *walker, size_t index);

/* Returns through the innermost frame that returns to the address, if there is one. */
bool tcsi_stack_return_to(struct walker *walker, uint64_t address);

/* What the last range's branch amounts to; none if it was not taken. */
enum tcs_branch tcsi_stack_taken_branch(const struct walker *walker);

/* Follows the last range's branch, or its lack of one, to a spot. */
void tcsi_stack_branch(struct walker *walker, const struct spot *spot);

/* From the top function's last instruction into the function that follows it. */
void tcsi_stack_run_on(struct walker *walker, const struct spot *spot);

/* The same, when the target is not known because it was not traced. */
void tcsi_stack_branch_away(struct walker *walker);

/* Comes back from untraced code, which is on top. */
void tcsi_stack_come_back(struct walker *walker, const struct spot *spot);

/* Starts a new stack. */
void tcsi_stack_start(struct walker *walker, const struct spot *spot);

/* The same for the caller of the stack's root, or for what an exception that was not seen
 * interrupted. */
void tcsi_stack_start_in_caller(struct walker *walker, const struct spot *spot,
				bool from_exception);

/* Whether a longjmp or an unwinder that goes to the spot would land on this stack. */
bool tcsi_stack_has_landing(const struct walker *walker, const struct spot *spot);

/*
 * Whether the last branch can have gone to another task. `spot` is its target; NULL if that is not
 * known. This must be asked before the branch is followed, as it also finds exception returns.
 */
bool tcsi_stack_may_switch(struct walker *walker, const struct spot *spot);

/* Whether tracing was off for a while, and the thread is now somewhere else. */
bool tcsi_stack_ran_unseen(const struct walker *walker, const struct spot *spot);

/* Brings the stack to the spot, whatever the pause. A known spot's routine is then on top. */
void tcsi_stack_arrive(struct walker *walker, const struct spot *spot);

/* `spot` is the exception's return address; NULL if it has none. */
void tcsi_stack_exception(struct walker *walker, const struct tcs_event *event,
			  const struct spot *spot);

/* Tracing stopped, or the thread moved. */
void tcsi_stack_filtered(struct walker *walker);

#endif
