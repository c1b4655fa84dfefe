// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/time_slices.h"

#include <stdlib.h>

#include "analysis/stacks/returns.h"
#include "analysis/stacks/tasks.h"

/* How far a search looks: in instructions, in slices of any task, and in those of its own. */
#define FARTHEST 4000000
#define MOST_SLICES 1024
#define MOST_OWN_SLICES 64
#define SLICES_FOR_A_NAME 16
/* If one stack fits, it is still checked against a task that has not been met. */
#define SLICES_TO_CONFIRM 2
/* So many frames of a scheduler may lie under an entry function. */
#define DEEPEST_ENTRY 3

struct time_slice {
	const struct tcs_context *context;
	struct thread_key group;
	uint64_t start, end; /* positions */
	struct walker *walker; /* NULL once it has ended */
	struct returns returns; /* into callers from before its start */
	struct returns stack; /* at its end */
	const char *name;
	bool is_entry; /* as in the evidence */
	bool after_loss; /* no switch began it */
};

struct time_slices {
	struct stacks stacks; /* first, so that its callback can find the rest */
	ARRAY(struct time_slice *) list; /* by start; those before `first` are dropped */
	size_t first;
	bool has_news;
	uint64_t horizon; /* of the last search */
	struct returns top, next_top; /* scratch */
};

static struct time_slice *slice_of(const struct walker *walker)
{
	return walker->root_returns ? (void *)((char *)walker->root_returns -
					       offsetof(struct time_slice, returns))
				    : NULL;
}

static void end_slice(struct time_slices *slices, struct time_slice *slice)
{
	slice->end = slices->stacks.position;
	slice->walker->root_returns = NULL;
	slice->walker = NULL;
	slices->has_news = true;
}

static void take_name(struct time_slice *slice)
{
	const char *name = slice->is_entry ? NULL : tcsi_task_name(slice->walker);

	if (name)
		slice->name = name;
}

/* An entry function may have returned by the end of the slice. A scheduler calls it indirectly. */
static bool on_enter(void *data, struct thread *thread)
{
	const struct walker *walker = (struct walker *)thread;
	struct time_slice *slice = slice_of(walker);
	size_t top = thread->frames.count - 1;

	if (!slice || slice->is_entry || top > DEEPEST_ENTRY ||
	    !thread_top(thread)->routine->function)
		return true;
	if (top ? walker->last.branch == TCS_BRANCH_INDIRECT_CALL
		: ((struct stacks *)data)->position == slice->start && !slice->after_loss &&
			    slice->returns.points.items[0].address ==
				    thread_top(thread)->routine->start) {
		slice->is_entry = tcsi_entry_frame(thread) == top;
		slice->name = slice->is_entry ? thread_top(thread)->routine->name : slice->name;
	}
	return true;
}

/* A slice that is cut short has no stack to leave, so its name is taken while there is one. */
static bool on_leave(void *data, struct thread *thread, enum frame_exit how)
{
	struct time_slice *slice = slice_of((struct walker *)thread);

	(void)data;
	if (slice && how == EXIT_UNSEEN && !slice->name)
		take_name(slice);
	return true;
}

static bool begin_slice(struct stacks *stacks, const struct tcs_context *context,
			const struct spot *spot)
{
	struct time_slices *slices = (struct time_slices *)stacks;
	struct walker *walker = stacks->walker;
	struct time_slice *slice = slice_of(walker);
	struct return_point first = tcsi_return_of_switch(walker, spot);
	bool after_loss = walker->unknown_task && !walker->last.count;

	if (slice) {
		take_name(slice);
		stacks->failed |= !tcsi_returns_of_stack(walker, &slice->stack);
		end_slice(slices, slice);
	}
	tcsi_stack_lose(walker);
	slice = ARRAY_RESERVE(&slices->list, 1) ? malloc(sizeof(*slice)) : NULL;
	stacks->failed |= !slice;
	if (!slice)
		return false;
	*slice = (struct time_slice){ .context = context,
				      .group = tcsi_task_group_key(stacks, context),
				      .start = stacks->position,
				      .walker = walker,
				      .after_loss = after_loss };
	slices->list.items[slices->list.count++] = slice;
	slices->has_news = true;
	walker->unknown_task = false;
	walker->root_returns = &slice->returns;
	slice->returns.broken = !spot->routine;
	stacks->failed |= !ARRAY_PUSH(&slice->returns.points, first);
	return true;
}

/*
 * Copies the frames that decide whether a branch is a switch. Another CPU may be in the middle of
 * one too. `switches`: this one is known to be.
 */
