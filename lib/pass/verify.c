// SPDX-License-Identifier: BSD-3-Clause
#include "pass/verify.h"

#include <inttypes.h>
#include <stdio.h>

#include "flow/count_table.h"

static bool events_equal(const struct tcs_event *a, const struct tcs_event *b)
{
	if (a->type != b->type || a->offset != b->offset || a->context != b->context)
		return false;
	if (a->type == TCS_EVENT_RANGE)
		return ranges_equal(&a->range, &b->range);
	/* The emitter zeroes the other payloads before it fills them in. */
	return !memcmp(a->reserved_payload, b->reserved_payload, sizeof(a->reserved_payload));
}

static void describe(const struct tcs_event *event, char *text, size_t size)
{
	if (!event)
		snprintf(text, size, "the end of the trace");
	else if (event->type == TCS_EVENT_RANGE)
		snprintf(text, size,
			 "the range 0x%" PRIx64 "-0x%" PRIx64 " (branch %s, flags 0x%x)",
			 event->range.start, event->range.end, tcs_branch_name(event->range.branch),
			 event->range.flags);
	else if (event->type == TCS_EVENT_GAP)
		snprintf(text, size, "a gap (%s, address 0x%" PRIx64 ")",
			 tcs_gap_reason_name(event->gap.reason), event->gap.address);
	else
		snprintf(text, size, "an event of type %d", event->type);
}

static struct tcs_error *differ(const struct source *source, uint64_t offset,
				const struct tcs_event *ours, const struct tcs_event *theirs)
{
	char texts[2][128];

	describe(ours, texts[0], sizeof(texts[0]));
	describe(theirs, texts[1], sizeof(texts[1]));
	return tcsi_error(TCS_ERROR_ENGINES_DIFFER,
			  "%s: trace ID 0x%x, offset %" PRIu64
			  ": the block engine gives %s, but OpenCSD gives %s; use "
			  "--engine=opencsd, and please report this",
			  source->public.buffer, (unsigned)source->public.id, offset, texts[0],
			  texts[1]);
}

struct tcs_error *tcsi_verify_events(struct source_reader *reference,
				     const struct tcs_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct tcs_event *expected;
		size_t available;
		struct tcs_error *error = source_reader_peek(reference, 1, &expected, &available);

		if (error)
			return error;
		if (!expected || !events_equal(&events[i], expected))
			return differ(reference->source, events[i].offset, &events[i], expected);
		source_reader_take(reference, 1);
	}
	return NULL;
}

struct tcs_error *tcsi_verify_end(struct source_reader *reference)
{
	const struct tcs_event *expected;
	size_t available;
	struct tcs_error *error = source_reader_peek(reference, 1, &expected, &available);

	return error || !expected ? error
				  : differ(reference->source, expected->offset, NULL, expected);
}
