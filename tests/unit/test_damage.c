// SPDX-License-Identifier: BSD-3-Clause
/*
 * After any cut, dropped record or zeroed block, the count is right or the result is incomplete. If
 * what a cut leaves is the whole capture of a shorter run, the right count is that run's.
 */
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "framings.h"
#include "protocol/packet.h"
#include "trace/frame.h"
#include "util/bytes.h"
#include "util/perf_format.h"

#define TRIALS 150
#define LARGEST_FILE 65536
#define UNKNOWN_RECORD 63
#define PIPE_OPTIONS "--perf=per-cpu --pipe --cpus=2 --context-ids --slice=2000"
/* Of the first event, in the pipe form. */
#define ATTR_FLAGS_OFFSET (PIPE_HEADER_SIZE + 8 + 40)

struct file {
	uint8_t bytes[LARGEST_FILE];
	size_t size;
};

enum form {
	FORM_FILE, /* perf.data */
	FORM_PIPE, /* the same without a length, of a command that the recorder started */
	FORM_PIPE_ATTACHED, /* and of programs that it did not */
	FORM_FRAMES,
	FORM_PORT,
	FORM_UNFORMATTED,
};

/*
 * `damaged` is the file that is changed, in a copy of the fixture that is called "copy". With
 * `simulation`, which is options for the simulator, the fixture's program is traced again.
 */
static const struct subject {
	enum form form;
	const char *fixture, *input, *damaged, *elf, *simulation;
} subjects[] = {
	{ FORM_FILE, "perf", "copy/perf.data", "copy/perf.data", NULL, NULL },
	{ FORM_FILE, "saved", "copy/version-1.data", "copy/version-1.data", NULL, NULL },
	{ FORM_PIPE, "sort", "copy/perf.data", "copy/perf.data", NULL, PIPE_OPTIONS },
	{ FORM_PIPE_ATTACHED, "threads", "copy/perf.data", "copy/perf.data", NULL, PIPE_OPTIONS },
	{ FORM_FRAMES, "threads", "copy", "copy/trace.bin", NULL, NULL },
	{ FORM_FRAMES, "firmware", "copy", "copy/trace.bin", NULL, NULL },
	{ FORM_FRAMES, "threads", "copy/trace.bin", "copy/trace.bin", "copy/threads", NULL },
	{ FORM_FRAMES, "sort", "copy/trace.bin", "copy/trace.bin", "copy/sort", NULL },
	{ FORM_FRAMES, "kernel", "copy/trace.bin", "copy/trace.bin", "copy/vmlinux", NULL },
	{ FORM_PORT, "threads", "copy/trace.bin", "copy/trace.bin", "copy/threads", NULL },
	{ FORM_PORT, "sort", "copy/trace.bin", "copy/trace.bin", "copy/sort", NULL },
	{ FORM_UNFORMATTED, "sort", "copy/trace.bin", "copy/trace.bin", "copy/sort",
	  "--unformatted --timestamps" },
	{ FORM_UNFORMATTED, "threads", "copy", "copy/trace.bin", NULL,
	  "--unformatted --return-stack --context-ids" },
};

/* The first subjects are recordings, and the next are snapshots. */
#define RECORDINGS 4
#define SNAPSHOTS 2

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

static struct session open_with_code(const struct subject *subject)
{
	struct session session = session_open(NULL, NULL);

	ck_assert_ok(tcs_capture_add_symdir(session.capture, "code"));
	if (subject->elf)
		ck_assert_ok(tcs_capture_add_elf(session.capture, subject->elf, TCS_PLACE_AUTO, 0));
	return session;
}

