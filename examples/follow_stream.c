// SPDX-License-Identifier: BSD-3-Clause
/*
 * Decodes a raw dump as it comes on standard input, in the small pieces that a probe or a socket
 * gives, and prints the function that each call enters as soon as that is known.
 *
 *     cc follow_stream.c $(pkg-config --cflags --libs libtracecs)
 */
#include <inttypes.h>
#include <stdio.h>

#include <tracecs.h>

#define PIECE 512
#define BATCH 256

struct totals {
	uint64_t instructions;
	bool called; /* the next range begins a function */
};

static void take_range(struct totals *totals, const struct tcs_range *range)
{
	const struct tcs_function *function =
		totals->called ? tcs_mapping_function(range->mapping, range->start) : NULL;

	if (function)
		puts(function->name);
	totals->instructions += range->count;
	totals->called =
		range->flags & TCS_RANGE_TAKEN &&
		(range->branch == TCS_BRANCH_CALL || range->branch == TCS_BRANCH_INDIRECT_CALL);
}

/* Reads the events as far as they go. */
static struct tcs_error *catch_up(struct tcs_decoder *decoder, struct totals *totals)
{
	struct tcs_event events[BATCH];
	struct tcs_error *error;
	size_t count;

	while (!(error = tcs_decoder_read(decoder, events, sizeof(*events), BATCH, &count)) &&
	       count)
		for (size_t i = 0; i < count; i++)
			if (events[i].type == TCS_EVENT_RANGE)
				take_range(totals, &events[i].range);
	return error;
}

static struct tcs_error *follow(struct tcs_stream *stream, struct tcs_decoder *decoder)
{
	struct totals totals = { 0 };
	struct tcs_error *error = NULL;
	char piece[PIECE];
	size_t size;

	while (!error && (size = fread(piece, 1, sizeof(piece), stdin))) {
		error = tcs_stream_append(stream, piece, size);
		/* With one source there is no order to wait for. */
		tcs_stream_flush(stream);
		if (!error)
			error = catch_up(decoder, &totals);
	}
	tcs_stream_end(stream);
	if (!error)
		error = catch_up(decoder, &totals);
	if (!error)
		printf("# %" PRIu64 " instructions\n", totals.instructions);
	return error;
}

int main(int argc, char **argv)
{
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	struct tcs_stream *stream = NULL;
	struct tcs_error *error;
	int status = 0;

	if (argc != 2) {
		fprintf(stderr, "usage: follow_stream ELF <TRACE\n");
		return 2;
	}
	if ((error = tcs_capture_new(&capture)) ||
	    (error = tcs_capture_add_elf(capture, argv[1], TCS_PLACE_AUTO, 0)) ||
	    (error = tcs_capture_add_stream(capture, "stdin", &stream)) ||
	    (error = tcs_decoder_new(capture, &decoder)) || (error = follow(stream, decoder))) {
		fprintf(stderr, "%s\n", tcs_error_message(error));
		status = 1;
	}
	tcs_error_free(error);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return status;
}
