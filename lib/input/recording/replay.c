// SPDX-License-Identifier: BSD-3-Clause
/* Replays forks, execs and maps in time order, to learn what each thread ID meant when. */
#include "input/recording/private.h"

#include <stdlib.h>
#include <string.h>

/* Bounds the memory that a small file can claim by forking a large process again and again. */
#define MOST_COPIED_MAPS (UINT64_C(1) << 26)

/* From here on, NULL and false mean that memory ran out. */
static struct program *new_program(struct recording *recording, int64_t pid)
{
	struct process *process = tcsi_table_get(&recording->processes, &pid);
	struct program *program = calloc(1, sizeof(*program));

	if (!process || !program || !ARRAY_PUSH(&recording->programs, program)) {
		free(program);
		return NULL;
	}
	program->pid = pid;
	program->changed = true;
	process->program = program;
	recording->only_process =
		recording->programs.count == 1 || recording->only_process == pid ? pid : -1;
	return ARRAY_PUSH(&recording->changed, program) ? program : NULL;
}

/* Its layouts may be in use, so they stay as they are, and it goes on with a copy of its maps. */
static bool begin_change(struct recording *recording, struct program *program)
{
	const struct wanted_code **maps = program->maps.items;
	size_t count = program->maps.count;

	if (!ARRAY_RESERVE(&recording->retired, 2) || !ARRAY_PUSH(&recording->changed, program))
		return false;
	recording->retired.items[recording->retired.count++] = program->epochs.items;
	recording->retired.items[recording->retired.count++] = (void *)maps;
	memset(&program->epochs, 0, sizeof(program->epochs));
	memset(&program->maps, 0, sizeof(program->maps));
	program->changed = true;
	for (size_t i = 0; i < count; i++)
		if (!ARRAY_PUSH(&program->maps, maps[i]))
			return false;
	return true;
}

static struct program *program_of(struct recording *recording, int64_t pid)
{
	const struct process *process = tcsi_table_find(&recording->processes, &pid);

	return process ? process->program : new_program(recording, pid);
}

static struct thread_span *last_span(const struct recording *recording, int64_t tid)
{
	const struct recorded_thread *thread = tcsi_table_find(&recording->threads, &tid);

	return thread && thread->spans.count ? &thread->spans.items[thread->spans.count - 1] : NULL;
}

static bool begin_span(struct recording *recording, const struct task_event *event,
		       struct program *program, const char *command)
{
	int64_t tid = event->tid;
	struct recorded_thread *thread = tcsi_table_get(&recording->threads, &tid);

	if (!thread || !program)
		return false;
	if (thread->spans.count && thread->spans.items[thread->spans.count - 1].time == event->time)
		thread->spans.count--;
	return ARRAY_PUSH(&thread->spans,
			  (struct thread_span){ event->time, TIME_LATEST, program, command });
}

static bool on_seen(struct recording *recording, const struct task_event *event)
{
	const struct thread_span *span = last_span(recording, event->tid);

	if (span && span->program->pid == event->pid)
		return true;
	return begin_span(recording, event, program_of(recording, event->pid), NULL);
}

static bool on_fork(struct recording *recording, const struct task_event *event)
{
	const struct thread_span *parent_span = last_span(recording, event->parent_tid);
	const char *command = parent_span ? parent_span->command : NULL;
	struct program *parent, *child;

	/* What /proc showed is complete without the parent, which may have moved on since. */
	if (event->synthetic)
		return on_seen(recording, event);
	if (event->pid == event->parent_pid || event->pid != event->tid)
		return begin_span(recording, event, program_of(recording, event->pid), command);
	parent = program_of(recording, event->parent_pid);
	child = new_program(recording, event->pid);
	if (!parent || !child)
		return false;
	child->base = parent->maps.count ? parent : parent->base;
	child->inherited = parent->maps.count ? parent->maps.count : parent->inherited;
	return begin_span(recording, event, child, command);
}

static bool on_name(struct recording *recording, const struct task_event *event)
{
	struct thread_span *span = last_span(recording, event->tid);

	if (span && span->program->pid == event->pid &&
	    (!span->command || span->command == event->command)) {
		span->command = event->command;
		return true;
	}
	return begin_span(recording, event, program_of(recording, event->pid), event->command);
}

static bool on_exec(struct recording *recording, const struct task_event *event)
{
	int64_t tid = event->tid;
	struct recorded_thread *thread = tcsi_table_find(&recording->threads, &tid);

	if (thread && recording->before_trace)
		thread->spans.count = 0;
	recording->before_trace = false;
	return begin_span(recording, event, new_program(recording, event->pid), event->command);
}