/* An error counts as incomplete. `save` may be NULL, as may `second`. */
static struct result count(const struct subject *subject, const char *first, const char *second,
			   const char *save)
{
	struct session session = open_with_code(subject);
	struct tcs_error *error = tcs_capture_add_path(session.capture, first);
	struct result result = { 0 };
	const struct tcs_count *one;

	if (!error && second)
		error = tcs_capture_add_path(session.capture, second);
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

/* By offset in the whole file: the instructions that the packets before it give. */
static uint64_t instructions_before[LARGEST_FILE + 1];

static uint64_t whole_count(void)
{
	return instructions_before[LARGEST_FILE];
}

static void count_by_offset(const struct subject *subject)
{
	struct session session = open_with_code(subject);
	struct tcs_event event;
	size_t got = 1;

	memset(instructions_before, 0, sizeof(instructions_before));
	ck_assert_ok(tcs_capture_add_path(session.capture, subject->input));
	while (got) {
		ck_assert_ok(tcs_decoder_read(session.decoder, &event, sizeof(event), 1, &got));
		if (got && event.type == TCS_EVENT_RANGE)
			instructions_before[event.offset + 1] += event.range.count;
	}
	for (size_t at = 1; at <= LARGEST_FILE; at++)
		instructions_before[at] += instructions_before[at - 1];
	session_close(&session);
}

static void send_through_port(struct file *file)
{
	byte_list bytes = { 0 };

	put_bytes(&bytes, file->bytes, file->size);
	bytes = through_tpiu(bytes);
	ck_assert_uint_lt(bytes.count, LARGEST_FILE);
	memcpy(file->bytes, bytes.items, file->size = bytes.count);
	free(bytes.items);
}

static void begin(const struct subject *subject, struct file *whole)
{
	struct result result;

	run("rm -rf copy code && mkdir code");
	run("cd '%s' && cp sort/sort threads/threads firmware/firmware.elf \"$OLDPWD/code\"",
	    source_path("fixtures"));
	if (subject->simulation)
		run("\"$TRACESIM\" -o copy %s code/%s && cp code/* copy", subject->simulation,
		    subject->fixture);
	else
		run("cp -r '%s'/%s copy", source_path("fixtures"), subject->fixture);
	run("chmod -R u+w copy");
	load(subject->damaged, whole);
	if (subject->form == FORM_PORT)
		send_through_port(whole);
	if (subject->form == FORM_PIPE)
		whole->bytes[ATTR_FLAGS_OFFSET + ATTR_BIT_ENABLE_ON_EXEC / 8] |=
			1 << ATTR_BIT_ENABLE_ON_EXEC % 8;
	store(subject->damaged, whole);
	result = count(subject, subject->input, NULL, "whole.counts");
	ck_assert(result.complete);
	count_by_offset(subject);
	ck_assert_uint_eq(whole_count(), result.instructions);
}

/* Whether the damage was noticed. A complete result must have the `right` count. */
static bool judge(const struct subject *subject, uint64_t right, const char *damage, size_t at)
{
	struct result result = count(subject, subject->input, NULL, "damaged.counts");

	ck_assert_msg(!result.complete || result.instructions == right,
		      "%s of %s, %s at %zu: complete with %zu of %zu instructions", subject->input,
		      subject->fixture, damage, at, (size_t)result.instructions, (size_t)right);
	if (result.instructions && !result.complete) {
		struct result merged =
			count(subject, "whole.counts", "damaged.counts", "merged.counts");

		ck_assert_uint_eq(merged.instructions, whole_count() + result.instructions);
		ck_assert(!merged.complete);
		ck_assert(!count(subject, "merged.counts", NULL, NULL).complete);
	}
	return !result.complete;
}

static size_t record_size(const uint8_t *record)
{
	return load16(record + 6) +
	       (load32(record) == RECORD_AUXTRACE ? (size_t)load64(record + 8) : 0);
}

static bool ends_with_round(const struct file *whole, size_t size)
{
	size_t at = PIPE_HEADER_SIZE, last = at;

	for (; at < size; at += record_size(whole->bytes + at))
		last = at;
	return at == size && load32(whole->bytes + last) == RECORD_FINISHED_ROUND;
}

static bool ends_with_flush(const struct file *whole, size_t size, bool port)
{
	struct port_scanner scanner = { .bytes = whole->bytes, .size = size };
	uint8_t id = TRACE_ID_NONE, frame[FRAME_SIZE];
	struct frame_byte bytes[FRAME_DATA];
	uint16_t positions[FRAME_SIZE];

	while (tcsi_port_next_frame(&scanner, frame, positions) == PORT_FRAME)
		tcsi_frame_unpack(frame, &id, bytes);
	return id == TRACE_ID_NONE && (port || size % FRAME_SIZE == 0);
}

/* Zeros pad a stream, so the start of an A-sync is no cut packet. */
static bool ends_with_packet(const struct file *whole, size_t size)
{
	struct etm4_parser parser = { .context_id_size = 4 };
	struct etm4_packet packet = { .size = 0 };
	size_t at = 0;

	for (; at < size; at += packet.size)
		tcsi_etm4_parse(&parser, whole->bytes + at, whole->size - at, &packet);
	return at == size || !packet.bytes[0];
}

/* Whether a recorder or a sink that was stopped earlier would have written just these bytes. */
static bool is_shorter_capture(const struct subject *subject, const struct file *whole, size_t size)
{
	switch (subject->form) {
	case FORM_PIPE_ATTACHED:
		return ends_with_round(whole, size);
	case FORM_FRAMES:
	case FORM_PORT:
		return ends_with_flush(whole, size, subject->form == FORM_PORT);
	case FORM_UNFORMATTED:
		return ends_with_packet(whole, size);
	default:
		return false;
	}
}

static bool judge_cut(const struct subject *subject, const struct file *whole, size_t size)
{
	bool shorter = is_shorter_capture(subject, whole, size);

	return judge(subject, shorter ? instructions_before[size] : whole_count(), "cut", size);
}

START_TEST(a_cut)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	uint32_t random = 1, noticed = 0;

	begin(subject, &whole);
	for (int trial = 0; trial < TRIALS; trial++) {
		file = whole;
		file.size = next_random(&random, (uint32_t)whole.size);
		if (trial % 2)
			file.size -= file.size % (_i < RECORDINGS ? 8 : FRAME_SIZE);
		store(subject->damaged, &file);
		noticed += judge_cut(subject, &whole, file.size);
	}
	/* Most packets have one byte. */
	ck_assert_uint_gt(noticed, subject->form == FORM_UNFORMATTED ? 5 : TRIALS / 2);
}
END_TEST

