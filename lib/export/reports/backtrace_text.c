// SPDX-License-Identifier: BSD-3-Clause
/* csdecode --backtrace. */
#include <inttypes.h>

#include "analysis/cursor/cursor.h"
#include "export/formats.h"
#include "pass/pass.h"
#include "util/amount.h"

struct report {
	struct writer *out;
	const struct tcs_backtrace *backtrace;
	bool inlines;
	uint64_t instruction, length;
	const struct tcs_health *health;
};

/* Without inlined frames, a function has the line of its instruction, as in the flat profile. */
static bool next_frame(const struct report *report, size_t thread, size_t *index,
		       struct tcs_backtrace_frame *frame)
{
	const struct tcs_backtrace_frame *first =
		tcs_backtrace_frame_at(report->backtrace, thread, *index);

	if (!first)
		return false;
	do
		*frame = *tcs_backtrace_frame_at(report->backtrace, thread, (*index)++);
	while (!report->inlines && frame->kind == TCS_FRAME_INLINED);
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

static void put_json(const struct report *report)
{
	const struct tcs_context *context;
	struct tcs_backtrace_frame frame;
	struct writer *out = report->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "instruction", report->instruction);
	tcsi_json_number(out, "instructions", report->length);
	tcsi_put_health(out, report->health);
	tcsi_json_begin_array(out, "threads");
	for (size_t i = 0; (context = tcs_backtrace_thread_at(report->backtrace, i)); i++) {
		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_json_known(out, "tid", context->tid);
		tcsi_json_known(out, "pid", context->pid);
		if (tcs_backtrace_task_at(report->backtrace, i))
			tcsi_json_string(out, "task", tcs_backtrace_task_at(report->backtrace, i));
		if (context->command)
			tcsi_json_string(out, "command", context->command);
		tcsi_put_source(out, context->source);
		tcsi_json_begin_array(out, "frames");
		for (size_t index = 0; next_frame(report, i, &index, &frame);)
			put_json_frame(out, &frame);
		tcsi_json_end_array(out);
		tcsi_json_end_object(out);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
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

static void put_text(const struct report *report)
{
	const struct tcs_context *context;
	struct tcs_backtrace_frame frame;
	struct writer *out = report->out;

	tcsi_put_format(out, "# At instruction %" PRIu64 " of %" PRIu64 ", counted from 0; ",
			report->instruction, report->length);
	tcsi_put_health(out, report->health);
	put(out, "\n");
	for (size_t i = 0; (context = tcs_backtrace_thread_at(report->backtrace, i)); i++) {
		const char *task = tcs_backtrace_task_at(report->backtrace, i);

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
		put(out, i ? "last ran in " : "runs in ");
		tcsi_put_source(out, context->source);
		put(out, ":\n");
		for (size_t index = 0, number = 0; next_frame(report, i, &index, &frame); number++)
			put_text_frame(out, number, &frame);
	}
}

/* To just after the instruction at `at`, or after the last one. */
static struct tcs_error *place_cursor(struct tcs_cursor *cursor, const struct tcs_amount *at)
{
	struct tcs_amount after = { tcs_cursor_length(cursor), TCS_UNIT_INSTRUCTIONS };
	struct tcs_amount duration = { tcsi_cursor_duration(cursor), TCS_UNIT_NANOSECONDS };
	struct tcs_error *error = at ? tcs_cursor_seek(cursor, at) : NULL;

	if (error)
		return error;
	if (at && tcs_cursor_tell(cursor) == after.value)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "no instruction lies at %s: the trace has %" PRIu64
				  " instruction%s, counted from 0%s%s; "
				  "choose an earlier place, or leave out --at for the end",
				  tcsi_amount_text(*at).text, after.value, plural(after.value),
				  duration.value ? ", and lasts " : "",
				  duration.value ? tcsi_amount_text(duration).text : "");
	if (at)
		after.value = tcs_cursor_tell(cursor) + 1;
	return tcs_cursor_seek(cursor, &after);
}

struct tcs_error *tcsi_write_backtrace(const struct request *request)
{
	struct tcs_backtrace *backtrace = NULL;
	struct tcs_cursor *cursor = NULL;
	struct tcs_error *error;

	if (selects_part(tcsi_pass_trace(request->decoder)->selection))
		return tcsi_error(TCS_ERROR_ARGUMENT, "a backtrace is of one place; name it with "
						      "--at, not with --from, --to or --last");
	error = tcs_cursor_new(request->decoder, &cursor);
	if (!error)
		error = place_cursor(cursor, request->output.at);
	if (!error)
		error = tcs_cursor_backtrace(cursor, &backtrace);
	if (!error) {
		struct report report = { request->out,
					 backtrace,
					 !(request->output.flags & TCS_WRITE_NO_INLINE),
					 tcs_cursor_tell(cursor) - 1,
					 tcs_cursor_length(cursor),
					 tcs_decoder_health(request->decoder) };

		if (request->out->json)
			put_json(&report);
		else
			put_text(&report);
	}
	tcs_backtrace_free(backtrace);
	tcs_cursor_free(cursor);
	return error;
}
