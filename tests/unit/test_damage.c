// SPDX-License-Identifier: BSD-3-Clause
/* After any cut, dropped record or zeroed block, the count is right or the result is incomplete. */
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "decoding.h"
#include "frame/frame.h"
#include "util/bytes.h"
#include "util/perf_format.h"

#define TRIALS 150
#define LARGEST_FILE 65536
#define UNKNOWN_RECORD 63

struct file {
	uint8_t bytes[LARGEST_FILE];
	size_t size;
};

/* `damaged` is the file that is changed, in a copy of the fixture that is called "copy". */
static const struct subject {
	const char *fixture, *input, *damaged, *elf;
} subjects[] = {
	{ "perf", "copy/perf.data", "copy/perf.data", NULL },
	{ "saved", "copy/version-1.data", "copy/version-1.data", NULL },
	{ "threads", "copy", "copy/trace.bin", NULL },
	{ "firmware", "copy", "copy/trace.bin", NULL },
	{ "threads", "copy/trace.bin", "copy/trace.bin", "copy/threads" },
	{ "sort", "copy/trace.bin", "copy/trace.bin", "copy/sort" },
	{ "kernel", "copy/trace.bin", "copy/trace.bin", "copy/vmlinux" },
};

#define RECORDINGS 2

struct result {
	uint64_t instructions;
	bool complete;
};

static uint32_t next_random(uint32_t *state, uint32_t limit)
{
	*state = *state * 1664525 + 1013904223;
	return (*state >> 8) % limit;
}

static void load(const char *path, struct file *file)
{
	FILE *stream = fopen(path, "rb");

	ck_assert_ptr_nonnull(stream);
	file->size = fread(file->bytes, 1, sizeof(file->bytes), stream);
	ck_assert(feof(stream));
	fclose(stream);
}

static void store(const char *path, const struct file *file)
{
	FILE *stream = fopen(path, "wb");

	ck_assert_ptr_nonnull(stream);
	ck_assert_uint_eq(fwrite(file->bytes, 1, file->size, stream), file->size);
	ck_assert_int_eq(fclose(stream), 0);
}

/* An error counts as incomplete. `save` may be NULL, as may `second`. */
static struct result count(const struct subject *subject, const char *first, const char *second,
			   const char *save)
{
	struct session session = session_open(NULL, NULL);
	struct tcs_error *error = tcs_capture_add_path(session.capture, first);
	struct result result = { 0 };
	const struct tcs_count *one;

	if (!error && second)
		error = tcs_capture_add_path(session.capture, second);
	ck_assert_ok(tcs_capture_add_symdir(session.capture, "code"));
	if (subject->elf)
		ck_assert_ok(tcs_capture_add_elf(session.capture, subject->elf, TCS_PLACE_AUTO, 0));
	if (!error)
		error = tcs_decoder_count(session.decoder);
	for (size_t i = 0; !error && (one = tcs_decoder_count_at(session.decoder, i)); i++)
		result.instructions += one->times * one->range.count;
	result.complete = !error && tcs_decoder_health(session.decoder)->complete;
	if (!error && save) {
		FILE *stream = fopen(save, "wb");

		ck_assert_ok(tcs_decoder_save(session.decoder, stream));
		fclose(stream);
	}
	tcs_error_free(error);
	session_close(&session);
	return result;
}

static struct result begin(const struct subject *subject, struct file *whole)
{
	struct result result;

	run("rm -rf copy code && mkdir code && cp -r '%s'/%s copy", source_path("fixtures"),
	    subject->fixture);
	run("cd '%s' && cp sort/sort threads/threads firmware/firmware.elf \"$OLDPWD/code\"",
	    source_path("fixtures"));
	run("chmod -R u+w copy");
	load(subject->damaged, whole);
	result = count(subject, subject->input, NULL, "whole.counts");
	ck_assert(result.complete);
	return result;
}

/* Whether the damage was noticed. */
static bool judge(const struct subject *subject, struct result whole, const char *damage, size_t at)
{
	struct result result = count(subject, subject->input, NULL, "damaged.counts");

	ck_assert_msg(!result.complete || result.instructions == whole.instructions,
		      "%s of %s, %s at %zu: complete with %zu of %zu instructions", subject->input,
		      subject->fixture, damage, at, (size_t)result.instructions,
		      (size_t)whole.instructions);
	if (result.instructions && !result.complete) {
		struct result merged =
			count(subject, "whole.counts", "damaged.counts", "merged.counts");

		ck_assert_uint_eq(merged.instructions, whole.instructions + result.instructions);
		ck_assert(!merged.complete);
		ck_assert(!count(subject, "merged.counts", NULL, NULL).complete);
	}
	return !result.complete;
}