static size_t first_record(const struct subject *subject, const struct file *file, size_t *end)
{
	size_t at =
		subject->form == FORM_FILE ? (size_t)load64(file->bytes + 40) : PIPE_HEADER_SIZE;

	*end = subject->form == FORM_FILE ? at + (size_t)load64(file->bytes + 48) : file->size;
	return at;
}

START_TEST(a_cut_between_records)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	unsigned noticed = 0;
	size_t end;

	begin(subject, &whole);
	file = whole;
	for (file.size = first_record(subject, &whole, &end); file.size < end;
	     file.size += record_size(whole.bytes + file.size)) {
		store(subject->damaged, &file);
		noticed += judge_cut(subject, &whole, file.size);
	}
	ck_assert_uint_gt(noticed, 20);
}
END_TEST

/* Random cuts seldom find these. */
START_TEST(a_cut_after_a_flush)
{
	static const struct subject subject = { FORM_FRAMES,      "sort",      "copy/trace.bin",
						"copy/trace.bin", "copy/sort", NULL };
	static struct file whole, file;
	struct result result;

	begin(&subject, &whole);
	file = whole;
	memcpy(file.bytes + whole.size, whole.bytes, whole.size);
	for (file.size = whole.size; file.size < whole.size + 64; file.size++) {
		store(subject.damaged, &file);
		result = count(&subject, subject.input, NULL, NULL);
		ck_assert_int_eq(result.complete, file.size == whole.size);
		ck_assert(!result.complete || result.instructions == whole_count());
	}
}
END_TEST

START_TEST(a_zeroed_block)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	uint32_t random = 2, noticed = 0;

	begin(subject, &whole);
	for (int trial = 0; trial < TRIALS; trial++) {
		size_t size = (size_t)128 << trial % 4,
		       at = next_random(&random, (uint32_t)whole.size);

		file = whole;
		if (trial % 3)
			at -= at % size;
		memset(file.bytes + at, 0, MIN(size, file.size - at));
		store(subject->damaged, &file);
		/* Zeros to the end of a dump are memory that was not used, and may end a packet. */
		if (_i < RECORDINGS || at + size < file.size)
			noticed += judge(subject, whole_count(), "zeros", at);
		else if (subject->form == FORM_UNFORMATTED)
			noticed += judge(subject, instructions_before[at], "zeros", at);
		else
			noticed += judge_cut(subject, &whole, at);
	}
	ck_assert_uint_gt(noticed, TRIALS / 2);
}
END_TEST

/* A record of a type that nobody knows is passed over, and leaves all offsets as they are. */
START_TEST(a_dropped_record)
{
	const struct subject *subject = &subjects[_i];
	static struct file whole, file;
	unsigned noticed = 0;
	size_t end, size;

	begin(subject, &whole);
	for (size_t at = first_record(subject, &whole, &end); at < end; at += size) {
		size = record_size(whole.bytes + at);
		file = whole;
		store32(file.bytes + at, UNKNOWN_RECORD);
		store32(file.bytes + at + 4, (uint32_t)size << 16);
		store(subject->damaged, &file);
		noticed += judge(subject, whole_count(), "dropped record", at);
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
	unsigned noticed = 0;

	begin(subject, &whole);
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
			noticed += judge(subject, whole_count(), path, at);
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
	tcase_add_loop_test(tests, a_cut_between_records, 0, RECORDINGS);
	tcase_add_test(tests, a_cut_after_a_flush);
	tcase_add_loop_test(tests, a_zeroed_block, 0, (int)COUNT_OF(subjects));
	tcase_add_loop_test(tests, a_dropped_record, 0, RECORDINGS);
	tcase_add_loop_test(tests, a_dropped_line, 0, SNAPSHOTS);
}
