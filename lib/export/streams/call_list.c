// SPDX-License-Identifier: BSD-3-Clause
/* csdecode --format=calls. */
#include <inttypes.h>

#include "analysis/stacks/spans.h"
#include "export/formats.h"

/* Deeper calls get their depth as a number, or runaway recursion would print mostly blanks. */
#define DEEPEST_INDENT 40
#define THREAD_WIDTH 8

struct line {
	const struct tcs_context *context;
	const char *task;
	struct call_span span;
	uint32_t depth;
};

struct lister {
	struct event_writer *writer;
	struct line held; /* an entry, until it is known whether the call has callees */
	const struct strand *holder; /* NULL if none is held */
	bool begun, filtered;
};

static void begin_text(struct lister *lister)
{
	if (!lister->begun)
		put(&lister->writer->out, "#   Position  Instructions   Thread  Call\n");
	lister->begun = true;
}

static void put_number(struct writer *out, uint64_t value, size_t width)
{
	for (uint64_t rest = value; rest && width; rest /= 10)
		width--;
	tcsi_put_spaces(out, width - !value);
	tcsi_put_decimal(out, value);
}

/* `instructions` is NULL for an entry. */
static void put_columns(struct lister *lister, const struct line *line, uint64_t position,
			const uint64_t *instructions)
{
	struct writer *out = &lister->writer->out;

	begin_text(lister);
	tcsi_begin_line(lister->writer, NULL, line->context);
	put_number(out, position, 12);
	if (instructions)
		put_number(out, *instructions, 14);
	else
		put(out, "              ");
	put(out, " ");
	if (line->task) {
		tcsi_put_spaces(out, THREAD_WIDTH - MIN(strlen(line->task), THREAD_WIDTH));
		tcsi_put_function_name(out, line->task);
	} else if (line->context->tid >= 0) {
		put_number(out, (uint64_t)line->context->tid, THREAD_WIDTH);
	} else {
		put(out, "       -");
	}
	tcsi_put_spaces(out, 2 + 2 * (size_t)MIN(line->depth, DEEPEST_INDENT));
	if (line->depth > DEEPEST_INDENT)
		tcsi_put_format(out, "<%" PRIu32 "> ", line->depth);
}

static const char *entry_remark(const struct call_span *span)
{
	static const char *const remarks[] = {
		[ENTRY_CALL] = "",
		[ENTRY_TAIL] = "  (tail call)",
		[ENTRY_SIDEWAYS] = "  (jumped into)",
		[ENTRY_UNSEEN] = "  (entry not traced)",
		[ENTRY_GROWN] = "  (returned to)",
	};

	return span->scope ? "  (inlined)" : remarks[span->entry];
}

static void release(struct lister *lister)
{
	struct writer *out = &lister->writer->out;

	if (!lister->holder)
		return;
	lister->holder = NULL;
	put_columns(lister, &lister->held, lister->held.span.from, NULL);
	tcsi_put_frame_name(out, lister->held.span.name, span_image(&lister->held.span));
	put(out, " {");
	put(out, entry_remark(&lister->held.span));
	put(out, "\n");
}

static void begin_json(struct lister *lister, const char *type, const struct strand *strand,
		       const struct call_span *span)
{
	struct writer *out = &lister->writer->out;

	tcsi_begin_line(lister->writer, type, strand->context);
	if (strand->thread->task)
		tcsi_json_string(out, "task", strand->thread->task);
	tcsi_json_number(out, "stack", strand->thread->number);
	tcsi_json_number(out, "depth", strand->depth - 1);
	tcsi_json_string(out, "name", span->name);
	tcsi_json_string(out, "kind", tcsi_frame_kind_name(span->kind));
	if (span_image(span))
		tcsi_json_string(out, "object", tcs_image_name(span_image(span)));
}

static bool on_enter(void *data, struct strand *strand, const struct call_span *span)
{
	static const char *const entries[] = { "call", "tail-call", "jump", "unseen",
					       "returned-to" };
	struct lister *lister = data;
	struct writer *out = &lister->writer->out;

	if (!out->json) {
		release(lister);
		lister->held = (struct line){ strand->context, strand->thread->task, *span,
					      strand->depth - 1 };
		lister->holder = strand;
		return true;
	}
	begin_json(lister, "call", strand, span);
	if (!span->scope)
		tcsi_json_string(out, "entry", entries[span->entry]);
	tcsi_json_number(out, "from", span->from);
	end_line(out);
	return true;
}

static void put_exit(struct lister *lister, const struct strand *strand,
		     const struct call_span *span, enum frame_exit how)
{
	static const char *const remarks[] = { "", "  (unwound)", "  (exit not traced)" };
	struct line line = { strand->context, strand->thread->task, *span, strand->depth - 1 };
	bool leaf = lister->holder == strand;
	uint64_t instructions = span_instructions(strand, span);
	struct writer *out = &lister->writer->out;

	if (!leaf)
		release(lister);
	lister->holder = NULL;
	put_columns(lister, &line, leaf ? span->from : MAX(strand->end, span->from), &instructions);
	put(out, leaf ? "" : "} ");
	tcsi_put_frame_name(out, span->name, span_image(span));
	put(out, leaf ? entry_remark(span) : "");
	put(out, remarks[how]);
	put(out, "\n");
}

static bool on_leave(void *data, struct strand *strand, const struct call_span *span,
		     enum frame_exit how)
{
	static const char *const exits[] = { "return", "unwound", "unseen" };
	struct lister *lister = data;
	struct writer *out = &lister->writer->out;

	if (!out->json) {
		put_exit(lister, strand, span, how);
		return true;
	}
	begin_json(lister, "return", strand, span);
	tcsi_json_string(out, "exit", exits[how]);
	tcsi_json_number(out, "from", span->from);
	tcsi_json_number(out, "to", MAX(strand->end, span->from));
	tcsi_json_number(out, "instructions", span_instructions(strand, span));
	end_line(out);
	return true;
}

static bool on_event(void *data, struct strand *strand, const struct tcs_event *event)
{
	struct lister *lister = data;
	const struct call_span *top =
		strand->spans.count ? &strand->spans.items[strand->spans.count - 1] : NULL;
	bool json = lister->writer->out.json;

	if (lister->filtered && !(top && top->level))
		return true;
	if (event->type != TCS_EVENT_GAP && !(json && event->type == TCS_EVENT_TIMESTAMP))
		return true;
	/* An exception's own line says as much, and no call is hidden where none is open. */
	if (!json && event->gap.reason == TCS_GAP_FILTERED && !(top && top->routine->function))
		return true;
	if (!json) {
		release(lister);
		begin_text(lister);
	}
	tcsi_write_event(lister->writer, event);
	return true;
}

static bool has_failed(void *data)
{
	return ((struct lister *)data)->writer->out.failure != 0;
}

struct tcs_error *tcsi_write_calls(const struct request *request)
{
	struct lister lister = { .writer = request->writer,
				 .filtered = request->output.function != NULL };
	struct span_observer observer = {
		.data = &lister,
		.function = request->output.function,
		.max_depth = request->output.max_depth,
		.inlines = !(request->output.flags & TCS_WRITE_NO_INLINE),
		.enter = on_enter,
		.leave = on_leave,
		.event = on_event,
		.stop = has_failed,
	};

	return tcsi_spans_follow(request->decoder, &observer);
}
