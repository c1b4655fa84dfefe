// SPDX-License-Identifier: BSD-3-Clause
/* Hands each event to its thread's stack. */
#include "analysis/stacks/threads.h"

#include <string.h>

#include "analysis/stacks/balanced_runs.h"
#include "analysis/stacks/plain_paths.h"
#include "analysis/stacks/stack_loads.h"
#include "analysis/stacks/tasks.h"
#include "analysis/stacks/unnamed.h"
#include "flow/pieces.h"
#include "util/hints.h"

static bool find_spot(struct stacks *stacks, const struct tcs_mapping *mapping, uint64_t address,
		      enum tcs_isa isa, struct spot *spot)
{
	stacks->failed |= !stack_find_spot(stacks->walker, mapping, address, isa, spot);
	return !stacks->failed;
}

/* A kernel's switch needs no following where thread IDs tell of it. */
static bool is_told_by_ids(const struct stacks *stacks)
{
	return stacks->context->exception_level > 0 &&
	       stacks->context->tid >= !stacks->has_thread_ids;
}

/* Before the running thread goes to an address. False if its event has to wait. */
static NEVER_INLINE bool choose_task(struct stacks *stacks, const struct tcs_mapping *mapping,
				     uint64_t address, enum tcs_isa isa)
{
	struct walker *walker = stacks->walker;
	struct spot spot;

	if (!find_spot(stacks, mapping, address, isa, &spot))
		return false;
	if ((walker->thread.task || walker->root_returns) && tcsi_stack_ran_unseen(walker, &spot)) {
		tcsi_tasks_lose(stacks, tcsi_input_key(stacks->context->source));
		tcsi_stack_lose(walker);
	}
	if (!walker->unknown_task &&
	    (!tcsi_stack_may_switch(walker, &spot) || is_told_by_ids(stacks)))
		return true;
	return stacks->switch_task(stacks, stacks->context, &spot) && !stacks->failed;
}

static bool awaits_announcement(const struct stacks *stacks, const struct walker *walker)
{
	return walker->observer != &stacks->observer && !stacks->before_part;
}

/* Tells the observer of the frames that a thread had before the part, each as ENTRY_UNSEEN. */
static void announce(struct stacks *stacks, struct walker *walker)
{
	const struct stack_observer *observer = walker->observer = &stacks->observer;
	struct thread *thread = &walker->thread;
	size_t count = thread->frames.count;

	thread->instructions = thread->interrupted = walker->first_work = 0;
	for (size_t i = 0; i < count; i++) {
		struct stack_frame *frame = &thread->frames.items[i];
		enum frame_entry entry = frame->entry;

		thread->frames.count = i + 1;
		frame->work = 0;
		frame->entry = ENTRY_UNSEEN;
		if (observer->enter && !stacks->failed)
			stacks->failed = !observer->enter(observer->data, thread);
		frame->entry = entry;
	}
}

/* A call just before a part counts in it; frames that are left just before it do not show. */
static void arrive_in_part(struct stacks *stacks, struct walker *walker, const struct spot *spot)
{
	const struct tcs_range *last = &walker->last;
	bool called = walker->pause == PAUSE_NONE && last->flags & TCS_RANGE_TAKEN &&
		      (last->branch == TCS_BRANCH_CALL || last->branch == TCS_BRANCH_INDIRECT_CALL);

	if (called || !walker->thread.frames.count) {
		announce(stacks, walker);
		tcsi_stack_arrive(walker, spot);
	} else {
		tcsi_stack_arrive(walker, spot);
		announce(stacks, walker);
	}
}

/* The frame that will return from the innermost exception; without one, the top. */
static struct stack_frame *handler_frame(struct thread *thread)
{
	size_t index = frames_to_exception(thread);

	if (!index || index == thread->frames.count)
		return thread_top(thread);
	while (index + 1 < thread->frames.count &&
	       frame_is_chained(&thread->frames.items[index + 1]))
		index++;
	return &thread->frames.items[index];
}

