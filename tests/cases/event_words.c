// SPDX-License-Identifier: BSD-3-Clause
#include "event_words.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../sim/support.h"

static void put_range(FILE *out, const struct tcs_range *range)
{
	static const char *const sets[] = { "", " a32", " t32" };
	static const char *const flags[] = { "taken", "conditional", "suspect", "passes" };

	fprintf(out, "range 0x%" PRIx64 " 0x%" PRIx64 " %" PRIu32 "%s", range->start, range->end,
		range->count, sets[range->isa]);
	if (range->branch)
		fprintf(out, " %s", tcs_branch_name(range->branch));
	for (unsigned i = 0; i < 4; i++)
		if (range->flags >> i & 1)
			fprintf(out, " %s", flags[i]);
}

static void put_gap(FILE *out, const struct tcs_gap *gap)
{
	fprintf(out, "gap %s", tcs_gap_reason_name(gap->reason));
	if (gap->reason == TCS_GAP_MISSING_CODE || gap->reason == TCS_GAP_NO_PATH)
		fprintf(out, " 0x%" PRIx64, gap->address);
	if (gap->instructions)
		fprintf(out, " %" PRIu64, gap->instructions);
}

static void put_exception(FILE *out, const struct tcs_exception *exception)
{
	fprintf(out, "exception %s", exception->name);
	if (exception->has_return_address)
		fprintf(out, " from 0x%" PRIx64, exception->return_address);
	if (exception->has_target)
		fprintf(out, " to 0x%" PRIx64, exception->target);
}

static void put_context(FILE *out, const struct tcs_context *context)
{
	static const char *const security[] = { " unknown", "", " secure", " realm", " root" };

	fprintf(out, "context el%d%s%s", context->exception_level,
		context->aarch64 ? "" : " aarch32", security[context->security]);
	if (context->vmid >= 0)
		fprintf(out, " vmid %" PRId64, context->vmid);
	if (context->context_id >= 0)
		fprintf(out, " id %" PRId64, context->context_id);
}

static void put_event(FILE *out, const struct tcs_event *event)
{
	static const char *const transactions[] = { "start", "commit", "fail" };

	switch (event->type) {
	case TCS_EVENT_RANGE:
		put_range(out, &event->range);
		break;
	case TCS_EVENT_GAP:
		put_gap(out, &event->gap);
		break;
	case TCS_EVENT_EXCEPTION:
		put_exception(out, &event->exception);
		break;
	case TCS_EVENT_EXCEPTION_RETURN:
		fputs("exception-return", out);
		break;
	case TCS_EVENT_CONTEXT:
		put_context(out, event->context);
		break;
	case TCS_EVENT_TIMESTAMP:
		fprintf(out, "timestamp 0x%" PRIx64, event->timestamp.ticks);
		if (event->timestamp.has_cycles)
			fprintf(out, " %" PRIu64, event->timestamp.cycles);
		break;
	case TCS_EVENT_CYCLES:
		fprintf(out, "cycles %" PRIu64, event->cycles);
		break;
	case TCS_EVENT_TRIGGER:
		fprintf(out, "trigger %" PRIu32, event->trigger);
		break;
	case TCS_EVENT_ITM: /* no case has any */
		break;
	case TCS_EVENT_TRANSACTION:
		fprintf(out, "transaction %s", transactions[event->transaction]);
		break;
	}
}

static void put_details(FILE *out, const struct tcs_event *event)
{
	if (event->type == TCS_EVENT_RANGE)
		fprintf(out, ", last size %u, mapping 0x%" PRIx64, event->range.last_size,
			event->range.mapping->start);
	else if (event->type == TCS_EVENT_GAP)
		fprintf(out, ", %" PRIu64 " bytes", event->gap.bytes);
	else if (event->type == TCS_EVENT_EXCEPTION)
		fprintf(out, ", number %" PRIu32, event->exception.number);
	fprintf(out, ", offset %" PRIu64 ", ", event->offset);
	put_context(out, event->context);
}

static char *event_text(const struct tcs_event *event, bool details)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		fail("out of memory");
	put_event(out, event);
	if (details)
		put_details(out, event);
	finish_file(out);
	return text;
}

char *event_words(const struct tcs_event *event)
{
	return event_text(event, false);
}

char *event_details(const struct tcs_event *event)
{
	return event_text(event, true);
}
