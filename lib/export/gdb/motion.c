// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/motion.h"

#include <stdlib.h>

#include "export/gdb/steps.h"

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
	error = tcsi_next_instruction(motion->history, position, false, ANY_THREAD, &result);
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
		tcsi_next_instruction(motion->history, history->length, true, ANY_THREAD, &result);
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

static struct tcs_error *run(struct motion *motion, struct search_request request, uint32_t thread,
			     struct search_result *result)
{
	uint64_t here = request.from;
	struct tcs_error *error = tcsi_finish_handler(motion, request, thread, result);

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
	error = tcsi_next_instruction(motion->history, end.position, !request->backwards,
				      request->thread, &result);
	if (!error && result.outcome == FOUND_INSTRUCTION)
		history->place = result.place;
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
		return tcsi_step(motion, search, result);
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
	struct tcs_error *error = tcsi_leave_trampoline(motion, request, &stops);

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
