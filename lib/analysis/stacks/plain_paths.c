// SPDX-License-Identifier: BSD-3-Clause
/* The stacks' inner loop. It does what tcsi_stack_arrive() would, without finding anything out. */
#include "analysis/stacks/plain_paths.h"

#include "analysis/stacks/balanced_runs.h"

static ALWAYS_INLINE void call(struct walker *walker, const struct routine *routine)
{
	stack_push(walker, routine, ENTRY_CALL, walker->last.end, last_instruction(walker));
}

static ALWAYS_INLINE bool return_to(struct walker *walker, const struct path_segment *first)
{
	const struct stack_frame *top = thread_top(&walker->thread),
				 *called = plain_return(&walker->thread, first->range.start);

	if (!called || called[-1].routine != first->routine)
		return false;
	do
		stack_pop(walker, EXIT_RETURNED);
	while (top-- != called);
	return true;
}

/* False, with nothing changed, if it takes more than this to follow the last branch. */
static ALWAYS_INLINE bool arrive_at_first(struct walker *walker, const struct path_segment *first,
					  bool ended_plainly)
{
	const struct stack_frame *top = thread_top(&walker->thread);
	const struct tcs_range *last = &walker->last;

	if (UNLIKELY(first->arrival == FIRST_UNCUT))
		return false;
	if (!range_may_leave(last))
		return top->routine == first->routine;
	if (UNLIKELY(top->marks & (MARK_SWITCHED | MARK_RESOLVES)))
		return false;
	if (last->branch == TCS_BRANCH_RETURN)
		return top->routine->role == ROLE_PLAIN && return_to(walker, first);
	if (last->branch != TCS_BRANCH_INDIRECT_JUMP) {
		if (first->arrival != FIRST_AT_ENTRY)
			return false;
		call(walker, first->routine);
		return true;
	}
	if (!ended_plainly || walker->unknown_task)
		return false;
	if (first->arrival == FIRST_INSIDE)
		return top->routine == first->routine && top->routine->role == ROLE_PLAIN;
	if (top->return_address == first->range.start)
		return false;
	tcsi_stack_jump_to_entry(walker, first->routine);
	return true;
}

static ALWAYS_INLINE void arrive(struct walker *walker, const struct path_segment *segment)
{
	if (segment->arrival == ARRIVAL_CALL)
		call(walker, segment->routine);
	else if (segment->arrival == ARRIVAL_JUMP)
		tcsi_stack_jump_to_entry(walker, segment->routine);
	else if (segment->arrival == ARRIVAL_OTHER)
		tcsi_stack_arrive(walker, &(struct spot){ segment->range.start, segment->routine,
							  segment->range.isa });
}

static ALWAYS_INLINE void run(struct stacks *stacks, struct walker *walker,
			      const struct path_segment *segment, uint64_t offset)
{
	const struct stack_frame *top = thread_top(&walker->thread);

	if (top->watched | top->may_switch)
		stacks_watch_run(stacks, walker,
				 &(struct frame_run){ segment->range, segment->ranges,
						      segment->range_count, offset });
	stacks_advance(stacks, walker, segment->range.count);
	walker->last = segment->range;
}

static ALWAYS_INLINE const struct path_segment *first_segment(struct stacks *stacks,
							      const struct tcs_event *event)
{
	struct segments *segments = stacks->segments;
	uint32_t index = segments->lists[segment_list_of(event)];

	if (index && segments->items[index].path == event_path(event) &&
	    segments->items[index].range.mapping == event->range.mapping)
		return &segments->items[index];
	return tcsi_segments_get(segments, stacks->routines, event);
}

/* Takes the rest of the event's path, and any runs that begin in it. Returns their last segment. */
static ALWAYS_INLINE const struct path_segment *take_rest(struct stacks *stacks,
							  struct walker *walker,
							  const struct tcs_event **event,
							  const struct path_segment *segment)
{
	for (;;) {
		if (run_begins_in(stacks, *event)) {
			segment = tcsi_runs_take(stacks, event, segment);
			stacks->failed |= !segment;
		}
		if (stacks->failed || segment->is_last)
			return segment;
		arrive(walker, ++segment);
		if (stacks->failed)
			return segment;
		run(stacks, walker, segment, (*event)->offset);
	}
}

const struct tcs_event *tcsi_stacks_take_plain(struct stacks *stacks, const struct tcs_event *event,
					       const struct tcs_event *end)
{
	struct walker *walker = stacks->walker;
	bool ended_plainly = walker->last.isa == TCS_ISA_A64;

	for (; event < end && event->type == EVENT_PATH && event->context == stacks->context;
	     event++) {
		const struct path_segment *segment = first_segment(stacks, event);

		if (end - event > PATHS_AHEAD && event + PATHS_AHEAD < stacks->runs.next_event)
			segments_prefetch(stacks->segments, event + PATHS_AHEAD);
		if (!segment || !arrive_at_first(walker, segment, ended_plainly) || stacks->failed)
			break;
		run(stacks, walker, segment, event->offset);
		segment = take_rest(stacks, walker, &event, segment);
		if (stacks->failed)
			break;
		ended_plainly = segment->ends_plainly;
	}
	return event;
}

const struct tcs_event *tcsi_stacks_take_rest(struct stacks *stacks, const struct tcs_event *event,
					      unsigned ranges_taken)
{
	const struct path_segment *segment =
		run_begins_in(stacks, event) ? first_segment(stacks, event) : NULL;

	if (!segment || segment->arrival == FIRST_UNCUT)
		return NULL;
	while (segment->ranges_before + segment->range_count < ranges_taken)
		segment++;
	if (segment->routine != thread_top(&stacks->walker->thread)->routine)
		return NULL;
	take_rest(stacks, stacks->walker, &event, segment);
	return event + 1;
}
