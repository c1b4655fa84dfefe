// SPDX-License-Identifier: BSD-3-Clause
/*
 * Counts instructions and calls, and prints each gap.
 * Build it with: cc count_calls.c $(pkg-config --cflags --libs libtracecs)
 */
#include <inttypes.h>
#include <stdio.h>

#include <tracecs.h>

static struct tcs_error *count_calls(struct tcs_decoder *decoder)
{
	uint64_t instructions = 0, calls = 0;
	struct tcs_event events[256];
	struct tcs_error *error;
	size_t count;

	while (!(error = tcs_decoder_read(decoder, events, sizeof(events[0]), 256, &count)) &&
	       count) {
		for (const struct tcs_event *event = events; event < events + count; event++) {
			const struct tcs_range *range = &event->range;

			if (event->type == TCS_EVENT_GAP)
				printf("gap at offset %" PRIu64 ": %s\n", event->offset,
				       tcs_gap_reason_name(event->gap.reason));
			if (event->type != TCS_EVENT_RANGE)
				continue;
			instructions += range->count;
			if (range->branch == TCS_BRANCH_CALL ||
			    range->branch == TCS_BRANCH_INDIRECT_CALL)
				calls += (range->flags & TCS_RANGE_TAKEN) != 0;
		}
	}
	if (!error)
		printf("%" PRIu64 " instructions, %" PRIu64 " calls\n", instructions, calls);
	return error;
}

int main(int argc, char **argv)
{
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	struct tcs_error *error;
	int status = 0;

	if (argc != 3) {
		fprintf(stderr, "usage: count_calls TRACE ELF\n");
		return 2;
	}
	if ((error = tcs_capture_new(&capture)) ||
	    (error = tcs_capture_add_path(capture, argv[1])) ||
	    (error = tcs_capture_add_elf(capture, argv[2], TCS_PLACE_AUTO, 0)) ||
	    (error = tcs_decoder_new(capture, &decoder)) || (error = count_calls(decoder))) {
		fprintf(stderr, "%s\n", tcs_error_message(error));
		status = 1;
	}
	tcs_error_free(error);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return status;
}
