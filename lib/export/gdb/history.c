// SPDX-License-Identifier: BSD-3-Clause
#include "export/gdb/history.h"

#include <stdlib.h>

#include "analysis/cursor/backtrace.h"
#include "pass/pass.h"

/* Above every thread ID of Linux. */
#define FIRST_SPARE_ID 10000000

struct known_thread {
	struct thread_key key;
	uint32_t id;
};

struct tcs_error *tcsi_history_open(struct history *history, struct tcs_decoder *decoder,
				    bool kernel)
{
	struct tcs_error *error;

	*history = (struct history){ .threads = TABLE_OF(struct known_thread, struct thread_key),
				     .ids = TABLE_OF(uint32_t, uint32_t),
				     .contexts = TABLE_OF(struct context_thread, const void *) };
	tcsi_program_init(&history->program);
	error = tcsi_cursor_new_watched(
		decoder, USUAL_SPACING,
		(struct batch_visitor){ tcsi_program_watch, &history->program },
		&history->interval.cursor);
	if (error)
		return error;
	history->length = tcs_cursor_length(history->interval.cursor);
	return tcsi_program_choose(&history->program, kernel,
				   tcsi_pass_diagnostics(decoder)->crashed_in);
}

void tcsi_history_close(struct history *history)
{
	tcsi_interval_clear(&history->interval);
	tcs_cursor_free(history->interval.cursor);
	tcsi_program_clear(&history->program);
	tcsi_table_clear(&history->threads);
	tcsi_table_clear(&history->ids);
	tcsi_table_clear(&history->contexts);
}

/* Threads are told apart as the stacks do it. Without IDs, they are numbered by their sources. */
static uint32_t id_of(struct history *history, const struct tcs_context *context)
{
	struct thread_key key = { context->tid > 0 ? tcsi_input_key(context->source)
						   : context->source,
				  context->pid, context->tid, 0 };
	struct known_thread *thread = tcsi_table_get(&history->threads, &key);
	uint32_t id =
		(uint32_t)(context->tid > 0 ? (size_t)context->tid : context->source->index + 1) &
		INT32_MAX;

	history->failed |= !thread;
	if (!thread || thread->id)
		return thread ? thread->id : id;
	while (!id || tcsi_table_find(&history->ids, &id))
		id = id < FIRST_SPARE_ID ? FIRST_SPARE_ID + (uint32_t)history->ids.count : id + 1;
	history->failed |= !tcsi_table_get(&history->ids, &id);
	return thread->id = id;
}

struct context_thread tcsi_history_thread(struct history *history,
					  const struct tcs_context *context)
{
	struct context_thread *entry = tcsi_table_get(&history->contexts, &context);

	history->failed |= !entry;
	if (entry && !entry->thread) {
		entry->thread = id_of(history, context);
		entry->is_owned = tcsi_program_owns(&history->program, context);
	}
	return entry ? *entry : (struct context_thread){ 0 };
}

struct tcs_error *tcsi_history_instruction(struct history *history, uint64_t position,
					   struct traced_instruction *instruction)
{
	struct event_place place;
	struct tcs_error *error = tcsi_interval_find(&history->interval, position, &place);
	struct tcs_event event;

	if (error)
		return error;
	event = history->interval.events.items[place.event];
	tcsi_range_cut(&event, position - place.start, event.range.count);
	instruction->context = event.context;
	instruction->address = event.range.start;
	instruction->is_suspect = event.range.flags & TCS_RANGE_SUSPECT;
	instruction->has_time = tcsi_cursor_time_of(history->interval.cursor, &place.batch->batch,
						    &instruction->time);
	return NULL;
}

static bool is_alive(struct history *history, const struct stacks *stacks,
		     const struct walker *walker)
{
	return walker->thread.frames.count &&
	       (walker == stacks->walker || !tcsi_thread_has_exited(&walker->thread)) &&
	       tcsi_history_thread(history, walker->thread.context).is_owned;
}

struct tcs_error *tcsi_history_threads(struct history *history, uint64_t position,
				       struct live_threads *threads)
{
	struct stacks *stacks;
	struct tcs_error *error = tcsi_interval_stacks(&history->interval, position, &stacks);

	threads->list.count = 0;
	for (size_t i = 0; !error && i < stacks->threads.count; i++) {
		const struct thread_entry *entry = table_entry(&stacks->threads, i);
		const struct walker *walker = walker_at(stacks, entry->running);

		if (!entry->key.task && is_alive(history, stacks, walker))
			history->failed |= !ARRAY_PUSH(
				&threads->list,
				(struct live_thread){
					tcsi_history_thread(history, walker->thread.context).thread,
					walker });
	}
	return error || !history->failed ? error : tcsi_error_memory();
}

struct tcs_error *tcsi_history_stack(struct history *history, uint64_t position, uint32_t thread,
				     const struct walker **walker)
{
	struct live_threads threads = { 0 };
	struct tcs_error *error = tcsi_history_threads(history, position, &threads);

	*walker = NULL;
	for (size_t i = 0; !error && i < threads.list.count; i++)
		if (threads.list.items[i].id == thread)
			*walker = threads.list.items[i].walker;
	free(threads.list.items);
	return error;
}
