// SPDX-License-Identifier: BSD-3-Clause
/*
 * trickle SEED FORMAT FILE CODE [SYMDIR]: prints what a tool would with --json, but from a stream
 * that gets the file in random pieces, and begins on a small sample. A recording's flat profile,
 * which no order changes, is flushed after each piece. CODE is an ELF file or a sysroot. Notes go
 * to standard error.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <tracecs.h>

#include "input/add/live.h"
#include "sim/support.h"

#define SAMPLE 4096

struct source {
	byte_list bytes;
	size_t sent;
	uint64_t random, largest;
	bool flushes;
};

static struct tcs_error *send_piece(void *data, struct tcs_stream *stream)
{
	struct source *source = data;
	size_t size = 1 + (size_t)random_below(&source->random, source->largest);

	size = MIN(size, source->bytes.count - source->sent);
	source->sent += size;
	if (source->flushes)
		tcs_stream_flush(stream);
	if (!size)
		tcs_stream_end(stream);
	return size ? tcs_stream_append(stream, source->bytes.items + source->sent - size, size)
		    : NULL;
}

static void check(struct tcs_error *error)
{
	if (error)
		fail("%s", tcs_error_message(error));
}

int main(int argc, char **argv)
{
	struct tcs_output output = { .size = sizeof(output), .flags = TCS_WRITE_JSON };
	struct source source = { 0 };
	const struct tcs_note *note;
	struct tcs_capture *capture;
	struct tcs_decoder *decoder;
	struct tcs_stream *stream;
	struct stat code;

	if (argc < 5 || argc > 6 || stat(argv[4], &code) != 0)
		fail("usage: trickle SEED ranges|calls|flat FILE CODE [SYMDIR]");
	source.random = strtoull(argv[1], NULL, 10);
	source.largest = UINT64_C(1) << 4 * (source.random % 4);
	source.bytes = read_file(argv[3]);
	output.format = !strcmp(argv[2], "ranges")  ? TCS_FORMAT_RANGES
			: !strcmp(argv[2], "calls") ? TCS_FORMAT_CALLS
						    : TCS_FORMAT_FLAT;
	source.flushes = output.format == TCS_FORMAT_FLAT && S_ISDIR(code.st_mode);
	check(tcs_capture_new(&capture));
	check(S_ISDIR(code.st_mode) ? tcs_capture_add_sysroot(capture, argv[4])
				    : tcs_capture_add_elf(capture, argv[4], TCS_PLACE_AUTO, 0));
	if (argc > 5)
		check(tcs_capture_add_symdir(capture, argv[5]));
	check(tcs_capture_add_stream(capture, argv[3], &stream));
	check(tcs_decoder_new(capture, &decoder));
	stream->sample_size = SAMPLE;
	tcs_stream_set_reader(stream, send_piece, &source);
	check(tcs_write(decoder, &output, stdout));
	if (!stream->begun)
		fail("%s ended before it could be decoded as a stream", argv[3]);
	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++)
		fprintf(stderr, "%s: %s\n", note->warning ? "warning" : "note", note->text);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	free(source.bytes.items);
	return 0;
}
