// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/awaited_call.h"

/* gdb does not say which frame it means. Of several with one return address, this takes the last.
 */
struct tcs_error *tcsi_await_call(struct awaited_call *call, struct history *history,
				  const struct breakpoints *breakpoints, uint32_t thread,
				  bool steps)
{
	bool is_finish = call->state == AWAIT_BEGINS;
	const struct walker *walker;
	struct tcs_error *error;

	if (call->state == AWAIT_NOTHING || (call->state >= AWAIT_CALL && !steps))
		return NULL;
	call->state = AWAIT_STEPS;
	if (steps)
		return NULL;
	error = tcsi_history_stack(history, history->place.position, thread, &walker);
	for (size_t i = walker ? walker->thread.frames.count : 0; i--;) {
		const struct stack_frame *frame = &walker->thread.frames.items[i];

		if (frame_is_chained(frame) || frame_is_exception(frame) ||
		    !tcsi_is_breakpoint(breakpoints, frame->return_address))
			continue;
		*call = (struct awaited_call){ is_finish ? AWAIT_FINISH : AWAIT_CALL, thread,
					       walker->thread.number, i, *frame };
		break;
	}
	return error;
}

struct tcs_error *tcsi_is_longjmp_entry(const struct awaited_call *call, struct history *history,
					struct history_place place, bool *is_entry)
{
	const struct walker *walker = NULL;
	const struct routine *routine;
	struct tcs_error *error = NULL;

	if (call->state >= AWAIT_CALL)
		error = tcsi_history_stack(history, place.position, place.thread, &walker);
	routine = walker ? thread_top(&walker->thread)->routine : NULL;
	*is_entry = routine && routine->unwinds && last_instruction(walker) == routine->start &&
		    strstr(routine->name, "longjmp");
	return error;
}

enum call_progress {
	CALL_RUNS,
	CALL_RETURNS, /* the instruction is the first after it */
	CALL_IS_OVER,
};

static struct tcs_error *progress_at(const struct awaited_call *call, struct history *history,
				     uint64_t position, enum call_progress *progress)
{
	const struct stack_frame *frame = NULL;
	const struct walker *walker;
	struct stacks *stacks;
	struct tcs_error *error = tcsi_interval_stacks(&history->interval, position, &stacks);

	if (error)
		return error;
	walker = walker_at(stacks, call->task);
	if (walker->thread.frames.count > call->index)
		frame = &walker->thread.frames.items[call->index];
	/* A stub gives way to its target, and an interrupt may come straight after the return. */
	if (frame && frame->return_address == call->frame.return_address &&
	    (frame->work == call->frame.work || call->frame.routine->role != ROLE_PLAIN ||
	     call->frame.marks & (MARK_TRAMPOLINE | MARK_RESOLVES) || frame_is_exception(frame)))
		*progress = CALL_RUNS;
	else
		*progress = walker == stacks->walker && walker->last.count &&
					    last_instruction(walker) == call->frame.return_address
				    ? CALL_RETURNS
				    : CALL_IS_OVER;
	return NULL;
}

struct tcs_error *tcsi_find_call_end(const struct awaited_call *call, struct history *history,
				     uint64_t from, struct history_place *place, bool *ends)
{
	enum call_progress progress = CALL_RUNS;
	uint64_t over = place->position;
	struct search_result result;
	struct tcs_error *error = call->state >= AWAIT_CALL && over > from
					  ? progress_at(call, history, over, &progress)
					  : NULL;

	*ends = progress == CALL_RETURNS && call->state == AWAIT_FINISH;
	if (error || progress != CALL_IS_OVER)
		return error;
	while (!error && over - from > 1) {
		uint64_t middle = from + (over - from) / 2;

		error = progress_at(call, history, middle, &progress);
		*(progress == CALL_RUNS ? &from : &over) = middle;
	}
	if (!error)
		error = tcsi_next_instruction(history, from, false, call->thread, &result);
	if (!error && result.outcome == FOUND_INSTRUCTION &&
	    result.place.position <= place->position) {
		*place = result.place;
		*ends = true;
	}
	return error;
}
