// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/tasks.h"

#include <stdlib.h>

#include "analysis/stacks/idioms.h"
#include "analysis/stacks/lookahead.h"
#include "analysis/stacks/returns.h"
#include "trace/source.h"

/* In one group. Tasks that have ended look suspended too, so the oldest has to go at some point. */
#define MOST_SUSPENDED 1024

static const char unnamed[] = "[unknown]";

static bool runs_an_application_core(const struct tcs_context *context)
{
	return ((const struct source *)context->source)->config.profile == PROFILE_A;
}

/* A task can go on in another thread or on another CPU, but only timestamps give the order. */
struct thread_key tcsi_task_group_key(const struct stacks *stacks,
				      const struct tcs_context *context)
{
	bool shared = stacks->timed &&
		      (context->tid > 0 ? context->pid >= 0 : runs_an_application_core(context));
	struct thread_key key;

	memset(&key, 0, sizeof(key));
	key.owner = shared || context->tid > 0 ? tcsi_input_key(context->source) : context->source;
	key.pid = context->tid > 0 ? context->pid : -1;
	key.tid = shared ? -1 : context->tid;
	return key;
}

/* Without timestamps, a kernel's task may have run on another CPU since it was suspended here. */
static bool order_is_unknown(const struct stacks *stacks, const struct tcs_context *context)
{
	return !stacks->timed && stacks->several_cpus && context->tid <= 0 &&
	       runs_an_application_core(context);
}

/* A task whose start was not seen goes by the outermost function that it has returned to. */
void tcsi_task_rename(struct walker *walker)
{
	struct thread *thread = &walker->thread;
	const struct stack_frame *root = thread->frames.count ? thread->frames.items : NULL;
	const char *name = NULL;

	if (!thread->task)
		thread->task = unnamed;
	if (root && !walker->has_last_name &&
	    (thread->task == unnamed || root->entry == ENTRY_GROWN ||
	     tcsi_starts_tasks(root->routine)))
		name = tcsi_task_name(walker);
	if (!name)
		return;
	thread->task = name;
	walker->has_last_name = name != root->routine->name;
}

static void lose_task(struct stacks *stacks, struct task_group *group, size_t number)
{
	struct walker *walker = walker_at(stacks, number);

	tcsi_task_rename(walker);
	tcsi_stack_lose(walker);
	walker->unknown_task = false;
	if (group->lost.count == MOST_SUSPENDED)
		group->lost.count--;
	stacks->failed |= !ARRAY_PUSH(&group->lost, number);
}

static void remove_suspended(struct task_group *group, size_t index)
{
	struct suspended *task = &group->suspended.items[index];

	free(task->returns.points.items);
	memmove(task, task + 1, (--group->suspended.count - index) * sizeof(*task));
}

static void drop_suspended(struct stacks *stacks, struct task_group *group, size_t index)
{
	if (group->suspended.items[index].task != NO_TASK)
		lose_task(stacks, group, group->suspended.items[index].task);
	remove_suspended(group, index);
}

void tcsi_tasks_lose(struct stacks *stacks, const void *input)
{
	for (size_t i = 0; i < stacks->groups.count; i++) {
		struct task_group *group = table_entry(&stacks->groups, i);

		while (group->input == input && group->suspended.count)
			drop_suspended(stacks, group, group->suspended.count - 1);
	}
	for (size_t i = 0; stacks->groups.count && i < stacks->cores.count; i++) {
		struct walker *walker = ((struct core *)table_entry(&stacks->cores, i))->walker;

		if (walker && walker->thread.task)
			tcsi_task_rename(walker);
	}
}

/* The running task is a candidate too, since a scheduler may choose it again. */
static bool add_running(struct task_group *group, const struct walker *walker)
{
	struct suspended task = { .task = walker->thread.number,
				  .tid = walker->thread.context->tid };
	size_t entry = tcsi_entry_frame(&walker->thread);

	if (!tcsi_returns_of_stack(walker, &task.returns) || !ARRAY_RESERVE(&group->suspended, 1)) {
		free(task.returns.points.items);
		return false;
	}
	task.digest = tcsi_returns_digest(&task.returns);
	task.is_whole = walker->thread.task && task.returns.points.count && !task.returns.broken &&
			walker->thread.frames.items[0].entry == ENTRY_CALL;
	task.is_leaving = task.returns.points.count &&
			  thread_top(&walker->thread)->routine->role == ROLE_SWITCH_AWAY;
	while (task.depth < task.returns.points.count &&
	       task.returns.points.items[task.depth].frame > entry)
		task.depth++;
	group->suspended.items[group->suspended.count++] = task;
	return true;
}

