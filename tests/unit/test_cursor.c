// SPDX-License-Identifier: BSD-3-Clause
/* Wherever a cursor has been, a seek gives the events and the stacks of one plain pass. */
#include <stdlib.h>
#include <string.h>

#include "analysis/cursor/cursor.h"
#include "decoding.h"
#include "pass/decoder.h"

#define SEEKS 40
/* In events, so that these short traces have many entries in their indexes. */
#define SPACING 300

static const struct {
	const char *trace, *elf;
	unsigned damage;
	size_t size; /* to which it is repeated, unless that is 0 */
} inputs[] = {
	{ "fixtures/sort", NULL, 0, 0 },
	{ "fixtures/kernel", "fixtures/kernel/vmlinux", 0, 0 },
	{ "fixtures/firmware", "fixtures/firmware/firmware.elf", 0, 0 },
	{ "fixtures/threads", "fixtures/threads/threads", 0, 0 },
	{ "fixtures/perf/perf.data", NULL, 0, 0 },
	{ "fixtures/kernel", NULL, 1500, 30000 },
	{ "fixtures/threads", NULL, 1500, 30000 },
	{ "fixtures/threads", NULL, 0, 30000 },
	/* One source without times comes in long batches, and the index has an entry for each. */
	{ "fixtures/kernel", NULL, 0, 150000 },
};

static struct session open_input(size_t index)
{
	const char *path = source_path(inputs[index].trace);
	struct session session =
		inputs[index].size ? session_repeat(path, inputs[index].size, inputs[index].damage)
				   : session_open(path, inputs[index].elf);

	if (strstr(inputs[index].trace, "perf.data"))
		ck_assert_ok(tcs_capture_add_symdir(session.capture, source_path("fixtures")));
	return session;
}

static struct outcome read_rest(struct tcs_cursor *cursor)
{
	struct outcome outcome = { 0 };
	struct tcs_event events[37];
	size_t count;

	do {
		ck_assert_ok(
			tcs_cursor_read(cursor, events, sizeof(*events), COUNT_OF(events), &count));
		outcome_add(&outcome, events, count);
	} while (count);
	ck_assert_uint_eq(tcs_cursor_tell(cursor), tcs_cursor_length(cursor));
	return outcome;
}