static bool copy_top(struct stacks *stacks, const struct walker *from, bool switches)
{
	const struct thread_entry *entry = tcsi_stacks_thread(stacks, from->thread.context, 0);
	const struct thread *thread = &from->thread;
	size_t exception = frames_to_exception(thread);
	size_t below = MIN(frames_below_unwinder(thread), exception ? exception : SIZE_MAX);

	if (!entry)
		return false;
	entry->walker->last = from->last;
	entry->walker->pause = from->pause;
	entry->walker->unknown_task = from->unknown_task || switches;
	entry->walker->thread.frames.count = 0;
	for (size_t i = below - !!below; i < thread->frames.count; i++) {
		if (!ARRAY_PUSH(&entry->walker->thread.frames, thread->frames.items[i]))
			return false;
		thread_top(&entry->walker->thread)->watched = false;
	}
	return true;
}

struct time_slices *tcsi_time_slices_new(const struct stacks *stacks)
{
	struct time_slices *slices = calloc(1, sizeof(*slices));
	bool ok = slices;

	if (!slices)
		return NULL;
	tcsi_stacks_init(
		&slices->stacks, stacks->routines, stacks->segments,
		&(struct stack_observer){ .data = slices, .enter = on_enter, .leave = on_leave });
	slices->stacks.switch_task = begin_slice;
	slices->stacks.position = stacks->position;
	slices->stacks.has_thread_ids = stacks->has_thread_ids;
	for (size_t i = 0; ok && i < stacks->cores.count; i++) {
		const struct core *core = table_entry(&stacks->cores, i);

		if (core->walker && core->walker != stacks->walker &&
		    core->walker->thread.context->source == core->key)
			ok = copy_top(&slices->stacks, core->walker, false);
	}
	if (ok && copy_top(&slices->stacks, stacks->walker, true))
		return slices;
	tcsi_time_slices_free(slices);
	return NULL;
}

static void drop_first(struct time_slices *slices)
{
	struct time_slice **list = slices->list.items, *slice = list[slices->first++];

	if (slice->walker)
		end_slice(slices, slice);
	free(slice->returns.points.items);
	free(slice->stack.points.items);
	free(slice);
	if (2 * slices->first < slices->list.count)
		return;
	slices->list.count -= slices->first;
	memmove(list, list + slices->first, slices->list.count * sizeof(struct time_slice *));
	slices->first = 0;
}

void tcsi_time_slices_free(struct time_slices *slices)
{
	if (!slices)
		return;
	while (slices->list.count)
		drop_first(slices);
	tcsi_stacks_forget_threads(&slices->stacks);
	free(slices->list.items);
	free(slices->top.points.items);
	free(slices->next_top.points.items);
	free(slices);
}

/* The switches before a part must be decided too, so its observer must hear of all batches. */
bool tcsi_time_slices_take(struct time_slices *slices, const struct batch *batch)
{
	struct batch whole = *batch;

	whole.before_part = false;
	tcsi_stacks_follow_batch(&slices->stacks, &whole);
	return !slices->stacks.failed;
}

bool tcsi_time_slices_have_news(const struct time_slices *slices)
{
	return slices->has_news || slices->stacks.position > slices->horizon;
}

static bool fits(const struct returns *stack, const struct time_slice *slice)
{
	return tcsi_returns_match(stack, &slice->returns, slice->returns.points.count).fits;
}

/* Whether more returns could still rule out a suspended task, or name a new one better. */
static bool is_open(const struct task_group *group, const struct evidence *evidence,
		    size_t followed)
{
	const struct suspended *found = NULL;

	for (size_t i = 0; i < group->suspended.count; i++) {
		const struct suspended *task = &group->suspended.items[i];
		struct match match = tcsi_returns_match(&task->returns, &evidence->returns,
							evidence->returns.points.count);

		if (!match.fits || task->is_leaving ||
		    match.explained < evidence->returns.points.count)
			continue;
		if ((match.depth < task->depth && followed < SLICES_TO_CONFIRM) ||
		    (found && found->digest != task->digest))
			return true;
		found = task;
	}
	return !found && !evidence->is_entry && followed < SLICES_FOR_A_NAME;
}

static bool is_in_group(const struct time_slice *slice, const struct task_group *group)
{
	const void *a = &slice->group, *b = &group->key;

	/* Keys are zeroed before they are filled, so their padding is equal too. */
	return memcmp(a, b, sizeof(group->key)) == 0;
}

static bool waits_at(const struct returns *stack, uint64_t address)
{
	return stack->points.count && stack->points.items[0].address == address;
}

/*
 * The slice at `index` fits the stack that slice `own` left. This tells whether it fits another
 * stack that is still suspended by then. That is known by counting who stopped and went on at its
 * address.
 */
