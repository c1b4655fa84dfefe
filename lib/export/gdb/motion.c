// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/motion.h"

#include <stdlib.h>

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

static struct tcs_error *next_instruction(struct motion *motion, uint64_t from, bool backwards,
					  uint32_t thread, struct search_result *result)
{
	struct search_request request = {
		.from = from, .backwards = backwards, .thread = thread, .any_instruction = true
	};

	return tcsi_history_search(motion->history, &request, result);
}

struct tcs_error *tcsi_place_from(struct motion *motion, uint64_t position,
				  struct history_place *place)
{
	struct traced_instruction instruction;
	struct search_result result;
	struct context_thread owner;
	struct tcs_error *error;

	*place = motion->last;
	if (position >= motion->history->length)
		return NULL;
	error = tcsi_history_instruction(motion->history, position, &instruction);
	if (error)
		return error;
	owner = tcsi_history_thread(motion->history, instruction.context);
	if (owner.is_owned) {
		*place = (struct history_place){ position, owner.thread, false };
		return NULL;
	}
	error = next_instruction(motion, position, false, ANY_THREAD, &result);
	if (!error && result.outcome == FOUND_INSTRUCTION)
		*place = result.place;
	return error;
}

struct tcs_error *tcsi_motion_begin(struct motion *motion)
{
	struct history *history = motion->history;
	struct live_threads threads = { 0 };
	struct search_result result;
	struct tcs_error *error =
		next_instruction(motion, history->length, true, ANY_THREAD, &result);
	uint32_t last_thread = result.place.thread;

	motion->last = result.place;
	if (!error)
		error = tcsi_history_threads(history, history->length, &threads);
	for (size_t i = 0; !error && i < threads.list.count; i++) {
		const struct live_thread *thread = &threads.list.items[i];

		if (thread_top(&thread->walker->thread)->routine->kind == TCS_FRAME_FAULT &&
		    (motion->last.position < history->length || thread->id == last_thread))
			motion->last = (struct history_place){ history->length, thread->id, false };
	}
	free(threads.list.items);
	history->place = motion->last;
	return error ? error : tcsi_place_from(motion, 0, &motion->first);
}

static struct tcs_error *request_for(struct motion *motion, bool backwards, uint32_t thread,
				     struct search_request *request)
{
	struct history *history = motion->history;
	const struct walker *walker = NULL;

	*request = (struct search_request){ .from = history->place.position,
					    .backwards = backwards,
					    .thread = thread,
					    .breakpoints = &motion->breakpoints,
					    .gaps = !motion->passes_gaps,
					    .connection = motion->connection };
	if (thread != ANY_THREAD) {
		struct tcs_error *error =
			tcsi_history_stack(history, request->from, thread, &walker);

		request->source = !error && walker ? walker->thread.context->source : NULL;
		return error;
	}
	return NULL;
}

/* The same search, but also for the instruction at an address. */
static struct tcs_error *search_with(struct motion *motion, struct search_request request,
				     uint64_t address, struct search_result *result)
{
	struct tcs_error *error;

	if (!tcsi_breakpoint_add(&motion->breakpoints, address))
		return tcsi_error_memory();
	error = tcsi_history_search(motion->history, &request, result);
	tcsi_breakpoint_remove(&motion->breakpoints, address);
	return error;
}

static bool is_plain_find(const struct search_result *result)
{
	return result->outcome == FOUND_INSTRUCTION && !result->beyond_gap;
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
		next_instruction(motion, place.position, true, place.thread, &result);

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
	error = next_instruction(motion, request->from, true, request->thread, &result);
	if (error || result.outcome != FOUND_INSTRUCTION)
		return error;
	error = tcsi_history_instruction(motion->history, result.place.position, &last);
	if (!error && last.address == start->address)
		request->from = result.place.position;
	return error;
}