void tcsi_stack_look_for_switch(struct thread *thread, const struct frame_run *run)
{
	for (unsigned i = 0; i < run->range_count; i++) {
		struct tcs_range range = run_range(run, i);
		enum stack_load load =
			tcsi_stack_load(range.mapping, range.start, range.end, range.isa);

		if (load)
			(load == LOADS_PSP ? handler_frame(thread) : thread_top(thread))->marks |=
				MARK_SWITCHED;
	}
}

/* The top frame is the one that runs. */
static ALWAYS_INLINE void run_in_top(struct stacks *stacks, struct walker *walker,
				     const struct frame_run *run)
{
	stacks_watch_run(stacks, walker, run);
	stacks_advance(stacks, walker, run->range.count);
	/* Member by member, as they were just written: a wider load would have to wait for them. */
	walker->last.end = run->range.end;
	walker->last.mapping = run->range.mapping;
	walker->last.count = run->range.count;
	memcpy((uint8_t *)&walker->last + offsetof(struct tcs_range, isa),
	       (const uint8_t *)&run->range + offsetof(struct tcs_range, isa),
	       sizeof(struct range_ending));
}

/* The run lies in the spot's function. */
static void run_at(struct stacks *stacks, struct walker *walker, const struct spot *spot,
		   const struct frame_run *run)
{
	if (awaits_announcement(stacks, walker))
		arrive_in_part(stacks, walker, spot);
	else
		tcsi_stack_arrive(walker, spot);
	if (stacks->failed)
		return;
	run_in_top(stacks, walker, run);
	if (run->range.branch == TCS_BRANCH_EXCEPTION_RETURN &&
	    (run->range.flags & TCS_RANGE_TAKEN))
		walker->pause = PAUSE_RETURNING;
}

/* The long way for a range, which may go on into other functions. */
static void run_in_pieces(struct stacks *stacks, struct walker *walker, const struct frame_run *run)
{
	const struct tcs_range *range = &run->range;
	struct pieces pieces = pieces_of(stacks->context, range);
	struct spot spot;

	while (pieces.mapping &&
	       find_spot(stacks, pieces.mapping, pieces.address, range->isa, &spot)) {
		struct frame_run piece = {
			tcsi_pieces_take_range(&pieces, spot.routine->start + spot.routine->size),
			NULL, 1, run->offset
		};

		run_at(stacks, walker, &spot, &piece);
	}
}

/*
 * Follows the last branch to code from `low` up to `high`, as tcsi_stack_arrive() would, if it is a
 * plain call, return or jump and all that code is in one function.
 */
static ALWAYS_INLINE bool arrive_plainly(struct stacks *stacks, struct walker *walker,
					 const struct tcs_range *range, uint64_t low, uint64_t high)
{
	const struct tcs_range *last = &walker->last;
	const struct stack_frame *top = thread_top(&walker->thread);
	const struct routine *routine;

	if (!range_may_leave(last))
		return routine_holds_all(top->routine, low, high);
	if (top->routine->role != ROLE_PLAIN || (top->marks & (MARK_SWITCHED | MARK_RESOLVES)))
		return false;
	if (last->branch == TCS_BRANCH_RETURN) {
		const struct stack_frame *called = plain_return(&walker->thread, range->start);

		if (!called || !routine_holds_all(called[-1].routine, low, high) ||
		    called[-1].routine->mapping->image != range->mapping->image)
			return false;
		do
			stack_pop(walker, EXIT_RETURNED);
		while (top-- != called);
		return true;
	}
	if (last->branch == TCS_BRANCH_INDIRECT_JUMP)
		return last->isa == TCS_ISA_A64 && routine_holds_all(top->routine, low, high) &&
		       range->start != top->routine->start;
	routine = routine_at(stacks->routines, range->mapping, range->start, range->isa);
	if (!routine || routine->start != range->start || !routine_holds_all(routine, low, high))
		return false;
	stack_push(walker, routine, ENTRY_CALL, last->end, last->end - last->last_size);
	return !stacks->failed;
}

