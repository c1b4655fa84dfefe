// SPDX-License-Identifier: BSD-3-Clause
/* An input is what lies between the magic and the checksum of saved counts. */
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "input/capture.h"
#include "util/bytes.h"

struct file {
	char *bytes;
	size_t size;
};

static struct file save(struct tcs_capture *capture)
{
	struct tcs_decoder *decoder;
	struct file file;
	FILE *stream = open_memstream(&file.bytes, &file.size);

	REQUIRE(stream);
	must(tcs_decoder_new(capture, &decoder));
	must(tcs_decoder_save(decoder, stream));
	REQUIRE(fclose(stream) == 0);
	tcs_decoder_free(decoder);
	return file;
}

/* What was read can be saved, and what was saved reads back as itself. */
static void check_round_trip(struct tcs_capture *capture)
{
	struct file first = save(capture), second;

	tcs_capture_clear_trace(capture);
	must(tcs_capture_add_bytes(capture, "first", first.bytes, first.size));
	second = save(capture);
	REQUIRE(first.size == second.size && !memcmp(first.bytes, second.bytes, first.size));
	tcs_capture_clear_trace(capture);
	free(first.bytes);
	free(second.bytes);
}

static void compare_with_itself(struct tcs_capture *capture)
{
	const struct tcs_diff_row *row;
	struct tcs_decoder *decoder;
	struct tcs_diff *diff;

	must(tcs_decoder_new(capture, &decoder));
	if (passed(tcs_diff_new(decoder, decoder, &diff))) {
		for (size_t i = 0; (row = tcs_diff_row_at(diff, i)); i++)
			REQUIRE(row->instructions == row->baseline_instructions);
		tcs_diff_free(diff);
	}
	tcs_decoder_free(decoder);
}

/* A recorded path must not lead the target to this machine's own files. */
static void confine_paths(struct tcs_capture *capture)
{
	struct saved *saved = capture->saved.items;

	for (size_t i = 0; i < saved->builds.count; i++) {
		const char *slash = strrchr(saved->builds.items[i].path, '/');

		if (slash)
			saved->builds.items[i].path = slash[1] ? slash + 1 : "none";
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const programs[] = { "sort/sort", "threads/threads",
						"firmware/firmware.elf" };
	size_t body = SAVED_MAGIC_SIZE + size;
	uint8_t *bytes = malloc(body + SAVED_CHECKSUM_SIZE);
	struct tcs_capture *capture;

	REQUIRE(bytes);
	memcpy(bytes, SAVED_MAGIC, SAVED_MAGIC_SIZE); // NOLINT(bugprone-not-null-terminated-result)
	memcpy(bytes + SAVED_MAGIC_SIZE, data, size);
	store64(bytes + body, lzma_crc64(bytes, body, 0));
	must(tcs_capture_new(&capture));
	must(tcs_capture_add_sysroot(capture, scratch_path("")));
	for (size_t i = 0; i < COUNT_OF(programs); i++)
		must(tcs_capture_add_elf(capture, fixture_path(programs[i]), TCS_PLACE_AUTO, 0));
	if (passed(tcs_capture_add_bytes(capture, "counts", bytes, body + SAVED_CHECKSUM_SIZE))) {
		confine_paths(capture);
		write_reports(capture, 2 * (size_t)TCS_FORMAT_SUMMARY + size % 2);
		compare_with_itself(capture);
		check_round_trip(capture);
	}
	tcs_capture_free(capture);
	free(bytes);
	return 0;
}
