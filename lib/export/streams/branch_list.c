// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <stdlib.h>

#include "analysis/edges.h"
#include "code/walk.h"
#include "export/formats.h"
#include "flow/context.h"
#include "image/instructions/isa.h"
#include "util/table.h"

/* A branch waits for its target behind at most this many timestamps and the like. */
#define WAIT_LIMIT 64

/* An indirect branch whose target is not known yet, then the events that came after it. */
struct waiting {
	const struct tcs_source *source;
	ARRAY(struct tcs_event) events;
};

struct branch_writer {
	struct event_writer *writer;
	struct table waiting;
};

/* `context` is that of the target, and NULL if the trace does not give one. */
static void write_branch(struct event_writer *writer, const struct tcs_event *event,
			 const struct tcs_context *context, uint64_t target)
{
	const struct tcs_range *range = &event->range;
	const char *kind = tcs_branch_name(range->branch);
	struct writer *out = &writer->out;

	tcsi_begin_line(writer, "branch", event->context);
	if (out->json) {
		tcsi_json_string(out, "branch", kind);
		tcsi_json_bool(out, "conditional", range->flags & TCS_RANGE_CONDITIONAL);
		tcsi_json_number(out, "offset", event->offset);
	} else {
		put(out, kind);
		tcsi_put_spaces(out, sizeof("exception-return") - strlen(kind));
	}
	tcsi_put_place(out, PLACE_KEYS("from"), event->context, range->end - range->last_size);
	if (!out->json)
		put(out, context ? " -> " : " -> unknown");
	if (context)
		tcsi_put_place(out, PLACE_KEYS("to"), context, target);
	if (range->flags & TCS_RANGE_SUSPECT)
		tcsi_put_suspect(out);
	end_line(out);
}

static void release(struct event_writer *writer, struct waiting *waiting,
		    const struct tcs_context *context, uint64_t target)
{
	for (size_t i = 0; i < waiting->events.count; i++) {
		if (i == 0)
			write_branch(writer, waiting->events.items, context, target);
		else
			tcsi_write_event(writer, &waiting->events.items[i]);
	}
	waiting->events.count = 0;
}

static bool take_range(struct event_writer *writer, struct waiting *waiting,
		       const struct tcs_event *event)
{
	const struct tcs_range *range = &event->range;
	uint64_t target;
	bool known;

	if (!(range->flags & TCS_RANGE_TAKEN))
		return true;
	if (!branch_is_direct(range->branch))
		return ARRAY_PUSH(&waiting->events, *event);
	known = tcsi_range_target(context_of(event->context)->space, range, &target);
	write_branch(writer, event, known ? event->context : NULL, target);
	return true;
}

static void take_event(void *data, const struct tcs_event *event)
{
	struct branch_writer *branches = data;
	struct event_writer *writer = branches->writer;
	struct waiting *waiting = tcsi_table_get(&branches->waiting, &event->context->source);
	bool known, ok = waiting != NULL;
	uint64_t target = 0;

	if (ok &&
	    (tcsi_event_ends_wait(event, &known, &target) || waiting->events.count > WAIT_LIMIT))
		release(writer, waiting, known ? event->context : NULL, target);
	if (ok && event->type == TCS_EVENT_RANGE)
		ok = take_range(writer, waiting, event);
	else if (ok && waiting->events.count)
		ok = ARRAY_PUSH(&waiting->events, *event);
	else if (ok)
		tcsi_write_event(writer, event);
	if (!ok)
		writer->out.failure = ENOMEM;
}

struct tcs_error *tcsi_write_branches(const struct request *request)
{
	struct event_writer *writer = request->writer;
	struct branch_writer branches = { writer, TABLE_OF(struct waiting, const void *) };
	struct tcs_error *error = tcsi_for_each_event(request, take_event, &branches);

	for (size_t i = 0; i < branches.waiting.count; i++) {
		struct waiting *waiting = table_entry(&branches.waiting, i);

		release(writer, waiting, NULL, 0);
		free(waiting->events.items);
	}
	tcsi_table_clear(&branches.waiting);
	return error;
}