static bool any_resumes_at(const struct task_group *group, struct return_point point)
{
	const struct returns seen = { .points = { &point, 1, 1 } };

	for (size_t i = 0; i < group->suspended.count; i++)
		if (tcsi_returns_match(&group->suspended.items[i].returns, &seen, 1).fits)
			return true;
	return false;
}

/* A task that has not been met yet either starts, or goes on from the same kind of switch. */
static bool can_be_new_task(const struct returns *own, const struct walker *walker,
			    const struct spot *spot)
{
	const struct tcs_context *context = walker->thread.context;
	uint64_t callee = tcsi_callee_before(context, spot->address, spot->isa);

	if (!spot->routine || spot->address == spot->routine->start ||
	    is_unwinding(&walker->thread))
		return true;
	for (size_t i = 0; i < own->points.count; i++) {
		const struct return_point *point = &own->points.items[i];

		if (point->resumable &&
		    (point->from_exception ||
		     (callee && callee == tcsi_callee_before(context, point->address, spot->isa))))
			return true;
	}
	return false;
}

/* A longjmp() that has no name loads the stack pointer too, and so does the start of a program. */
static bool stays_in_task(const struct task_group *group, const struct walker *walker,
			  const struct spot *spot)
{
	const struct returns *own = &group->suspended.items[group->suspended.count - 1].returns;

	if (walker->unknown_task || any_resumes_at(group, tcsi_return_of_switch(walker, spot)))
		return false;
	if (!own->points.count)
		return !walker->thread.task;
	return walker->pause != PAUSE_RETURNING &&
	       (tcsi_stack_has_landing(walker, spot) ||
		(!walker->thread.task && !can_be_new_task(own, walker, spot)));
}

struct choice {
	size_t count; /* of the returns that decide */
	int64_t tid; /* if above 0, only that thread's tasks are candidates */
	size_t score;
	size_t first; /* the suspended task with that score that has waited longest */
	size_t ties;
	bool resumes; /* its stack is known, and the others with that score have equal ones */
};

/* Larger is better, and 0 is no fit. A stack that has all the returns beats one that lacks some. */
static size_t score(const struct suspended *task, const struct evidence *evidence,
		    const struct choice *choice)
{
	const struct return_point *seen = evidence->returns.points.items;
	struct match match;

	if (task->is_leaving || (choice->tid > 0 && task->tid != choice->tid))
		return 0;
	match = tcsi_returns_match(&task->returns, &evidence->returns, choice->count);
	if (!match.fits)
		return 0;
	/* A whole stack may end early, but must have the frame that a longjmp() lands in. */
	if (task->is_whole && !seen[MIN(match.explained, choice->count - 1)].routine)
		return choice->count;
	return match.explained;
}

static struct choice choose_among(const struct stacks *stacks, const struct task_group *group,
				  const struct evidence *evidence, size_t count, int64_t tid)
{
	const struct suspended *tasks = group->suspended.items;
	struct choice choice = { .count = count, .tid = tid };

	for (size_t i = 0; i < group->suspended.count; i++) {
		size_t own = score(&tasks[i], evidence, &choice);

		if (!own || own < choice.score)
			continue;
		if (own > choice.score)
			choice = (struct choice){ count, tid, own, i, 0, true };
		else
			choice.ties++;
		/* Once an unidentified task returns far enough to be named, it goes on under that
		 * name. */
		choice.resumes &= tasks[i].task != NO_TASK &&
				  tasks[i].digest == tasks[choice.first].digest &&
				  (own == count || !walker_at(stacks, tasks[i].task)->unidentified);
	}
	return choice;
}

