// SPDX-License-Identifier: BSD-3-Clause
/* Which thread runs on each core, and which stacks a gap or a move makes stale. */
#include "analysis/stacks/threads.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/tasks.h"
#include "trace/source.h"

/* For a thread that has not run in the part yet. */
static const struct stack_observer no_observer;

static const struct buffer *buffer_of(const struct tcs_source *source)
{
	return ((const struct source *)source)->index->buffer;
}

const void *tcsi_input_key(const struct tcs_source *source)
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
	void *entry = table_get_sized(table, &key, sizeof(key));

	stacks->failed |= !entry;
	return entry;
}

struct thread_entry *tcsi_stacks_thread(struct stacks *stacks, const struct tcs_context *context,
					uint64_t task)
{
	struct thread_entry *entry;
	struct thread_key key;

	memset(&key, 0, sizeof(key));
	/* Every CPU has an idle thread with the ID 0. */
	key.owner = context->tid > 0 ? tcsi_input_key(context->source) : context->source;
	key.pid = context->pid;
	key.tid = context->tid;
	key.task = task;
	entry = table_get_sized(&stacks->threads, &key, sizeof(key));
	if (entry && !entry->walker && (entry->walker = malloc(sizeof(*entry->walker)))) {
		entry->running = stacks->threads.count - 1;
		*entry->walker = (struct walker){
			.thread = { .number = (uint32_t)entry->running, .context = context },
			.pause = PAUSE_UNTRACED,
			.failed = &stacks->failed,
			.routines = stacks->routines,
			.observer = &no_observer,
		};
	}
	stacks->has_thread_ids |= context->tid > 0;
	stacks->failed |= !entry || !entry->walker;
	return entry && entry->walker ? entry : NULL;
}

struct walker *tcsi_stacks_walker(struct stacks *stacks, const struct tcs_context *context)
{
	const struct thread_entry *entry = tcsi_stacks_thread(stacks, context, 0);

	return entry ? walker_at(stacks, entry->running) : NULL;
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

struct walker *tcsi_stacks_activate(struct stacks *stacks, const struct tcs_context *context)
{
	struct walker *walker;
	struct input *input;
	struct core *core;

	if (context == stacks->context)
		return stacks->walker;
	walker = tcsi_stacks_walker(stacks, context);
	input = entry_of(stacks, &stacks->inputs, tcsi_input_key(context->source));
	core = entry_of(stacks, &stacks->cores, context->source);
	if (!walker || !input || !core)
		return NULL;
	if (stack_is_stale(stacks, walker, input, core))
		tcsi_stack_lose(walker);
	else if (walker->pause == PAUSE_ENTERING && walker->thread.context->source != core->key)
		tcsi_stack_filtered(walker);
	walker->losses = input->losses;
	stacks->several_cpus |= input->source && input->source != core->key;
	input->source = core->key;
	walker->thread.context = stacks->context = context;
	return stacks->walker = core->walker = walker;
}

struct walker *tcsi_stacks_run_task(struct stacks *stacks, const struct tcs_context *context,
				    size_t number)
{
	struct thread_entry *entry = tcsi_stacks_thread(stacks, context, 0);
	struct core *core = entry_of(stacks, &stacks->cores, context->source);
	struct walker *walker = walker_at(stacks, number);

	if (!entry || !core)
		return NULL;
	entry->running = number;
	walker->losses = stacks->walker->losses;
	walker->thread.context = context;
	return stacks->walker = core->walker = walker;
}

static void take_loss(struct stacks *stacks, const struct tcs_event *event, struct walker *walker,
		      struct core *core)
{
	struct input *input = entry_of(stacks, &stacks->inputs, tcsi_input_key(core->key));

	tcsi_tasks_lose(stacks, tcsi_input_key(core->key));
	if (walker->thread.context->source == core->key || follows_one_thread(core->key))
		tcsi_stack_lose(walker);
	if (core->walker && core->walker->thread.context->source == core->key &&
	    (!follows_one_thread(core->key) || event->context->tid < 0))
		tcsi_stack_lose(core->walker);
	if (input && event->gap.reason != TCS_GAP_NO_PATH && !follows_one_thread(core->key))
		input->losses++;
}

void tcsi_stacks_take_gap(struct stacks *stacks, const struct tcs_event *event,
			  struct walker *walker)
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

void tcsi_stacks_init(struct stacks *stacks, struct routines *routines, struct segments *segments,
		      const struct stack_observer *observer)
{
	stacks->observer = observer ? *observer : no_observer;
	stacks->inputs = TABLE_OF(struct input, const void *);
	stacks->cores = TABLE_OF(struct core, const void *);
	stacks->threads = TABLE_OF(struct thread_entry, struct thread_key);
	stacks->groups = TABLE_OF(struct task_group, struct thread_key);
	stacks->routines = routines;
	stacks->segments = segments;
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
	tcsi_task_groups_clear(&stacks->groups);
	tcsi_table_clear(&stacks->inputs);
	tcsi_table_clear(&stacks->cores);
	tcsi_table_clear(&stacks->threads);
	stacks->context = NULL;
	stacks->walker = NULL;
}

const struct routine *tcsi_thread_routine(const struct thread *thread, uint32_t number)
{
	return tcsi_routine_numbered(((const struct walker *)thread)->routines, number);
}