/* Whether the thread goes on from its last range, with nothing in between. */
static bool is_running(const struct stacks *stacks, const struct walker *walker)
{
	return walker->pause == PAUSE_NONE && walker->thread.frames.count &&
	       !awaits_announcement(stacks, walker);
}

/* These return false if the event has to wait. */
static bool take_range(struct stacks *stacks, struct walker *walker, const struct frame_run *run)
{
	const struct tcs_range *range = &run->range;

	if (is_running(stacks, walker) && range->mapping == walker->last.mapping &&
	    range->end <= range->mapping->end && range->branch != TCS_BRANCH_EXCEPTION_RETURN &&
	    arrive_plainly(stacks, walker, range, range->start, range->end))
		run_in_top(stacks, walker, run);
	else if (choose_task(stacks, range->mapping, range->start, range->isa))
		run_in_pieces(stacks, stacks->walker, run);
	else
		return false;
	return true;
}

/* Goes on to the next function at each jump that leaves one. */
static void take_joined_slowly(struct stacks *stacks, struct walker *walker,
			       const struct frame_run *all)
{
	const struct tcs_mapping *mapping = all->range.mapping;
	uint64_t base = span_base(mapping);
	struct spot spot;

	for (unsigned i = 0; i < all->range_count && !stacks->failed;) {
		struct frame_run run = { run_range(all, i), all->ranges + i, 0, all->offset };
		uint32_t instructions = 0;

		if (!find_spot(stacks, mapping, run.range.start, run.range.isa, &spot))
			return;
		for (; i < all->range_count &&
		       routine_holds_all(spot.routine, base + all->ranges[i]->first,
					 base + all->ranges[i]->end);
		     i++, run.range_count++)
			instructions += all->ranges[i]->instructions;
		if (!run.range_count) {
			run_in_pieces(stacks, walker, &run);
			i++;
			continue;
		}
		run.range = run_range(all, i - 1);
		run.range.start = spot.address;
		run.range.count = instructions;
		run_at(stacks, walker, &spot, &run);
	}
}

/* Returns the next event to take; its own if that has to wait. */
static ALWAYS_INLINE const struct tcs_event *take_path(struct stacks *stacks, struct walker *walker,
						       const struct tcs_event *event)
{
	const struct tcs_event *next = NULL;
	const struct tcs_mapping *mapping = event->range.mapping;
	const struct path *path = event_path(event);
	const struct path_range *joined = path->joined, *end = joined + path->joined_count;
	struct frame_run run = { .ranges = path_ranges(path), .offset = event->offset };
	bool running = is_running(stacks, walker);
	uint64_t base = span_base(mapping);

	for (; joined < end && !next && !stacks->failed;
	     run.ranges += joined++->ranges, running = true) {
		fill_range(&run.range, joined, mapping, base);
		run.range_count = joined->ranges;
		if (running && arrive_plainly(stacks, walker, &run.range, base + joined->low,
					      base + joined->high)) {
			run_in_top(stacks, walker, &run);
		} else {
			/* Only the first can follow an indirect branch. */
			if (joined == path->joined &&
			    !choose_task(stacks, mapping, run.range.start, run.range.isa))
				return event;
			walker = stacks->walker;
			take_joined_slowly(stacks, walker, &run);
		}
		if (joined == path->joined && !stacks->failed && is_running(stacks, walker))
			next = tcsi_stacks_take_rest(stacks, event, joined->ranges);
	}
	return next ? next : event + 1;
}

static void take_exception(struct stacks *stacks, const struct tcs_event *event,
			   struct walker *walker)
{
	uint64_t address = event->exception.return_address;
	struct spot spot;

	if (!event->exception.has_return_address)
		tcsi_stack_exception(walker, event, NULL);
	else if (find_spot(stacks, tcs_context_mapping(event->context, address), address,
			   walker->last.isa, &spot))
		tcsi_stack_exception(walker, event, &spot);
}

static bool shows_thread_running(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_EXCEPTION || event->type == TCS_EVENT_EXCEPTION_RETURN ||
	       (event->type == TCS_EVENT_GAP && event->gap.reason == TCS_GAP_MISSING_CODE);
}

