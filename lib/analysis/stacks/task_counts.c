// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/task_counts.h"

#include <stdlib.h>

#include "analysis/stacks/stacks.h"
#include "util/error.h"
#include "util/table.h"

struct counted_run {
	struct run_key {
		const struct tcs_context *context;
		const struct tcs_mapping *mapping;
		uint64_t identity; /* the list of its ranges; or else the address of its one */
		uint32_t instructions, flags;
	} key;
	struct frame_run run;
	uint64_t times;
};

struct counter {
	task_count_function *add;
	void *data;
	bool failed;
};

static bool enter(void *data, struct thread *thread)
{
	(void)data;
	thread_top(thread)->watched = true;
	if (!thread->data && (thread->data = malloc(sizeof(struct table))))
		*(struct table *)thread->data = TABLE_OF(struct counted_run, struct run_key);
	return thread->data;
}

static bool count_run(void *data, struct thread *thread, const struct frame_run *run)
{
	struct run_key key = { thread->context, run->range.mapping,
			       run->ranges ? (uintptr_t)run->ranges : run->range.start,
			       run->range.count,
			       run->ranges ? UINT32_MAX
					   : (uint32_t)run->range.isa << 8 | run->range.flags };
	struct counted_run *entry = table_get_sized(thread->data, &key, sizeof(key));

	(void)data;
	if (entry && !entry->times++)
		entry->run = *run;
	return entry;
}

/* Only now is the name of a task final. */
static void forget(void *data, struct thread *thread)
{
	struct counter *counter = data;
	struct table *runs = thread->data;

	for (size_t i = 0; runs && i < runs->count; i++) {
		const struct counted_run *entry = table_entry(runs, i);

		for (unsigned j = 0; j < entry->run.range_count && !counter->failed; j++)
			counter->failed = !counter->add(
				counter->data,
				&(struct tcs_count){ .context = entry->key.context,
						     .range = run_range(&entry->run, j),
						     .times = entry->times },
				thread->task);
	}
	if (runs)
		tcsi_table_clear(runs);
	free(runs);
}

struct tcs_error *tcsi_count_by_task(struct tcs_decoder *decoder, task_count_function *add,
				     void *data)
{
	struct counter counter = { add, data, false };
	struct consumer consumer = tcsi_stacks_consumer(
		decoder,
		&(struct stack_observer){
			.data = &counter, .enter = enter, .run = count_run, .forget = forget });
	struct tcs_error *error;

	consumer.needs.counts = true;
	error = pass_run_one(decoder, consumer);
	return error || !counter.failed ? error : tcsi_error_memory();
}