static bool on_map(struct recording *recording, const struct task_event *event)
{
	const struct thread_span *span =
		on_seen(recording, event) ? last_span(recording, event->tid) : NULL;
	struct program *program;

	if (!span)
		return false;
	/* Without times, this may be read after another thread's exec, which it preceded. */
	program = span->program;
	if (!program->changed && !begin_change(recording, program))
		return false;
	program->mapper = !program->times.count || program->mapper == event->tid ? event->tid : -1;
	if (!program->maps.count && program->inherited) {
		recording->copied_maps += program->inherited;
		if (!ARRAY_RESERVE(&program->maps, program->inherited + 1))
			return false;
		for (size_t i = 0; i < program->inherited; i++)
			program->maps.items[program->maps.count++] = program->base->maps.items[i];
	}
	return ARRAY_PUSH(&program->maps, event->map) && ARRAY_PUSH(&program->times, event->time);
}

static bool on_exit_record(struct recording *recording, const struct task_event *event)
{
	struct thread_span *span =
		on_seen(recording, event) ? last_span(recording, event->tid) : NULL;

	if (span)
		span->exit_time = event->time;
	return span != NULL;
}

static bool apply(struct recording *recording, const struct task_event *event)
{
	if (!event->synthetic && (event->kind == TASK_FORK || event->kind == TASK_MAP))
		recording->before_trace = false;
	switch (event->kind) {
	case TASK_FORK:
		return on_fork(recording, event);
	case TASK_EXIT:
		return on_exit_record(recording, event);
	case TASK_NAME:
		return on_name(recording, event);
	case TASK_EXEC:
		return on_exec(recording, event);
	case TASK_MAP:
		return on_map(recording, event);
	default:
		return on_seen(recording, event);
	}
}

static int compare_events(const void *left, const void *right)
{
	const struct task_event *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	/* A record's trailer names a thread too, and says less than its body. */
	return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(b->kind, a->kind);
}

static bool belongs_to_kernel(const struct wanted_code *map)
{
	return map->kind == CODE_KERNEL || map->kind == CODE_GENERATED || map->kind == CODE_MODULE;
}

/* Modules come last, because simpleperf's kernel map reaches to the top of memory. */
static bool list_kernel_maps(struct recording *recording)
{
	static const enum code_kind kinds[] = { CODE_KERNEL, CODE_GENERATED, CODE_MODULE };

	if (!ARRAY_RESERVE(&recording->retired, 2))
		return false;
	recording->retired.items[recording->retired.count++] = recording->kernel;
	recording->retired.items[recording->retired.count++] = (void *)recording->kernel_maps.items;
	memset(&recording->kernel_maps, 0, sizeof(recording->kernel_maps));
	recording->kernel = malloc(sizeof(*recording->kernel));
	if (!recording->kernel)
		return false;
	for (size_t k = 0; k < COUNT_OF(kinds); k++)
		for (size_t i = 0; i < recording->maps.count; i++)
			if (recording->maps.items[i]->kind == kinds[k] &&
			    !ARRAY_PUSH(&recording->kernel_maps, recording->maps.items[i]))
				return false;
	*recording->kernel = (struct layout){ .maps = recording->kernel_maps.items,
					      .count = recording->kernel_maps.count };
	return true;
}

static bool list_maps(struct recording *recording)
{
	bool kernel_changed = !recording->kernel;

	while (recording->listed_maps < recording->maps.count)
		kernel_changed |=
			belongs_to_kernel(recording->maps.items[recording->listed_maps++]);
	recording->all =
		(struct layout){ .maps = (const struct wanted_code *const *)recording->maps.items,
				 .count = recording->maps.count };
	return !kernel_changed || list_kernel_maps(recording);
}

struct tcs_error *tcsi_recording_replay(struct recording *recording, struct history *history,
					const char *name)
{
	bool ok = true;

	recording->before_trace |= history->starts_at_exec && !recording->replaying;
	recording->replaying = true;

	if (history->tasks.count)
		qsort(history->tasks.items, history->tasks.count, sizeof(struct task_event),
		      compare_events);
	for (size_t i = 0;
	     ok && i < history->tasks.count && recording->copied_maps <= MOST_COPIED_MAPS; i++)
		ok = apply(recording, &history->tasks.items[i]);

	if (recording->copied_maps > MOST_COPIED_MAPS)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: its processes inherit too many mappings to keep in memory; "
				  "record fewer processes",
				  name);
	for (size_t i = 0; ok && i < recording->changed.count; i++) {
		ok = tcsi_recording_find_epochs(recording, recording->changed.items[i]);
		recording->changed.items[i]->changed = false;
	}
	recording->changed.count = 0;
	recording->only_thread = -1;
	if (recording->threads.count == 1)
		recording->only_thread =
			((struct recorded_thread *)table_entry(&recording->threads, 0))->tid;
	ok = ok && list_maps(recording) && tcsi_recording_find_turns(recording, history) &&
	     tcsi_recording_find_absences(recording, history);
	return ok ? NULL : tcsi_error_memory();
}