static void report_event(struct stacks *stacks, struct walker *walker,
			 const struct tcs_event *event)
{
	const struct stack_observer *observer = &stacks->observer;
	struct thread *thread = &walker->thread;
	size_t count = thread->frames.count;

	if (awaits_announcement(stacks, walker) && (shows_thread_running(event) || !count))
		announce(stacks, walker);
	if (!observer->event || stacks->before_part || stacks->failed)
		return;
	/* The observer must not see frames that it has not been told of. */
	thread->frames.count = walker->observer == observer ? count : 0;
	stacks->failed = !observer->event(observer->data, thread, event);
	thread->frames.count = count;
}

/* An exception and missing code also show where the last branch went. */
static bool choose_task_of(struct stacks *stacks, const struct tcs_event *event)
{
	bool exception = event->type == TCS_EVENT_EXCEPTION;
	uint64_t address = exception ? event->exception.return_address : event->gap.address;

	if (exception ? !event->exception.has_return_address : event->type != TCS_EVENT_GAP)
		return true;
	return choose_task(stacks, exception ? tcs_context_mapping(event->context, address) : NULL,
			   address, stacks->walker->last.isa);
}

static bool take_other(struct stacks *stacks, const struct tcs_event *event)
{
	bool runs = shows_thread_running(event);
	struct walker *walker = runs || event->context == stacks->context
					? tcsi_stacks_activate(stacks, event->context)
					: tcsi_stacks_walker(stacks, event->context);

	if (walker && runs) {
		if (!choose_task_of(stacks, event))
			return false;
		walker = stacks->walker;
	}
	if (walker)
		report_event(stacks, walker, event);
	if (!walker || stacks->failed)
		return false;
	if (event->type == TCS_EVENT_GAP)
		tcsi_stacks_take_gap(stacks, event, walker);
	else if (event->type == TCS_EVENT_EXCEPTION)
		take_exception(stacks, event, walker);
	else if (event->type == TCS_EVENT_EXCEPTION_RETURN)
		walker->pause = PAUSE_RETURNING;
	return true;
}

/* Returns as take_path(). */
static const struct tcs_event *take_event(struct stacks *stacks, const struct tcs_event *event)
{
	struct walker *walker = stacks->walker;

	if (!event_runs_code(event))
		return event + take_other(stacks, event);
	if (event->context != stacks->context &&
	    !(walker = tcsi_stacks_activate(stacks, event->context)))
		return event;
	if (event->type == EVENT_PATH)
		return take_path(stacks, walker, event);
	return event + take_range(stacks, walker,
				  &(struct frame_run){ event->range, NULL, 1, event->offset });
}

/* Returns the first event that it did not take. */
static const struct tcs_event *take_events(struct stacks *stacks, const struct tcs_event *event,
					   const struct tcs_event *end)
{
	for (const struct tcs_event *next; event < end && !stacks->failed; event = next) {
		if (event->type == EVENT_PATH && event->context == stacks->context &&
		    is_running(stacks, stacks->walker))
			event = tcsi_stacks_take_plain(stacks, event, end);
		/* The loop of plain paths has not fetched ahead from here. */
		if (end - event > PATHS_AHEAD && event->type == TCS_EVENT_CYCLES)
			segments_prefetch(stacks->segments, event + PATHS_AHEAD);
		if (event == end || stacks->failed || (next = take_event(stacks, event)) == event)
			break;
	}
	return event;
}

/* Stacks are followed up to a part in silence, so that its first instruction has its callers. */
size_t tcsi_stacks_follow_batch(struct stacks *stacks, const struct batch *batch)
{
	const struct stack_observer *observer = &stacks->observer;

	stacks->timed = batch->in_time_order;
	stacks->skipped = batch->skipped;
	stacks->before_part = batch->before_part;
	if (observer->position)
		*observer->position = stacks->skipped + stacks->position;
	if (!batch->count)
		return 0;
	tcsi_runs_begin_batch(stacks, batch);
	return (size_t)(take_events(stacks, batch->events, batch->events + batch->count) -
			batch->events);
}
