// SPDX-License-Identifier: BSD-3-Clause
/* Replays forks, execs and maps in time order, to learn what each thread ID meant when. */
#include "input/recording/private.h"

#include <stdlib.h>
#include <string.h>

/* Bounds the memory that a small file can claim by forking a large process again and again. */
#define MOST_COPIED_MAPS (UINT64_C(1) << 26)

struct process {
	int64_t pid;
	struct program *program;
};

struct replay {
	struct recording *recording;
	struct table processes;
	bool before_trace; /* the exec that enables the trace is still to come */
	uint64_t copied_maps;
};

/* From here on, NULL and false mean that memory ran out. */
static struct program *new_program(struct replay *replay, int64_t pid)
{
	struct process *process = tcsi_table_get(&replay->processes, &pid);
	struct program *program = calloc(1, sizeof(*program));

	if (!process || !program || !ARRAY_PUSH(&replay->recording->programs, program)) {
		free(program);
		return NULL;
	}
	program->pid = pid;
	process->program = program;
	return program;
}

static struct program *program_of(struct replay *replay, int64_t pid)
{
	const struct process *process = tcsi_table_find(&replay->processes, &pid);

	return process ? process->program : new_program(replay, pid);
}

static struct thread_span *last_span(const struct replay *replay, int64_t tid)
{
	const struct recorded_thread *thread = tcsi_table_find(&replay->recording->threads, &tid);

	return thread && thread->spans.count ? &thread->spans.items[thread->spans.count - 1] : NULL;
}

static bool begin_span(struct replay *replay, const struct task_event *event,
		       struct program *program, const char *command)
{
	int64_t tid = event->tid;
	struct recorded_thread *thread = tcsi_table_get(&replay->recording->threads, &tid);

	if (!thread || !program)
		return false;
	if (thread->spans.count && thread->spans.items[thread->spans.count - 1].time == event->time)
		thread->spans.count--;
	return ARRAY_PUSH(&thread->spans,
			  (struct thread_span){ event->time, TIME_LATEST, program, command });
}

static bool on_seen(struct replay *replay, const struct task_event *event)
{
	const struct thread_span *span = last_span(replay, event->tid);

	if (span && span->program->pid == event->pid)
		return true;
	return begin_span(replay, event, program_of(replay, event->pid), NULL);
}

static bool on_fork(struct replay *replay, const struct task_event *event)
{
	const struct thread_span *parent_span = last_span(replay, event->parent_tid);
	const char *command = parent_span ? parent_span->command : NULL;
	struct program *parent, *child;

	/* What /proc showed is complete without the parent, which may have moved on since. */
	if (event->synthetic)
		return on_seen(replay, event);
	if (event->pid == event->parent_pid || event->pid != event->tid)
		return begin_span(replay, event, program_of(replay, event->pid), command);
	parent = program_of(replay, event->parent_pid);
	child = new_program(replay, event->pid);
	if (!parent || !child)
		return false;
	child->base = parent->maps.count ? parent : parent->base;
	child->inherited = parent->maps.count ? parent->maps.count : parent->inherited;
	return begin_span(replay, event, child, command);
}

static bool on_name(struct replay *replay, const struct task_event *event)
{
	struct thread_span *span = last_span(replay, event->tid);

	if (span && span->program->pid == event->pid &&
	    (!span->command || span->command == event->command)) {
		span->command = event->command;
		return true;
	}
	return begin_span(replay, event, program_of(replay, event->pid), event->command);
}

static bool on_exec(struct replay *replay, const struct task_event *event)
{
	int64_t tid = event->tid;
	struct recorded_thread *thread = tcsi_table_find(&replay->recording->threads, &tid);

	if (thread && replay->before_trace)
		thread->spans.count = 0;
	replay->before_trace = false;
	return begin_span(replay, event, new_program(replay, event->pid), event->command);
}

