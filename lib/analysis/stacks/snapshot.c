// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stacks/tasks.h"

struct saved_thread {
	size_t users;
	struct thread_key key;
	size_t running;
	struct walker walker;
	struct stack_frame frames[];
};

/* Here a walker is its thread's number plus one, or 0. */
struct saved_core {
	const struct tcs_source *key;
	size_t walker;
};

struct stacks_snapshot {
	ARRAY(struct input) inputs;
	ARRAY(struct saved_core) cores;
	ARRAY(struct saved_thread *) threads;
	const struct tcs_context *context;
	size_t walker;
	struct table groups;
	uint64_t position;
	size_t switches;
	bool has_thread_ids, several_cpus;
};

static size_t number_of(const struct walker *walker)
{
	return walker ? (size_t)walker->thread.number + 1 : 0;
}

static struct walker *numbered(const struct stacks *stacks, size_t number)
{
	return number ? walker_at(stacks, number - 1) : NULL;
}

static size_t frames_size(const struct walker *walker)
{
	return walker->thread.frames.count * sizeof(struct stack_frame);
}

/* Padding may make equal ones differ, which costs only a copy. */
static bool is_unchanged(const struct saved_thread *saved, const struct walker *walker)
{
	const void *before = &saved->walker, *now = walker;

	return memcmp(before, now, sizeof(*walker)) == 0 &&
	       (!frames_size(walker) ||
		memcmp(saved->frames, walker->thread.frames.items, frames_size(walker)) == 0);
}

static struct saved_thread *save_thread(const struct thread_entry *entry,
					struct saved_thread *earlier)
{
	const struct walker *walker = entry->walker;
	struct saved_thread *saved;

	if (earlier && earlier->running == entry->running && is_unchanged(earlier, walker)) {
		earlier->users++;
		return earlier;
	}
	saved = malloc(sizeof(*saved) + frames_size(walker));
	if (!saved)
		return NULL;
	saved->users = 1;
	saved->key = entry->key;
	saved->running = entry->running;
	memcpy(&saved->walker, walker, sizeof(*walker));
	if (frames_size(walker))
		memcpy(saved->frames, walker->thread.frames.items, frames_size(walker));
	return saved;
}

static bool save(struct stacks_snapshot *snapshot, const struct stacks *stacks,
		 const struct stacks_snapshot *earlier)
{
	for (size_t i = 0; i < stacks->inputs.count; i++)
		if (!ARRAY_PUSH(&snapshot->inputs,
				*(struct input *)table_entry(&stacks->inputs, i)))
			return false;
	for (size_t i = 0; i < stacks->cores.count; i++) {
		const struct core *core = table_entry(&stacks->cores, i);

		if (!ARRAY_PUSH(&snapshot->cores,
				(struct saved_core){ core->key, number_of(core->walker) }))
			return false;
	}
	snapshot->threads.items = calloc(stacks->threads.count + 1, sizeof(struct saved_thread *));
	if (!snapshot->threads.items)
		return false;
	for (size_t i = 0; i < stacks->threads.count; i++) {
		struct saved_thread *saved = save_thread(
			table_entry(&stacks->threads, i),
			earlier && i < earlier->threads.count ? earlier->threads.items[i] : NULL);

		if (!saved)
			return false;
		snapshot->threads.items[snapshot->threads.count++] = saved;
	}
	snapshot->context = stacks->context;
	snapshot->walker = number_of(stacks->walker);
	snapshot->position = stacks->position;
	snapshot->switches = stacks->switches;
	snapshot->has_thread_ids = stacks->has_thread_ids;
	snapshot->several_cpus = stacks->several_cpus;
	return tcsi_task_groups_copy(&snapshot->groups, &stacks->groups);
}

struct stacks_snapshot *tcsi_stacks_save(const struct stacks *stacks,
					 const struct stacks_snapshot *earlier)
{
	struct stacks_snapshot *snapshot = stacks->failed ? NULL : calloc(1, sizeof(*snapshot));

	if (!snapshot || save(snapshot, stacks, earlier))
		return snapshot;
	tcsi_stacks_snapshot_free(snapshot);
	return NULL;
}

void tcsi_stacks_snapshot_free(struct stacks_snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (size_t i = 0; i < snapshot->threads.count; i++)
		if (!--snapshot->threads.items[i]->users)
			free(snapshot->threads.items[i]);
	free(snapshot->threads.items);
	tcsi_task_groups_clear(&snapshot->groups);
	free(snapshot->cores.items);
	free(snapshot->inputs.items);
	free(snapshot);
}

static bool restore_thread(struct stacks *stacks, const struct saved_thread *saved)
{
	struct thread_entry *entry = tcsi_table_get(&stacks->threads, &saved->key);
	size_t count = saved->walker.thread.frames.count;
	struct thread *thread;

	if (!entry || !(entry->walker = malloc(sizeof(*entry->walker))))
		return false;
	entry->running = saved->running;
	*entry->walker = saved->walker;
	thread = &entry->walker->thread;
	memset(&thread->frames, 0, sizeof(thread->frames));
	if (!ARRAY_RESERVE(&thread->frames, count + 1))
		return false;
	memcpy(thread->frames.items, saved->frames, count * sizeof(*saved->frames));
	thread->frames.count = count;
	return true;
}

bool tcsi_stacks_restore(struct stacks *stacks, const struct stacks_snapshot *snapshot)
{
	tcsi_stacks_forget_threads(stacks);
	stacks->failed = true;
	for (size_t i = 0; i < snapshot->threads.count; i++)
		if (!restore_thread(stacks, snapshot->threads.items[i]))
			return false;
	for (size_t i = 0; i < snapshot->inputs.count; i++) {
		struct input *input =
			tcsi_table_get(&stacks->inputs, &snapshot->inputs.items[i].key);

		if (!input)
			return false;
		*input = snapshot->inputs.items[i];
	}
	for (size_t i = 0; i < snapshot->cores.count; i++) {
		struct core *core = tcsi_table_get(&stacks->cores, &snapshot->cores.items[i].key);

		if (!core)
			return false;
		core->walker = numbered(stacks, snapshot->cores.items[i].walker);
	}
	stacks->context = snapshot->context;
	stacks->walker = numbered(stacks, snapshot->walker);
	stacks->position = snapshot->position;
	stacks->switches = snapshot->switches;
	stacks->has_thread_ids = snapshot->has_thread_ids;
	stacks->several_cpus = snapshot->several_cpus;
	stacks->failed = !tcsi_task_groups_copy(&stacks->groups, &snapshot->groups);
	return !stacks->failed;
}