/* Most coroutines never leave their thread, so its own come first until one has been seen to. */
static struct choice choose(const struct stacks *stacks, struct task_group *group,
			    const struct evidence *evidence, size_t count)
{
	int64_t tid = stacks->context->tid;
	struct choice choice =
		choose_among(stacks, group, evidence, count, group->migrates ? -1 : tid);

	if (choice.tid <= 0 || choice.score == count)
		return choice;
	choice = choose_among(stacks, group, evidence, count, -1);
	group->migrates = choice.score == count;
	return choice;
}

static void mark_ambiguous(struct thread *thread)
{
	for (size_t i = thread->frames.count;
	     i-- && !(thread->frames.items[i].marks & MARK_AMBIGUOUS);)
		thread->frames.items[i].marks |= MARK_AMBIGUOUS;
}

/* One of several tasks with equal stacks runs, so any can stand for it. */
static void mark_all_chosen(struct stacks *stacks, const struct task_group *group,
			    const struct evidence *evidence, const struct choice *choice)
{
	for (size_t i = 0; i < group->suspended.count; i++)
		if (score(&group->suspended.items[i], evidence, choice) == choice->score)
			mark_ambiguous(&walker_at(stacks, group->suspended.items[i].task)->thread);
}

/* Their stacks differ. All that stays known is that tasks wait where the returns seen would fit. */
static void lose_all_chosen(struct stacks *stacks, struct task_group *group,
			    const struct evidence *evidence, const struct choice *choice)
{
	for (size_t i = 0; i < group->suspended.count; i++) {
		struct suspended *task = &group->suspended.items[i];

		if (score(task, evidence, choice) != choice->score)
			continue;
		if (task->task != NO_TASK)
			lose_task(stacks, group, task->task);
		task->task = NO_TASK;
		task->is_whole = false;
		task->returns.points.count =
			tcsi_returns_match(&task->returns, &evidence->returns, choice->count).depth;
		task->digest = tcsi_returns_digest(&task->returns);
		task->depth = MIN(task->depth, task->returns.points.count);
	}
}

/* The handler that switched has ended now, whenever its task goes on. */
static void suspend(struct walker *walker, const struct returns *returns)
{
	const struct return_point *point = returns->points.items;

	if (!point->from_exception)
		return;
	tcsi_stack_return_through(walker, point->frame);
	walker->pause = PAUSE_PREEMPTED;
	walker->last.end = point->address;
	walker->last.last_size = 0;
}

static void resume(struct stacks *stacks, const struct tcs_context *context,
		   const struct suspended *task, const struct evidence *evidence, size_t count)
{
	struct match match = tcsi_returns_match(&task->returns, &evidence->returns, count);
	struct walker *walker = tcsi_stacks_run_task(stacks, context, task->task);

	if (!walker)
		return;
	tcsi_stack_return_through(walker, task->returns.points.items[match.first].frame);
	walker->pause = PAUSE_PREEMPTED;
}

/* A task that was lost is taken up again under its name, so that losses do not multiply tasks. */
static size_t new_task(struct stacks *stacks, struct task_group *group,
		       const struct tcs_context *context, const char *name)
{
	const struct thread_entry *entry;

	for (size_t i = group->lost.count; i--;) {
		size_t number = group->lost.items[i];

		if (walker_at(stacks, number)->thread.task == name) {
			group->lost.items[i] = group->lost.items[--group->lost.count];
			return number;
		}
	}
	entry = tcsi_stacks_thread(stacks, context, stacks->threads.count);
	return entry ? entry->running : NO_TASK;
}

static void start(struct stacks *stacks, struct task_group *group,
		  const struct tcs_context *context, const struct spot *spot,
		  const struct evidence *evidence, bool unidentified)
{
	bool at_entry = spot->routine && spot->address == spot->routine->start;
	const char *name = evidence->name && !unidentified ? evidence->name : unnamed;
	size_t number = new_task(stacks, group, context, name);
	struct walker *walker =
		number == NO_TASK ? NULL : tcsi_stacks_run_task(stacks, context, number);

	if (!walker)
		return;
	walker->thread.task = name;
	walker->unidentified = unidentified;
	walker->has_last_name = unidentified || evidence->is_entry;
	/* With this pause, the arrival at a function's first instruction counts as a call of it. */
	walker->pause = at_entry ? PAUSE_UNTRACED : PAUSE_NONE;
}