static struct tcs_error *step(struct motion *motion, struct search_request request,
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

/* To finish a handler, gdb puts a breakpoint on the trampoline, which the trace never runs. */
static struct tcs_error *finish_handler(struct motion *motion, struct search_request request,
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

static struct tcs_error *run(struct motion *motion, struct search_request request, uint32_t thread,
			     struct search_result *result)
{
	uint64_t here = request.from;
	struct tcs_error *error = finish_handler(motion, request, thread, result);

	if (error || result->outcome != FOUND_NOTHING)
		return error;
	request.unlisted = true;
	if (motion->has_searched) {
		request.from = motion->searched_to;
	} else if (motion->has_unsearched && motion->unsearched_backwards == request.backwards &&
		   request.thread == ANY_THREAD) {
		struct search_request earlier = request;

		earlier.from = motion->unsearched_from;
		error = tcsi_history_search(motion->history, &earlier, result);
		if (error || result->outcome != FOUND_INSTRUCTION || result->place.position != here)
			return error;
	}
	return tcsi_history_search(motion->history, &request, result);
}

/* There is nothing more to find, so a run goes to the end, and a step only as far as a fault. */
static struct tcs_error *reach_end(struct motion *motion, const struct motion_request *request,
				   struct stop *stop)
{
	struct history *history = motion->history;
	struct history_place end = request->backwards ? motion->first : motion->last;
	struct search_result result;
	struct tcs_error *error;

	stop->reason = STOP_END;
	if (request->steps) {
		if (end.position == history->length && end.thread == request->thread &&
		    history->place.position < end.position) {
			history->place = end;
			stop->reason = STOP_ARRIVED;
		}
		return NULL;
	}
	if (!request->alone || end.thread == request->thread) {
		history->place = end;
		stop->thread = end.thread;
		return NULL;
	}
	error = next_instruction(motion, end.position, !request->backwards, request->thread,
				 &result);
	if (!error && result.outcome == FOUND_INSTRUCTION)
		history->place = result.place;
	return error;
}

/* The instruction after a trampoline is at the same position, so a search would pass it. */
static struct tcs_error *leave_trampoline(struct motion *motion,
					  const struct motion_request *request, bool *stops)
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

static struct tcs_error *find_stop(struct motion *motion, const struct motion_request *request,
				   struct search_result *result)
{
	struct search_request search;
	bool goes_on = true;
	struct tcs_error *error = request_for(
		motion, request->backwards,
		request->steps || request->alone ? request->thread : ANY_THREAD, &search);

	if (error)
		return error;
	if (request->steps)
		return step(motion, search, result);
	error = run(motion, search, request->thread, result);
	while (!error && is_plain_find(result) &&
	       !(error = tcsi_is_longjmp_entry(&motion->call, motion->history, result->place,
					       &goes_on)) &&
	       goes_on) {
		search.from = result->place.position;
		error = tcsi_history_search(motion->history, &search, result);
	}
	return error;
}

static struct tcs_error *take_stop(struct motion *motion, const struct motion_request *request,
				   const struct search_result *result, struct stop *stop)
{
	struct history *history = motion->history;
	uint64_t from = history->place.position;
	struct tcs_error *error = NULL;
	struct history_place reached;
	bool ends_call = false;

	stop->has_gap = result->beyond_gap;
	stop->gap = result->gap;
	if (result->outcome == FOUND_NOTHING) {
		error = reach_end(motion, request, stop);
	} else {
		history->place = result->place;
		stop->thread = result->place.thread;
		stop->reason = result->beyond_gap ? STOP_GAP : STOP_ARRIVED;
	}
	reached = history->place;
	if (!error)
		error = tcsi_find_call_end(&motion->call, history, from, &history->place,
					   &ends_call);
	if (ends_call && (!stop->has_gap || history->place.position != reached.position))
		*stop = (struct stop){ .reason = STOP_FINISHED, .thread = history->place.thread };
	motion->has_unsearched = request->steps && request->alone && stop->reason == STOP_ARRIVED;
	motion->unsearched_backwards = request->backwards;
	motion->unsearched_from = from;
	return error;
}

struct tcs_error *tcsi_list_objects_at(struct history *history, struct history_place place,
				       bool *changed)
{
	struct traced_instruction instruction = { .context = history->program.context };
	struct tcs_error *error = NULL;

	if (place.position < history->length)
		error = tcsi_history_instruction(history, place.position, &instruction);
	*changed = !error && !tcsi_program_lists(&history->program, instruction.context);
	if (*changed)
		tcsi_program_list(&history->program, instruction.context);
	return error;
}

struct tcs_error *tcsi_move(struct motion *motion, const struct motion_request *request,
			    struct stop *stop)
{
	struct search_result result;
	bool stops;
	struct tcs_error *error = leave_trampoline(motion, request, &stops);

	*stop = (struct stop){ .reason = STOP_ARRIVED, .thread = request->thread };
	if (error || stops)
		return error;
	error = tcsi_await_call(&motion->call, motion->history, &motion->breakpoints,
				request->thread,
				request->backwards || (request->steps && !request->alone));
	if (!error)
		error = find_stop(motion, request, &result);
	if (error)
		return error;
	motion->has_searched = false;
	if (result.outcome == FOUND_INTERRUPT) {
		stop->reason = STOP_INTERRUPTED;
		return NULL;
	}
	if (result.outcome == FOUND_INSTRUCTION)
		error = tcsi_list_objects_at(motion->history, result.place, &stops);
	if (error || !stops)
		return error ? error : take_stop(motion, request, &result, stop);
	stop->reason = STOP_LIBRARIES;
	motion->has_searched = is_plain_find(&result) && result.place.position;
	motion->searched_to = result.place.position + (request->backwards ? 1 : (uint64_t)-1);
	return NULL;
}
