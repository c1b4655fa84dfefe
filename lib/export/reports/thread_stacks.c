// SPDX-License-Identifier: BSD-3-Clause
#include "export/reports/thread_stacks.h"

#include <inttypes.h>

/* Without inlined frames, a function has the line of its instruction, as in the flat profile. */
static bool next_frame(const struct thread_stacks *stacks, size_t thread, size_t *index,
		       struct tcs_backtrace_frame *frame)
{
	const struct tcs_backtrace_frame *first =
		tcs_backtrace_frame_at(stacks->backtrace, thread, *index);

	if (!first)
		return false;
	do
		*frame = *tcs_backtrace_frame_at(stacks->backtrace, thread, (*index)++);
	while (!stacks->inlines && frame->kind == TCS_FRAME_INLINED);
	frame->file = first->file;
	frame->line = first->line;
	return true;
}

static void put_json_frame(struct writer *out, const struct tcs_backtrace_frame *frame)
{
	json_break_line(out);
	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "name", frame->name);
	tcsi_json_string(out, "kind", tcsi_frame_kind_name(frame->kind));
	if (frame->mapping)
		tcsi_json_string(out, "object", tcs_image_name(frame->mapping->image));
	if (frame->address)
		tcsi_json_address(out, "address", frame->address);
	if (frame->file) {
		tcsi_json_string(out, "file", frame->file);
		tcsi_json_number(out, "line", frame->line);
	}
	tcsi_json_end_object(out);
}

static void put_text_frame(struct writer *out, size_t number,
			   const struct tcs_backtrace_frame *frame)
{
	tcsi_put_format(out, "#%-3zu ", number);
	if (frame->address)
		tcsi_put_format(out, "0x%" PRIx64 " in ", frame->address);
	tcsi_put_function_name(out, frame->name);
	put(out, frame->kind == TCS_FRAME_INLINED ? " (inlined)" : "");
	if (frame->file) {
		put(out, " at ");
		tcsi_put_name(out, frame->file);
		tcsi_put_format(out, ":%u", frame->line);
	}
	if (frame->mapping) {
		put(out, " [");
		tcsi_put_name(out, tcs_image_name(frame->mapping->image));
		put(out, "]");
	}
	put(out, "\n");
}

void tcsi_put_frames(const struct thread_stacks *stacks, size_t thread)
{
	size_t count = 0, half = stacks->most_frames / 2;
	struct tcs_backtrace_frame frame;
	struct writer *out = stacks->out;

	if (out->json) {
		tcsi_json_begin_array(out, "frames");
		for (size_t index = 0; next_frame(stacks, thread, &index, &frame);)
			put_json_frame(out, &frame);
		tcsi_json_end_array(out);
		return;
	}
	for (size_t index = 0; next_frame(stacks, thread, &index, &frame);)
		count++;
	for (size_t index = 0, number = 0; next_frame(stacks, thread, &index, &frame); number++) {
		if (!half || number < half || count - number <= half || count == 2 * half + 1)
			put_text_frame(out, number, &frame);
		else if (number == half)
			tcsi_put_format(out, "     [%zu more frames, which --json lists]\n",
					count - 2 * half);
	}
}

static void put_json(const struct thread_stacks *stacks)
{
	const struct tcs_context *context;
	struct writer *out = stacks->out;

	tcsi_json_begin_array(out, "threads");
	for (size_t i = 0; (context = tcs_backtrace_thread_at(stacks->backtrace, i)); i++) {
		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_known(out, "tid", context->tid);
		tcsi_json_known(out, "pid", context->pid);
		if (tcs_backtrace_task_at(stacks->backtrace, i))
			tcsi_json_string(out, "task", tcs_backtrace_task_at(stacks->backtrace, i));
		if (context->command)
			tcsi_json_string(out, "command", context->command);
		tcsi_put_source(out, context->source);
		tcsi_put_frames(stacks, i);
		tcsi_json_end_object(out);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
}

static void put_text(const struct thread_stacks *stacks)
{
	const struct tcs_context *context;
	struct writer *out = stacks->out;

	for (size_t i = 0; (context = tcs_backtrace_thread_at(stacks->backtrace, i)); i++) {
		const char *task = tcs_backtrace_task_at(stacks->backtrace, i);

		put(out, task ? "\nTask " : "\nThread ");
		if (task) {
			tcsi_put_function_name(out, task);
			put(out, context->tid >= 0 ? " of thread " : " ");
		}
		if (context->tid >= 0)
			tcsi_put_format(out, "%" PRId64 " ", context->tid);
		if (context->command) {
			put(out, "(");
			tcsi_put_name(out, context->command);
			put(out, ") ");
		}
		put(out, i ? "last ran" : stacks->first_verb);
		put(out, " in ");
		tcsi_put_source(out, context->source);
		put(out, ":\n");
		tcsi_put_frames(stacks, i);
	}
}

void tcsi_put_threads(const struct thread_stacks *stacks)
{
	if (stacks->out->json)
		put_json(stacks);
	else
		put_text(stacks);
}