/* What is left of a dump that is cut just after a flush is the whole dump of a shorter run. */
static bool ends_at_flush(const struct file *file)
{
	struct frame_byte bytes[FRAME_DATA];
	uint8_t id = TRACE_ID_NONE;

	for (size_t at = 0; at + FRAME_SIZE <= file->size; at += FRAME_SIZE)
		tcsi_frame_unpack(file->bytes + at, &id, bytes);
	return id == TRACE_ID_NONE && file->size % FRAME_SIZE == 0;
}

START_TEST(a_cut)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	struct result right = begin(subject, &whole);
	uint32_t random = 1, noticed = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		file = whole;
		file.size = next_random(&random, (uint32_t)whole.size);
		if (trial % 2)
			file.size -= file.size % (_i < RECORDINGS ? 8 : FRAME_SIZE);
		if (_i >= RECORDINGS && ends_at_flush(&file))
			continue;
		store(subject->damaged, &file);
		noticed += judge(subject, right, "cut", file.size);
	}
	ck_assert_uint_gt(noticed, TRIALS / 2);
}
END_TEST

START_TEST(a_zeroed_block)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	struct result right = begin(subject, &whole);
	uint32_t random = 2, noticed = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		size_t size = (size_t)128 << trial % 4,
		       at = next_random(&random, (uint32_t)whole.size);

		file = whole;
		if (trial % 3)
			at -= at % size;
		memset(file.bytes + at, 0, MIN(size, file.size - at));
		if (_i >= RECORDINGS && at + size >= file.size && ends_at_flush(&file))
			continue;
		store(subject->damaged, &file);
		noticed += judge(subject, right, "zeros", at);
	}
	ck_assert_uint_gt(noticed, TRIALS / 2);
}
END_TEST

/* A record of a type that nobody knows is passed over, and leaves all offsets as they are. */
START_TEST(a_dropped_record)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	struct result right = begin(subject, &whole);
	size_t at = (size_t)load64(whole.bytes + 40), end = at + (size_t)load64(whole.bytes + 48),
	       size;
	unsigned noticed = 0;

	for (; at < end; at += size) {
		size = load16(whole.bytes + at + 6);
		if (load32(whole.bytes + at) == RECORD_AUXTRACE)
			size += (size_t)load64(whole.bytes + at + 8);
		file = whole;
		store32(file.bytes + at, UNKNOWN_RECORD);
		store32(file.bytes + at + 4, (uint32_t)size << 16);
		store(subject->damaged, &file);
		noticed += judge(subject, right, "dropped record", at);
	}
	ck_assert_uint_gt(noticed, 4);
}
END_TEST

START_TEST(a_dropped_line)
{
	static const char *const names[] = {
		"snapshot", "trace", "cpu_0", "etm_0", "cpu_1", "etm_1"
	};
	const struct subject *subject = &subjects[RECORDINGS + _i];
	static struct file whole, file;
	struct result right = begin(subject, &whole);
	unsigned noticed = 0;

	for (size_t i = 0; i < COUNT_OF(names) - 2 * (size_t)_i; i++) {
		char path[32];

		snprintf(path, sizeof(path), "copy/%s.ini", names[i]);
		load(path, &whole);
		for (size_t at = 0, end; at < whole.size; at = end) {
			end = (size_t)((uint8_t *)memchr(whole.bytes + at, '\n', whole.size - at) -
				       whole.bytes) +
			      1;
			file = whole;
			memset(file.bytes + at, '\n', end - at);
			store(path, &file);
			noticed += judge(subject, right, path, at);
		}
		store(path, &whole);
	}
	ck_assert_uint_gt(noticed, 10);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_loop_test(tests, a_cut, 0, (int)COUNT_OF(subjects));
	tcase_add_loop_test(tests, a_zeroed_block, 0, (int)COUNT_OF(subjects));
	tcase_add_loop_test(tests, a_dropped_record, 0, RECORDINGS);
	tcase_add_loop_test(tests, a_dropped_line, 0, 2);
}
