// SPDX-License-Identifier: BSD-3-Clause
#include "stream.h"

#include "packet.h"

#include <inttypes.h>
#include <stdlib.h>

struct sync_point stream_first_sync(const struct stream *stream)
{
	for (size_t i = 0; i < stream->syncs.count; i++)
		if (stream->syncs.items[i].offset >= stream->overwritten)
			return stream->syncs.items[i];
	return (struct sync_point){ stream->bytes.count, stream->addresses.count };
}

static void print_event(FILE *file, const struct event *event)
{
	switch (event->kind) {
	case EVENT_TRACE_ON:
		fputs("trace-on\n", file);
		break;
	case EVENT_OVERFLOW:
		fputs("overflow\n", file);
		break;
	case EVENT_CONTEXT:
		fprintf(file, "context %" PRIu64 " %" PRIu64 "\n", event->value, event->detail);
		break;
	case EVENT_EXCEPTION:
		fprintf(file, "exception %" PRIu64 " %" PRIx64 "\n", event->value, event->detail);
		break;
	case EVENT_EXCEPTION_RETURN:
		fputs("exception-return\n", file);
		break;
	case EVENT_TIMESTAMP:
		fprintf(file, "timestamp %" PRIu64 "\n", event->value);
		break;
	case EVENT_CYCLES:
		if (event->value == CYCLES_UNKNOWN)
			fputs("cycles unknown\n", file);
		else
			fprintf(file, "cycles %" PRIu64 "\n", event->value);
		break;
	}
}

/* Each sync restates the context. Only changes are listed, and the first after an overflow. */
static void print_events(FILE *file, const struct stream *stream, struct sync_point start)
{
	const struct event *context = NULL;

	for (size_t i = 0; i < stream->events.count; i++) {
		const struct event *event = &stream->events.items[i];
		size_t before = event->instructions;

		if (event->offset < start.offset)
			continue;
		if (event->kind == EVENT_CONTEXT) {
			if (context && context->value == event->value &&
			    context->detail == event->detail)
				continue;
			context = event;
		} else if (event->kind == EVENT_OVERFLOW) {
			context = NULL;
		}
		fprintf(file, "%zu ", before - start.instructions);
		print_event(file, event);
	}
}

void stream_write_truth(const struct stream *stream, const char *directory)
{
	struct sync_point start = stream_first_sync(stream);
	FILE *file = create_file(directory, "truth-%02x.txt", stream->id);

	for (size_t i = start.instructions; i < stream->addresses.count; i++)
		fprintf(file, "%" PRIx64 "\n", stream->addresses.items[i]);
	finish_file(file);
	file = create_file(directory, "events-%02x.txt", stream->id);
	print_events(file, stream, start);
	finish_file(file);
}

void stream_free(struct stream *stream)
{
	free(stream->bytes.items);
	free(stream->bursts.items);
	free(stream->syncs.items);
	free(stream->addresses.items);
	free(stream->events.items);
}