static void carry_out(struct stacks *stacks, struct task_group *group,
		      const struct tcs_context *context, const struct spot *spot,
		      const struct evidence *evidence)
{
	struct walker *old = stacks->walker;
	size_t own = group->suspended.count - 1;
	struct choice choice =
		old->unknown_task ? (struct choice){ 0 }
				  : choose(stacks, group, evidence, evidence->returns.points.count);
	bool doubted = !choice.score && !old->unknown_task;

	/* If only the later slices rule out every task, those may have been misjudged. */
	if (doubted) {
		choice = choose(stacks, group, evidence, evidence->certain);
		choice.resumes = false;
	}
	if (!choice.resumes || choice.first != own || old->thread.task)
		tcsi_task_rename(old);
	if (group->suspended.items[own].returns.points.count)
		suspend(old, &group->suspended.items[own].returns);
	else
		drop_suspended(stacks, group, own);
	if (choice.score && !choice.resumes) {
		stacks->ambiguous++;
		lose_all_chosen(stacks, group, evidence, &choice);
	} else if (choice.score &&
		   (choice.ties || choice.score < choice.count ||
		    order_is_unknown(stacks, context) ||
		    tcsi_returns_are_common(&group->suspended.items[choice.first].returns))) {
		stacks->ambiguous++;
		mark_all_chosen(stacks, group, evidence, &choice);
	}
	if (choice.resumes)
		resume(stacks, context, &group->suspended.items[choice.first], evidence,
		       choice.count);
	else
		start(stacks, group, context, spot, evidence,
		      choice.score == choice.count && choice.score && !doubted);
	if (group->suspended.count)
		group->suspended.items[group->suspended.count - 1].is_leaving = false;
	if (choice.score && !doubted)
		remove_suspended(group, choice.first);
	if (group->suspended.count > MOST_SUSPENDED)
		drop_suspended(stacks, group, 0);
}

bool tcsi_tasks_switch(struct stacks *stacks, const struct tcs_context *context,
		       const struct spot *spot)
{
	struct thread_key key = tcsi_task_group_key(stacks, context);
	struct task_group *group = tcsi_table_get(&stacks->groups, &key);
	const struct evidence *evidence;
	bool stays;

	if (!group || !add_running(group, stacks->walker)) {
		stacks->failed = true;
		return false;
	}
	group->input = tcsi_input_key(context->source);
	stays = stays_in_task(group, stacks->walker, spot);
	evidence = stays ? NULL : tcsi_lookahead_evidence(stacks, group);
	if (evidence)
		carry_out(stacks, group, context, spot, evidence);
	else
		remove_suspended(group, group->suspended.count - 1);
	return stays || evidence;
}

static bool copy_group(struct task_group *to, const struct task_group *from)
{
	to->input = from->input;
	to->migrates = from->migrates;
	for (size_t i = 0; i < from->lost.count; i++)
		if (!ARRAY_PUSH(&to->lost, from->lost.items[i]))
			return false;
	for (size_t i = 0; i < from->suspended.count; i++) {
		const struct suspended *task = &from->suspended.items[i];

		if (!ARRAY_PUSH(&to->suspended, *task))
			return false;
		to->suspended.items[i].returns = (struct returns){ 0 };
		if (!tcsi_returns_append(&to->suspended.items[i].returns, &task->returns, 0))
			return false;
	}
	return true;
}

bool tcsi_task_groups_copy(struct table *to, const struct table *from)
{
	*to = TABLE_OF(struct task_group, struct thread_key);
	for (size_t i = 0; i < from->count; i++) {
		const struct task_group *group = table_entry(from, i);
		struct task_group *copy = tcsi_table_get(to, &group->key);

		if (!copy || !copy_group(copy, group))
			return false;
	}
	return true;
}

void tcsi_task_groups_clear(struct table *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		struct task_group *group = table_entry(groups, i);

		while (group->suspended.count)
			remove_suspended(group, group->suspended.count - 1);
		free(group->suspended.items);
		free(group->lost.items);
	}
	tcsi_table_clear(groups);
}
