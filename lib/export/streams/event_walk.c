// SPDX-License-Identifier: BSD-3-Clause
#include "export/formats.h"

#include "analysis/stacks/stacks.h"
#include "flow/pieces.h"
#include "image/source/inlines.h"
#include "pass/pass.h"

enum {
	TAG_INSIDE
};

/* Passes on what happens inside one function. */
struct filter {
	const struct request *request;
	void (*visit)(void *data, const struct tcs_event *event);
	void *data;
	const struct tcs_context *shown;
	struct wanted wanted;
};

/* Whether the function is inlined at an address. `end` is how far that holds. */
static bool is_inlined_at(struct filter *filter, const struct tcs_mapping *mapping,
			  uint64_t address, uint64_t *end)
{
	struct image_inline here = tcsi_image_inline(mapping->image, address - mapping->bias);
	bool inside = false;

	*end = address + MIN(here.end - (address - mapping->bias), mapping->end - address);
	for (const struct inline_scope *scope = here.scope; scope; scope = scope->outer)
		inside |= tcsi_is_wanted(&filter->wanted, scope->name, NULL, NULL);
	return inside;
}

static bool enter(void *data, struct thread *thread)
{
	struct filter *filter = data;
	struct stack_frame *frame = thread_top(thread);
	bool inside = routine_is_wanted(frame->routine, &filter->wanted);

	if (!inside && thread->frames.count > 1 && !kind_is_asynchronous(frame->routine->kind)) {
		const struct tcs_mapping *mapping =
			tcs_context_mapping(thread->context, frame->site);
		uint64_t end;

		inside = frame[-1].tags[TAG_INSIDE] ||
			 (frame->site && mapping &&
			  is_inlined_at(filter, mapping, frame->site, &end));
	}
	frame->tags[TAG_INSIDE] = inside;
	frame->watched = true;
	return true;
}

static void show(struct filter *filter, const struct tcs_event *event)
{
	if (event->context != filter->shown && event->type != TCS_EVENT_CONTEXT)
		filter->visit(filter->data, &(struct tcs_event){ .type = TCS_EVENT_CONTEXT,
								 .offset = event->offset,
								 .context = event->context });
	filter->shown = event->context;
	filter->visit(filter->data, event);
}

static bool take_run(void *data, struct thread *thread, const struct frame_run *run)
{
	struct tcs_event event = { .type = TCS_EVENT_RANGE,
				   .offset = run->offset,
				   .context = thread->context,
				   .range = run->range };
	struct pieces pieces = pieces_of(thread->context, &run->range);
	struct filter *filter = data;
	bool whole = thread_top(thread)->tags[TAG_INSIDE];

	if (whole)
		show(data, &event);
	/* Another of the wanted functions may be inlined in this one, and has then run too. */
	while (pieces.mapping && !(whole && tcsi_wanted_all_matched(&filter->wanted))) {
		uint64_t end;
		bool inside = is_inlined_at(data, pieces.mapping, pieces.address, &end);

		event.range = tcsi_pieces_take_range(&pieces, end);
		if (inside && !whole)
			show(data, &event);
	}
	return true;
}

static bool take_event(void *data, struct thread *thread, const struct tcs_event *event)
{
	if (thread->frames.count && thread_top(thread)->tags[TAG_INSIDE])
		show(data, event);
	return true;
}

static bool output_failed(void *data)
{
	return ((const struct filter *)data)->request->out->failure;
}

static struct tcs_error *for_each_event_inside(struct filter *filter)
{
	struct stack_observer observer = { .data = filter,
					   .enter = enter,
					   .run = take_run,
					   .single_ranges = true,
					   .event = take_event,
					   .stop = output_failed };
	struct tcs_error *error = tcsi_stacks_follow(filter->request->decoder, &observer);

	if (!error && !output_failed(filter))
		error = tcsi_wanted_check(&filter->wanted);
	tcsi_wanted_clear(&filter->wanted);
	return error;
}

static bool take_any(void *data, const struct tcs_event *event)
{
	struct filter *filter = data;

	filter->visit(filter->data, event);
	return !output_failed(filter);
}

struct tcs_error *tcsi_for_each_event(const struct request *request,
				      void (*visit)(void *data, const struct tcs_event *event),
				      void *data)
{
	struct filter filter = { .request = request,
				 .visit = visit,
				 .data = data,
				 .wanted = wanted_of(request->output.function,
						     tcsi_pass_notes(request->decoder)) };

	return request->output.function
		       ? for_each_event_inside(&filter)
		       : tcsi_pass_visit(request->decoder, true, take_any, &filter);
}
