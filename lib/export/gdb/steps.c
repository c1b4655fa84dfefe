// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/steps.h"

#include "export/gdb/stack_layout.h"

/* What a step needs to know of a thread's stack. */
struct stack_summary {
	bool is_alive;
	uint32_t task;
	uint64_t address; /* where it is shown */
	size_t exceptions; /* how many are in progress */
	struct stack_frame exception; /* the innermost of those */
};

static struct tcs_error *summarise(struct motion *motion, uint64_t position, uint32_t thread,
				   struct stack_summary *summary)
{
	const struct walker *walker;
	struct tcs_error *error = tcsi_history_stack(motion->history, position, thread, &walker);

	*summary = (struct stack_summary){ .is_alive = !error && walker };
	if (!summary->is_alive)
		return error;
	summary->task = walker->thread.number;
	summary->address = tcsi_shown_address(&motion->history->program, walker);
	/* One on top has no handler yet, and the thread is shown as before it. */
	for (size_t i = 0; i + 1 < walker->thread.frames.count; i++) {
		if (frame_is_exception(&walker->thread.frames.items[i])) {
			summary->exceptions++;
			summary->exception = walker->thread.frames.items[i];
		}
	}
	return NULL;
}

/* The same search, but also for where an exception returns: its instruction may be skipped or
 * redone. */
static struct tcs_error *search_with(struct motion *motion, struct search_request request,
				     uint64_t address, struct search_result *result)
{
	uint64_t next = address - 4;
	struct tcs_error *error;

	while (is_within_an_instruction(next, address) &&
	       tcsi_breakpoint_add(&motion->breakpoints, next))
		next += 2;
	error = is_within_an_instruction(next, address)
			? tcsi_error_memory()
			: tcsi_history_search(motion->history, &request, result);
	while (next != address - 4)
		tcsi_breakpoint_remove(&motion->breakpoints, next -= 2);
	return error;
}

/*
 * Goes on to where the innermost exception of `inside` returns, or to a breakpoint or gap before
 * that. Nothing is found if it never does.
 */
static struct tcs_error *search_return(struct motion *motion, struct search_request request,
				       const struct stack_summary *inside,
				       struct search_result *result, bool *returned)
{
	uint64_t address = inside->exception.return_address;
	struct stack_summary now = { 0 };
	struct tcs_error *error;

	do {
		error = search_with(motion, request, address, result);
		if (!error && is_plain_find(result))
			error = summarise(motion, result->place.position, request.thread, &now);
		if (error || !is_plain_find(result))
			return error;
		*returned = now.task == inside->task && now.exceptions < inside->exceptions;
		request.from = result->place.position;
	} while (!*returned && !tcsi_is_breakpoint(&motion->breakpoints, now.address));
	return NULL;
}

/* Whether a thread's instruction comes straight after a handler; not so after a longjmp out of it.
 */
static struct tcs_error *follows_handler(struct motion *motion, struct history_place place,
					 const struct stack_summary *inside, bool *follows)
{
	struct stack_summary before = { 0 };
	struct search_result result;
	struct tcs_error *error =
		tcsi_next_instruction(motion->history, place.position, true, place.thread, &result);

	if (!error && result.outcome == FOUND_INSTRUCTION)
		error = summarise(motion, result.place.position, place.thread, &before);
	*follows = before.exceptions >= inside->exceptions;
	return error;
}

/* A step enters only the system calls and faults of the program's own code, as in firmware. */
static bool is_stepped_over(const struct motion *motion, const struct stack_summary *inside)
{
	return motion->history->program.is_user ||
	       kind_is_asynchronous(inside->exception.routine->kind);
}

/* `result` is the first instruction of a handler, and stays so if that does not return. */
static struct tcs_error *step_over_handler(struct motion *motion, struct search_request request,
					   const struct stack_summary *inside,
					   struct search_result *result)
{
	struct search_result beyond;
	bool returned = false, follows = true;
	struct tcs_error *error;