static char *describe_stacks(struct tcs_cursor *cursor)
{
	const struct tcs_backtrace_frame *frame;
	const struct tcs_context *context;
	struct tcs_backtrace *backtrace;
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	ck_assert_ptr_nonnull(stream);
	ck_assert_ok(tcs_cursor_backtrace(cursor, &backtrace));
	for (size_t i = 0; (context = tcs_backtrace_thread_at(backtrace, i)); i++)
		for (size_t j = 0; (frame = tcs_backtrace_frame_at(backtrace, i, j)); j++)
			fprintf(stream, "%d %s %llx\n", (int)context->tid, frame->name,
				(unsigned long long)frame->address);
	tcs_backtrace_free(backtrace);
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

static void seek(struct tcs_cursor *cursor, uint64_t position)
{
	ck_assert_ok(
		tcs_cursor_seek(cursor, &(struct tcs_amount){ position, TCS_UNIT_INSTRUCTIONS }));
	ck_assert_uint_eq(tcs_cursor_tell(cursor), position);
}

static void check_rest(struct tcs_cursor *cursor, struct tcs_decoder *plain, struct tcs_amount from)
{
	struct outcome expected, got;

	tcs_decoder_reset(plain);
	ck_assert_ok(tcs_decoder_set_bound(plain, TCS_BOUND_FROM, &from));
	expected = read_all(plain, 100);
	ck_assert_uint_eq(tcs_cursor_tell(cursor) + expected.instructions,
			  tcs_cursor_length(cursor));
	got = read_rest(cursor);
	ck_assert(got.path_digest == expected.path_digest);
	/* A part also repeats a gap that it begins in. */
	ck_assert(got.digest == expected.digest ||
		  (got.events < expected.events && !tcs_decoder_health(plain)->complete));
}

START_TEST(a_seek_gives_what_a_plain_pass_does)
{
	size_t input = (size_t)_i / 2;
	bool has_threads = _i % 2;
	struct session seeking = open_input(input), forward = open_input(input),
		       plain = open_input(input);
	uint64_t random = 1 + (uint64_t)_i, positions[SEEKS], position = 0;
	struct tcs_cursor *cursor, *reference;
	char *stacks[SEEKS];

	ck_assert_ok(tcs_decoder_set_threads(seeking.decoder, has_threads ? 3 : 1));
	seeking.decoder->division.eager = true;
	ck_assert_ok(tcsi_cursor_new(seeking.decoder, SPACING, &cursor));
	if (inputs[input].size && !inputs[input].damage) {
		ck_assert_uint_gt(tcsi_cursor_intervals(cursor), 4);
		ck_assert_int_eq(seeking.decoder->division.joined > 0, has_threads);
	}
	/* With one entry in its index, and only going forwards, this one restores no checkpoint. */
	ck_assert_ok(tcsi_cursor_new(forward.decoder, UINT64_MAX, &reference));
	for (size_t i = 0; i < SEEKS; i++) {
		positions[i] = position +=
			1 + random_below(&random, 2 * (tcs_cursor_length(cursor) - position) /
								  (SEEKS + 2 - i) -
							  1);
		seek(reference, position);
		stacks[i] = describe_stacks(reference);
		ck_assert_str_ne(stacks[i], "");
	}
	for (size_t n = 0; n < SEEKS; n++) {
		size_t i = (size_t)random_below(&random, SEEKS);
		char *got;

		seek(cursor, positions[i]);
		got = describe_stacks(cursor);
		ck_assert_str_eq(got, stacks[i]);
		free(got);
		if (n % (inputs[input].size > 30000 ? 20 : 3) == 0)
			check_rest(cursor, plain.decoder,
				   (struct tcs_amount){ positions[i], TCS_UNIT_INSTRUCTIONS });
	}
	for (size_t i = 0; i < SEEKS; i++)
		free(stacks[i]);
	tcs_cursor_free(cursor);
	tcs_cursor_free(reference);
	session_close(&seeking);
	session_close(&forward);
	session_close(&plain);
}
END_TEST

START_TEST(a_time_leads_where_a_bound_does)
{
	struct session seeking = open_input(4), plain = open_input(4), untimed = open_input(0);
	struct tcs_amount time = { 0, TCS_UNIT_NANOSECONDS };
	struct tcs_cursor *cursor;
	uint64_t random = 1;

	ck_assert_ok(tcsi_cursor_new(seeking.decoder, SPACING, &cursor));
	for (size_t i = 0; i < SEEKS; i++) {
		time.value = random_below(&random, tcsi_cursor_duration(cursor) / 10 * 9);
		ck_assert_ok(tcs_cursor_seek(cursor, &time));
		check_rest(cursor, plain.decoder, time);
	}
	time.value = UINT64_MAX;
	ck_assert_ok(tcs_cursor_seek(cursor, &time));
	ck_assert_uint_eq(tcs_cursor_tell(cursor), tcs_cursor_length(cursor));
	tcs_cursor_free(cursor);
	ck_assert_ok(tcs_cursor_new(untimed.decoder, &cursor));
	ck_assert_fails(tcs_cursor_seek(cursor, &time), TCS_ERROR_UNSUPPORTED, "no timestamps");
	tcs_cursor_free(cursor);
	session_close(&seeking);
	session_close(&plain);
	session_close(&untimed);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_seek_gives_what_a_plain_pass_does, 0, 2 * COUNT_OF(inputs));
	tcase_add_test(tests, a_time_leads_where_a_bound_does);
}
