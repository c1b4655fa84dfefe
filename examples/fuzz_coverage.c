// SPDX-License-Identifier: BSD-3-Clause
/*
 * A fuzzer's coverage loop: says of each run whether it took a branch in a new way. A fuzzer would
 * copy each trace from its sink; here they are files. Once warm, the loop allocates nothing.
 *
 *     cc fuzz_coverage.c $(pkg-config --cflags --libs libtracecs)
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <tracecs.h>

#define MAP_BITS 20

static uint8_t trace[4 << 20];
static bool seen[1 << MAP_BITS];

/* Returns the size, or -1. */
static ssize_t fetch_trace(const char *path)
{
	int fd = open(path, O_RDONLY);
	ssize_t size = fd < 0 ? -1 : read(fd, trace, sizeof(trace));

	if (size < 0) {
		perror(path);
	} else if (size == sizeof(trace)) {
		fprintf(stderr, "%s: too long for this example\n", path);
		size = -1;
	}
	if (fd >= 0)
		close(fd);
	return size;
}

/* Whether the range ends in a conditional branch that has not gone this way before. */
static bool is_new(const struct tcs_range *range)
{
	uint64_t branch = range->end - range->last_size - range->mapping->bias;
	uint64_t outcome = branch | (range->flags & TCS_RANGE_TAKEN ? 1 : 0);
	bool *entry = &seen[outcome * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MAP_BITS)];

	if (!(range->flags & TCS_RANGE_CONDITIONAL) || *entry)
		return false;
	*entry = true;
	return true;
}

static void judge(const struct tcs_decoder *decoder, const char *name)
{
	const struct tcs_count *count;
	uint64_t instructions = 0;
	unsigned outcomes = 0;

	for (size_t i = 0; (count = tcs_decoder_count_at(decoder, i)); i++) {
		instructions += count->times * count->range.count;
		outcomes += is_new(&count->range);
	}
	printf("%s: %" PRIu64 " instructions, %u new branch outcomes%s\n", name, instructions,
	       outcomes, tcs_decoder_health(decoder)->complete ? "" : ", incomplete");
}

static bool failed(struct tcs_error *error)
{
	bool result = error != NULL;

	if (error)
		fprintf(stderr, "%s\n", tcs_error_message(error));
	tcs_error_free(error);
	return result;
}

int main(int argc, char **argv)
{
	struct tcs_capture *capture = NULL;
	struct tcs_decoder *decoder = NULL;
	bool ready;
	int status;

	if (argc < 3) {
		fprintf(stderr, "usage: fuzz_coverage ELF DUMP...\n");
		return 2;
	}
	/* The first trace settles the framing, the registers and where the code lies. */
	ready = !failed(tcs_capture_new(&capture)) &&
		!failed(tcs_capture_add_elf(capture, argv[1], TCS_PLACE_AUTO, 0)) &&
		!failed(tcs_capture_add_path(capture, argv[2])) &&
		!failed(tcs_decoder_new(capture, &decoder)) && !failed(tcs_decoder_count(decoder));
	status = !ready;
	for (int i = 2; ready && i < argc; i++) {
		ssize_t size = fetch_trace(argv[i]);

		if (size < 0 || failed(tcs_decoder_recount(decoder, trace, (size_t)size)))
			status = 1;
		else
			judge(decoder, argv[i]);
	}
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return status;
}
