// SPDX-License-Identifier: BSD-3-Clause
/* Hands each event to its thread's stack. */
#include "analysis/stacks/threads.h"

#include <stdlib.h>
#include <string.h>

#include "flow/pieces.h"

/* Ranges of these kinds, if taken, can change the stack even where they stay in a function. */
#define LEAVING_BRANCHES                                                                           \
	(1U << TCS_BRANCH_CALL | 1U << TCS_BRANCH_INDIRECT_JUMP | 1U << TCS_BRANCH_INDIRECT_CALL | \
	 1U << TCS_BRANCH_RETURN | 1U << TCS_BRANCH_EXCEPTION_RETURN)

/* For a thread that has not run in the part yet. */
static const struct stack_observer no_observer;

static const struct buffer *buffer_of(const struct tcs_source *source)
{
	return ((const struct source *)source)->index->buffer;
}

static const void *input_key(const struct tcs_source *source)
{
	const struct buffer *buffer = buffer_of(source);

	return buffer->recording ? (const void *)buffer->recording : buffer;
}

static bool follows_one_thread(const struct tcs_source *source)
{
	const struct buffer *buffer = buffer_of(source);

	return buffer->recording && buffer->fragments.count && buffer->fragments.items[0].tid >= 0;
}

static void *entry_of(struct stacks *stacks, struct table *table, const void *key)
{
	void *entry = tcsi_table_get(table, &key);

	stacks->failed |= !entry;
	return entry;
}

static struct walker *walker_of(struct stacks *stacks, const struct tcs_context *context)
{
	struct thread_entry *entry;
	struct thread_key key;

	memset(&key, 0, sizeof(key));
	/* Every CPU has an idle thread with the ID 0. */
	key.owner = context->tid > 0 ? input_key(context->source) : context->source;
	key.pid = context->pid;
	key.tid = context->tid;
	entry = tcsi_table_get(&stacks->threads, &key);
	if (entry && !entry->walker && (entry->walker = malloc(sizeof(*entry->walker))))
		*entry->walker = (struct walker){
			.thread = { .number = (uint32_t)stacks->threads.count - 1,
				    .context = context },
			.pause = PAUSE_UNTRACED,
			.failed = &stacks->failed,
			.routines = &stacks->routines,
			.observer = &no_observer,
		};
	stacks->failed |= !entry || !entry->walker;
	return entry ? entry->walker : NULL;
}

/*
 * A thread that was waiting may have run in trace that was lost, and then stopped at the same
 * address under other callers. Without timestamps, its turns on two CPUs have no known order.
 */
static bool stack_is_stale(const struct stacks *stacks, const struct walker *walker,
			   const struct input *input, const struct core *core)
{
	bool moved = walker->thread.context->source != core->key;

	if (walker->losses != input->losses &&
	    (moved || core->walker != walker || walker->pause == PAUSE_UNTRACED))
		return true;
	return moved && walker->thread.frames.count && !stacks->timed &&
	       !follows_one_thread(core->key);
}

/* The context's thread is about to run. */
static struct walker *activate(struct stacks *stacks, const struct tcs_context *context)
{
	struct walker *walker;
	struct input *input;
	struct core *core;

	if (context == stacks->context)
		return stacks->walker;
	walker = walker_of(stacks, context);
	input = entry_of(stacks, &stacks->inputs, input_key(context->source));
	core = entry_of(stacks, &stacks->cores, context->source);
	if (!walker || !input || !core)
		return NULL;
	if (stack_is_stale(stacks, walker, input, core))
		tcsi_stack_lose(walker);
	else if (walker->pause == PAUSE_ENTERING && walker->thread.context->source != core->key)
		tcsi_stack_filtered(walker);
	walker->losses = input->losses;
	walker->thread.context = stacks->context = context;
	return stacks->walker = core->walker = walker;
}

static bool find_spot(struct stacks *stacks, const struct tcs_mapping *mapping, uint64_t address,
		      enum tcs_isa isa, struct spot *spot)
{
	*spot = (struct spot){ address,
			       mapping ? routine_at(&stacks->routines, mapping, address) : NULL,
			       isa };
	stacks->failed |= mapping && !spot->routine;
	return !stacks->failed;
}