static bool on_map(struct replay *replay, const struct task_event *event)
{
	const struct thread_span *span =
		on_seen(replay, event) ? last_span(replay, event->tid) : NULL;
	struct program *program;

	if (!span)
		return false;
	/* Without times, this may be read after another thread's exec, which it preceded. */
	program = span->program;
	program->mapper = !program->times.count || program->mapper == event->tid ? event->tid : -1;
	if (!program->maps.count && program->inherited) {
		replay->copied_maps += program->inherited;
		if (!ARRAY_RESERVE(&program->maps, program->inherited + 1))
			return false;
		for (size_t i = 0; i < program->inherited; i++)
			program->maps.items[program->maps.count++] = program->base->maps.items[i];
	}
	return ARRAY_PUSH(&program->maps, event->map) && ARRAY_PUSH(&program->times, event->time);
}

static bool on_exit_record(struct replay *replay, const struct task_event *event)
{
	struct thread_span *span = on_seen(replay, event) ? last_span(replay, event->tid) : NULL;

	if (span)
		span->exit_time = event->time;
	return span != NULL;
}

static bool apply(struct replay *replay, const struct task_event *event)
{
	if (!event->synthetic && (event->kind == TASK_FORK || event->kind == TASK_MAP))
		replay->before_trace = false;
	switch (event->kind) {
	case TASK_FORK:
		return on_fork(replay, event);
	case TASK_EXIT:
		return on_exit_record(replay, event);
	case TASK_NAME:
		return on_name(replay, event);
	case TASK_EXEC:
		return on_exec(replay, event);
	case TASK_MAP:
		return on_map(replay, event);
	default:
		return on_seen(replay, event);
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

/* Modules come last, because simpleperf's kernel map reaches to the top of memory. */
static bool list_maps(struct recording *recording)
{
	static const enum code_kind kinds[] = { CODE_KERNEL, CODE_GENERATED, CODE_MODULE };

	for (size_t k = 0; k < COUNT_OF(kinds); k++)
		for (size_t i = 0; i < recording->maps.count; i++)
			if (recording->maps.items[i]->kind == kinds[k] &&
			    !ARRAY_PUSH(&recording->kernel_maps, recording->maps.items[i]))
				return false;
	recording->kernel =
		(struct layout){ recording->kernel_maps.items, recording->kernel_maps.count };
	recording->all = (struct layout){ (const struct wanted_code *const *)recording->maps.items,
					  recording->maps.count };
	return true;
}

static int64_t only_process(const struct recording *recording)
{
	int64_t pid = recording->programs.count ? recording->programs.items[0]->pid : -1;

	for (size_t i = 1; i < recording->programs.count; i++)
		if (recording->programs.items[i]->pid != pid)
			return -1;
	return pid;
}

struct tcs_error *tcsi_recording_replay(struct recording *recording, struct history *history,
					const char *name)
{
	struct replay replay = { .recording = recording,
				 .processes = TABLE_OF(struct process, int64_t),
				 .before_trace = history->starts_at_exec };
	bool ok = true;

	if (history->tasks.count)
		qsort(history->tasks.items, history->tasks.count, sizeof(struct task_event),
		      compare_events);
	for (size_t i = 0; ok && i < history->tasks.count && replay.copied_maps <= MOST_COPIED_MAPS;
	     i++)
		ok = apply(&replay, &history->tasks.items[i]);
	tcsi_table_clear(&replay.processes);
	if (replay.copied_maps > MOST_COPIED_MAPS)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: its processes inherit too many mappings to keep in memory; "
				  "record fewer processes",
				  name);
	for (size_t i = 0; ok && i < recording->programs.count; i++)
		ok = tcsi_recording_find_epochs(recording->programs.items[i]);
	recording->only_process = only_process(recording);
	if (recording->threads.count == 1)
		recording->only_thread =
			((struct recorded_thread *)table_entry(&recording->threads, 0))->tid;
	ok = ok && list_maps(recording) && tcsi_recording_find_turns(recording, history) &&
	     tcsi_recording_find_absences(recording, history);
	return ok ? NULL : tcsi_error_memory();
}