static bool has_rival(const struct time_slices *slices, const struct task_group *group,
		      size_t first, size_t own, size_t index)
{
	const struct time_slice *slice = slices->list.items[index];
	uint64_t address = slice->returns.points.items[0].address;
	ptrdiff_t waiting = 0;
	bool any_fits = false;

	for (size_t i = 0; i < group->suspended.count; i++) {
		waiting += waits_at(&group->suspended.items[i].returns, address);
		any_fits |= fits(&group->suspended.items[i].returns, slice);
	}
	for (size_t i = first; i < index; i++) {
		const struct time_slice *other = slices->list.items[i];

		if (!is_in_group(other, group))
			continue;
		waiting -= waiting && waits_at(&other->returns, address);
		if (other->walker || other->end > slice->start)
			continue;
		waiting += waits_at(&other->stack, address);
		any_fits |= i != own && fits(&other->stack, slice);
	}
	return any_fits && (waiting != 1 || !waits_at(&slices->top, address));
}

/* A later slice of the same task returns through `top`, and perhaps further. */
static bool add_slice(struct time_slices *slices, const struct time_slice *slice,
		      struct evidence *evidence)
{
	struct match match =
		tcsi_returns_match(&slices->top, &slice->returns, slice->returns.points.count);
	struct returns top = slices->next_top;
	bool ok;

	top.points.count = 0;
	top.broken = false;
	ok = tcsi_returns_append(&top, &slice->stack, 0) &&
	     tcsi_returns_append(&top, &slices->top, match.depth);
	slices->next_top = slices->top;
	slices->top = top;
	if (match.explained < slice->returns.points.count && slice->name && !evidence->is_entry)
		evidence->name = slice->name;
	return ok && tcsi_returns_append(&evidence->returns, &slice->returns, match.explained);
}

static enum search search_later_slices(struct time_slices *slices, const struct task_group *group,
				       size_t first, bool ended, struct evidence *evidence)
{
	size_t own = first, followed = 0;
	bool open = is_open(group, evidence, followed);

	for (size_t i = first + 1; open && i < first + MOST_SLICES && followed < MOST_OWN_SLICES;
	     i++) {
		const struct time_slice *slice =
			i < slices->list.count ? slices->list.items[i] : NULL;

		if (evidence->returns.broken || slices->top.broken || !slices->top.points.count)
			break;
		if (!slice || slice->walker)
			return ended || slices->stacks.position > slices->horizon
				       ? SEARCH_DONE
				       : SEARCH_NEEDS_EVENTS;
		if (slice->after_loss || slice->end > slices->horizon)
			break;
		if (!is_in_group(slice, group) || slice->start < slices->list.items[own]->end ||
		    !fits(&slices->top, slice))
			continue;
		if (has_rival(slices, group, first, own, i))
			break;
		if (!add_slice(slices, slice, evidence))
			return SEARCH_FAILED;
		own = i;
		followed++;
		open = is_open(group, evidence, followed);
	}
	return SEARCH_DONE;
}

/* Where no more events will come, the slices that are still running end as they are. */
static void end_all(struct time_slices *slices)
{
	for (size_t i = 0; i < slices->stacks.threads.count; i++) {
		struct walker *walker = walker_at(&slices->stacks, i);
		struct time_slice *slice = slice_of(walker);

		if (!slice)
			continue;
		take_name(slice);
		end_slice(slices, slice);
	}
}

enum search tcsi_time_slices_search(struct time_slices *slices, const struct stacks *stacks,
				    const struct task_group *group, bool ended,
				    struct evidence *evidence)
{
	struct time_slice *slice;
	size_t index;

	while (slices->list.count && slices->list.items[slices->first]->start < stacks->position)
		drop_first(slices);
	for (index = slices->first;
	     index < slices->list.count && slices->list.items[index]->start == stacks->position;
	     index++)
		if (slices->list.items[index]->context == stacks->context)
			break;
	slice = index < slices->list.count ? slices->list.items[index] : NULL;
	if (!slice || slice->start != stacks->position)
		return SEARCH_UNKNOWN_SWITCH;
	if (ended && slice->walker)
		end_all(slices);
	slices->has_news = false;
	slices->horizon = slice->start + FARTHEST;
	if (slice->walker && slices->stacks.position <= slices->horizon)
		return SEARCH_NEEDS_EVENTS;
	evidence->returns.points.count = slices->top.points.count = 0;
	evidence->returns.broken = slices->top.broken = false;
	if (slice->walker)
		take_name(slice);
	evidence->name = slice->name;
	evidence->is_entry = slice->is_entry;
	if (!tcsi_returns_append(&evidence->returns, &slice->returns, 0) ||
	    !tcsi_returns_append(&slices->top, &slice->stack, 0))
		return SEARCH_FAILED;
	evidence->certain = evidence->returns.points.count;
	return search_later_slices(slices, group, index, ended, evidence);
}