	if (!inside->exception.return_address ||
	    tcsi_is_breakpoint(&motion->breakpoints, inside->address))
		return NULL;
	request.from = result->place.position;
	error = search_return(motion, request, inside, &beyond, &returned);
	if (!error && returned)
		error = follows_handler(motion, beyond.place, inside, &follows);
	if (!error && follows && beyond.outcome != FOUND_NOTHING)
		*result = beyond;
	return error;
}

/* `result` is the last instruction of a handler that returned to `start`. */
static struct tcs_error *step_back_over_handler(struct motion *motion,
						struct search_request request,
						const struct stack_summary *start,
						struct search_result *result)
{
	struct search_result beyond = *result;
	struct stack_summary now;
	struct tcs_error *error;

	request.exception = start->address;
	for (;;) {
		error = summarise(motion, beyond.place.position, request.thread, &now);
		if (error || (now.task == start->task && now.exceptions <= start->exceptions) ||
		    tcsi_is_breakpoint(&motion->breakpoints, now.address))
			break;
		request.from = beyond.place.position;
		error = tcsi_history_search(motion->history, &request, &beyond);
		if (error || !is_plain_find(&beyond))
			break;
	}
	if (!error && beyond.outcome != FOUND_NOTHING)
		*result = beyond;
	return error;
}

/* A thread that is not running is shown at its last instruction, so it steps back from there. */
static struct tcs_error *find_step_start(struct motion *motion, const struct stack_summary *start,
					 struct search_request *request)
{
	const struct history *history = motion->history;
	struct traced_instruction last;
	struct search_result result;
	struct tcs_error *error;

	if (history->place.thread == request->thread && request->from < history->length)
		return NULL;
	error = tcsi_next_instruction(motion->history, request->from, true, request->thread,
				      &result);
	if (error || result.outcome != FOUND_INSTRUCTION)
		return error;
	error = tcsi_history_instruction(motion->history, result.place.position, &last);
	if (!error && last.address == start->address)
		request->from = result.place.position;
	return error;
}

struct tcs_error *tcsi_step(struct motion *motion, struct search_request request,
			    struct search_result *result)
{
	struct stack_summary start, next;
	struct tcs_error *error = summarise(motion, request.from, request.thread, &start);

	if (!error && request.backwards)
		error = find_step_start(motion, &start, &request);
	request.any_instruction = true;
	if (!error)
		error = tcsi_history_search(motion->history, &request, result);
	if (error || !is_plain_find(result))
		return error;
	error = summarise(motion, result->place.position, request.thread, &next);
	if (error || !start.is_alive || next.exceptions <= start.exceptions ||
	    !is_stepped_over(motion, &next))
		return error;
	request.any_instruction = false;
	return request.backwards ? step_back_over_handler(motion, request, &start, result)
				 : step_over_handler(motion, request, &next, result);
}

struct tcs_error *tcsi_finish_handler(struct motion *motion, struct search_request request,
				      uint32_t thread, struct search_result *result)
{
	uint64_t trampoline = tcsi_handler_return_address(&motion->history->program);
	struct stack_summary inside;
	struct tcs_error *error;

	result->outcome = FOUND_NOTHING;
	if (request.backwards ||
	    !tcsi_is_breakpoint(&motion->breakpoints, trampoline & ~UINT64_C(1)))
		return NULL;
	error = summarise(motion, request.from, thread, &inside);
	if (!error && inside.exceptions && inside.exception.return_address) {
		bool returned = false;

		request.thread = thread;
		error = search_return(motion, request, &inside, result, &returned);
		result->place.in_trampoline = returned && is_plain_find(result);
	}
	return error;
}

struct tcs_error *tcsi_leave_trampoline(struct motion *motion, const struct motion_request *request,
					bool *stops)
{
	struct history_place *place = &motion->history->place;
	struct stack_summary summary;
	struct tcs_error *error;

	*stops = place->in_trampoline && !request->backwards && request->thread == place->thread;
	place->in_trampoline = false;
	if (!*stops || request->steps)
		return NULL;
	error = summarise(motion, place->position, place->thread, &summary);
	*stops = tcsi_is_breakpoint(&motion->breakpoints, summary.address);
	return error;
}
