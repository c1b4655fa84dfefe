// SPDX-License-Identifier: BSD-3-Clause
/* Calls and returns for the library's users. */
#include "analysis/stacks/spans.h"
#include "util/sized.h"

struct visitor {
	tcs_call_function visit;
	void *data;
	bool stopped;
};

static void tell(struct visitor *visitor, const struct strand *strand, const struct call_span *span,
		 struct tcs_call_event event)
{
	event.context = strand->context;
	event.task = strand->thread->task;
	event.stack = strand->thread->number;
	event.name = span->name;
	event.kind = span->kind;
	event.image = span_image(span);
	event.function = span->scope ? NULL : span->routine->function;
	event.depth = strand->depth - 1;
	event.entry = (enum tcs_call_entry)span->entry;
	event.from = span->from;
	if (!visitor->stopped)
		visitor->stopped = !visitor->visit(visitor->data, &event);
}

static bool on_enter(void *data, struct strand *strand, const struct call_span *span)
{
	tell(data, strand, span, (struct tcs_call_event){ .to = span->from });
	return true;
}

static bool on_leave(void *data, struct strand *strand, const struct call_span *span,
		     enum frame_exit how)
{
	tell(data, strand, span,
	     (struct tcs_call_event){ .returns = true,
				      .exit = (enum tcs_call_exit)how,
				      .to = MAX(strand->end, span->from),
				      .instructions = span_instructions(strand, span) });
	return true;
}

static bool on_event(void *data, struct strand *strand, const struct tcs_event *event)
{
	(void)data, (void)strand, (void)event;
	return true;
}

static bool has_stopped(void *data)
{
	return ((const struct visitor *)data)->stopped;
}

struct tcs_error *tcs_decoder_calls(struct tcs_decoder *decoder, const char *function,
				    unsigned flags, tcs_call_function visit, void *data)
{
	struct tcs_error *error = tcsi_check_flags(flags, TCS_CALL_GRAPH_NO_INLINE, __func__);
	struct span_observer observer = { .data = &(struct visitor){ visit, data, false },
					  .function = function,
					  .inlines = !(flags & TCS_CALL_GRAPH_NO_INLINE),
					  .enter = on_enter,
					  .leave = on_leave,
					  .event = on_event,
					  .stop = has_stopped };

	return error ? error : tcsi_spans_follow(decoder, &observer);
}
