// SPDX-License-Identifier: BSD-3-Clause
/*
 * A function tracer: prints each call, indented by its depth, with the number of its source.
 * It pairs calls with returns. <tracecs/calls.h> also knows threads, tail calls and longjmp.
 *
 *     cc trace_calls.c $(pkg-config --cflags --libs libtracecs)
 */
#include <inttypes.h>
#include <stdio.h>

#include <tracecs.h>

#define BATCH 256
#define MOST_SOURCES 256

struct tracer {
	int depth;
	bool called; /* the next range begins a function */
};

static void follow(struct tracer *tracer, const struct tcs_event *event)
{
	const struct tcs_range *range = &event->range;

	if (tracer->called) {
		const struct tcs_function *function =
			tcs_mapping_function(range->mapping, range->start);

		printf("%zu %*s%s\n", event->context->source->index, 2 * tracer->depth++, "",
		       function ? function->name : "?");
	}
	tracer->called = false;
	if (!(range->flags & TCS_RANGE_TAKEN))
		return;
	if (range->branch == TCS_BRANCH_CALL || range->branch == TCS_BRANCH_INDIRECT_CALL)
		tracer->called = true;
	else if (range->branch == TCS_BRANCH_RETURN && tracer->depth)
		tracer->depth--;
}

static struct tcs_error *trace_calls(struct tcs_decoder *decoder)
{
	struct tracer tracers[MOST_SOURCES] = { { 0 } };
	struct tcs_event events[BATCH];
	uint64_t instructions = 0;
	struct tcs_error *error;
	size_t count;

	while (!(error = tcs_decoder_read(decoder, events, sizeof(*events), BATCH, &count)) &&
	       count) {
		for (const struct tcs_event *event = events; event < events + count; event++) {
			size_t source = event->context->source->index;

			if (source >= MOST_SOURCES)
				continue;
			if (event->type == TCS_EVENT_RANGE) {
				instructions += event->range.count;
				follow(&tracers[source], event);
			} else if (event->type == TCS_EVENT_GAP &&
				   event->gap.reason != TCS_GAP_FILTERED) {
				printf("%zu [%s]\n", source,
				       tcs_gap_reason_name(event->gap.reason));
				tracers[source] = (struct tracer){ 0 };
			}
		}
	}
	if (!error)
		printf("# %" PRIu64 " instructions\n", instructions);
	return error;
}

int main(int argc, char **argv)
{
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	const struct tcs_note *note;
	struct tcs_error *error;
	int status = 0;

	if (argc != 3) {
		fprintf(stderr, "usage: trace_calls TRACE ELF\n");
		return 2;
	}
	if ((error = tcs_capture_new(&capture)) ||
	    (error = tcs_capture_add_path(capture, argv[1])) ||
	    (error = tcs_capture_add_elf(capture, argv[2], TCS_PLACE_AUTO, 0)) ||
	    (error = tcs_decoder_new(capture, &decoder)) || (error = trace_calls(decoder))) {
		fprintf(stderr, "%s\n", tcs_error_message(error));
		status = 1;
	}
	for (size_t i = 0; decoder && (note = tcs_decoder_note_at(decoder, i)); i++)
		fprintf(stderr, "%s\n", note->text);
	tcs_error_free(error);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return status;
}