static void advance(struct stacks *stacks, struct walker *walker, uint64_t instructions)
{
	walker->thread.instructions += instructions;
	stacks->position += instructions;
	if (stacks->observer.position)
		*stacks->observer.position = stacks->skipped + stacks->position;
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

/* The range lies in the spot's function. */
static void run(struct stacks *stacks, struct walker *walker, const struct spot *spot,
		const struct tcs_event *event)
{
	const struct stack_observer *observer = &stacks->observer;
	const struct tcs_range *range = &event->range;

	if (awaits_announcement(stacks, walker))
		arrive_in_part(stacks, walker, spot);
	else
		tcsi_stack_arrive(walker, spot);
	if (stacks->failed)
		return;
	if (thread_top(&walker->thread)->watched && observer->range)
		stacks->failed = !observer->range(observer->data, &walker->thread, event);
	advance(stacks, walker, range->count);
	walker->last = *range;
	if (range->branch == TCS_BRANCH_EXCEPTION_RETURN && (range->flags & TCS_RANGE_TAKEN))
		walker->pause = PAUSE_RETURNING;
}

static void run_in_pieces(struct stacks *stacks, struct walker *walker,
			  const struct tcs_event *event)
{
	struct pieces pieces = pieces_of(event->context, &event->range);
	struct spot spot;

	while (pieces.mapping &&
	       find_spot(stacks, pieces.mapping, pieces.address, event->range.isa, &spot)) {
		struct tcs_event piece = *event;

		piece.range =
			tcsi_pieces_take_range(&pieces, spot.routine->start + spot.routine->size);
		run(stacks, walker, &spot, &piece);
	}
}

static void take_range(struct stacks *stacks, const struct tcs_event *event)
{
	const struct tcs_range *range = &event->range;
	struct walker *walker = activate(stacks, event->context);
	struct spot spot;

	if (!walker || !find_spot(stacks, range->mapping, range->start, range->isa, &spot) ||
	    !spot.routine)
		return;
	if (lies_in(range, spot.routine) && range->end <= range->mapping->end)
		run(stacks, walker, &spot, event);
	else
		run_in_pieces(stacks, walker, event);
}

static bool may_leave(const struct tcs_range *range)
{
	return (LEAVING_BRANCHES >> range->branch & range->flags & TCS_RANGE_TAKEN) != 0;
}

/* Takes a plain call, return or switch from `last` to `range`, as tcsi_stack_branch() would. */
static bool take_plain_branch(struct stacks *stacks, const struct tcs_range *last,
			      const struct tcs_range *range)
{
	struct walker *walker = stacks->walker;
	const struct stack_frame *top = thread_top(&walker->thread);
	const struct routine *routine;

	if (top->routine->role != ROLE_PLAIN)
		return false;
	if (last->branch == TCS_BRANCH_RETURN) {
		if (top->entry != ENTRY_CALL || top->return_address != range->start ||
		    walker->thread.frames.count < 2 || (top[-1].marks & MARK_FINISHED) ||
		    !lies_in(range, top[-1].routine) ||
		    top[-1].routine->mapping->image != range->mapping->image)
			return false;
		stack_pop(walker, EXIT_RETURNED);
		return true;
	}
	if (last->branch == TCS_BRANCH_INDIRECT_JUMP)
		return last->isa == TCS_ISA_A64 && lies_in(range, top->routine) &&
		       range->start != top->routine->start;
	routine = routine_at(&stacks->routines, range->mapping, range->start);
	if (!routine || routine->start != range->start || !lies_in(range, routine))
		return false;
	stack_push(walker, routine, ENTRY_CALL, last->end, last->end - last->last_size);
	return true;
}

static bool goes_on(const struct tcs_event *event, const struct tcs_context *context,
		    const struct tcs_mapping *mapping)
{
	return event->type == TCS_EVENT_RANGE && event->context == context &&
	       event->range.mapping == mapping &&
	       event->range.branch != TCS_BRANCH_EXCEPTION_RETURN;
}

/* The short way for nearly all ranges. Returns the first event that must go the long way. */
static const struct tcs_event *skim(struct stacks *stacks, const struct tcs_event *event,
				    const struct tcs_event *end)
{
	const struct tcs_context *context = stacks->context;
	const struct stack_observer *observer = &stacks->observer;
	struct walker *walker = stacks->walker;
	const struct tcs_mapping *mapping;
	const struct tcs_range *last;

	if (!context || walker->pause != PAUSE_NONE || !walker->thread.frames.count ||
	    awaits_announcement(stacks, walker))
		return event;
	last = &walker->last;
	mapping = last->mapping;
	while (event < end && goes_on(event, context, mapping) &&
	       (may_leave(last) ? take_plain_branch(stacks, last, &event->range)
				: lies_in(&event->range, thread_top(&walker->thread)->routine)) &&
	       !stacks->failed) {
		const struct stack_frame *top = thread_top(&walker->thread);
		const struct routine routine = { .start = top->routine->start,
						 .size = top->routine->size };
		bool watched = top->watched && observer->range;
		uint64_t instructions = 0;

		if (watched && !observer->range(observer->data, &walker->thread, event))
			stacks->failed = true;
		do {
			last = &event++->range;
			instructions += last->count;
		} while (!may_leave(last) && !watched && event < end &&
			 goes_on(event, context, mapping) && lies_in(&event->range, &routine));
		advance(stacks, walker, instructions);
	}
	walker->last = *last;
	return event;
}

static void take_loss(struct stacks *stacks, const struct tcs_event *event, struct walker *walker,
		      struct core *core)
{
	struct input *input = entry_of(stacks, &stacks->inputs, input_key(core->key));

	if (walker->thread.context->source == core->key || follows_one_thread(core->key))
		tcsi_stack_lose(walker);
	if (core->walker && core->walker->thread.context->source == core->key &&
	    (!follows_one_thread(core->key) || event->context->tid < 0))
		tcsi_stack_lose(core->walker);
	if (input && event->gap.reason != TCS_GAP_NO_PATH && !follows_one_thread(core->key))
		input->losses++;
}

static void take_gap(struct stacks *stacks, const struct tcs_event *event, struct walker *walker)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every event has a context */
	struct core *core = entry_of(stacks, &stacks->cores, event->context->source);

	if (!core)
		return;
	if (event->gap.reason == TCS_GAP_MISSING_CODE)
		tcsi_stack_arrive(walker, &(struct spot){ .address = event->gap.address });
	else if (event->gap.reason != TCS_GAP_FILTERED)
		take_loss(stacks, event, walker, core);
	/* The gap shows only when tracing starts again, and the thread may have moved by then. */
	else if (core->walker && core->walker->thread.context->source == core->key)
		tcsi_stack_filtered(core->walker);
	stacks->context = NULL;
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

static void take_other(struct stacks *stacks, const struct tcs_event *event)
{
	struct walker *walker = shows_thread_running(event) || event->context == stacks->context
					? activate(stacks, event->context)
					: walker_of(stacks, event->context);

	if (walker)
		report_event(stacks, walker, event);
	if (!walker || stacks->failed)
		return;
	if (event->type == TCS_EVENT_GAP)
		take_gap(stacks, event, walker);
	else if (event->type == TCS_EVENT_EXCEPTION)
		take_exception(stacks, event, walker);
	else if (event->type == TCS_EVENT_EXCEPTION_RETURN)
		walker->pause = PAUSE_RETURNING;
}

static void take_events(struct stacks *stacks, const struct tcs_event *event,
			const struct tcs_event *end)
{
	for (; !stacks->failed && (event = skim(stacks, event, end)) < end && !stacks->failed;
	     event++) {
		if (event->type == TCS_EVENT_RANGE)
			take_range(stacks, event);
		else
			take_other(stacks, event);
	}
}

/* Stacks are followed up to a part in silence, so that its first instruction has its callers. */
bool tcsi_stacks_take(struct stacks *stacks, const struct batch *batch)
{
	const struct stack_observer *observer = &stacks->observer;

	stacks->timed = batch->in_time_order;
	stacks->skipped = batch->skipped;
	stacks->before_part = batch->before_part;
	if (observer->position)
		*observer->position = stacks->skipped + stacks->position;
	take_events(stacks, batch->events, batch->events + batch->count);
	return !stacks->failed;
}

struct stacks *tcsi_stacks_new(struct tcs_capture *capture, const struct stack_observer *observer)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return NULL;
	stacks->observer = observer ? *observer : no_observer;
	stacks->inputs = TABLE_OF(struct input, const void *);
	stacks->cores = TABLE_OF(struct core, const void *);
	stacks->threads = TABLE_OF(struct thread_entry, struct thread_key);
	tcsi_routines_init(&stacks->routines, capture);
	return stacks;
}

void tcsi_stacks_forget_threads(struct stacks *stacks)
{
	const struct stack_observer *observer = &stacks->observer;

	for (size_t i = 0; i < stacks->threads.count; i++) {
		struct walker *walker = walker_at(stacks, i);

		if (!walker)
			continue;
		if (observer->forget)
			observer->forget(observer->data, &walker->thread);
		free(walker->thread.frames.items);
		free(walker);
	}
	tcsi_table_clear(&stacks->inputs);
	tcsi_table_clear(&stacks->cores);
	tcsi_table_clear(&stacks->threads);
	stacks->context = NULL;
	stacks->walker = NULL;
}

void tcsi_stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	tcsi_stacks_forget_threads(stacks);
	tcsi_routines_clear(&stacks->routines);
	free(stacks);
}
