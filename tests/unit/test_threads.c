// SPDX-License-Identifier: BSD-3-Clause
/* Any number of threads gives the events, counts, call graph, health and warnings of one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoding.h"
#include "pass/decoder.h"
#include "pass/schedule.h"

/* Each is repeated until it has some dozens of cut points. */
static const struct {
	const char *snapshot;
	size_t size;
} fixtures[] = {
	{ "fixtures/sort", 150000 },
	{ "fixtures/kernel", 40000 },
	{ "fixtures/threads", 80000 },
	{ "fixtures/firmware", 30000 },
};

enum work {
	WORK_COUNTS,
	WORK_EVENTS,
	WORK_CALLS,
	WORK_KINDS
};

struct text {
	char *bytes;
	size_t size;
};

static struct text everything(struct tcs_decoder *decoder, unsigned threads, enum work work)
{
	static const enum tcs_format of_calls[] = { TCS_FORMAT_CALLGRIND, TCS_FORMAT_PPROF,
						    TCS_FORMAT_FOLDED, TCS_FORMAT_HTML };
	struct tcs_output output = { .size = sizeof(output),
				     .format = work == WORK_CALLS ? TCS_FORMAT_CALL_GRAPH
								  : TCS_FORMAT_SUMMARY };
	const struct tcs_note *note;
	struct text text;
	FILE *stream = open_memstream(&text.bytes, &text.size);

	ck_assert(stream);
	tcs_decoder_reset(decoder);
	ck_assert_ok(tcs_decoder_set_threads(decoder, threads));
	for (size_t i = 0; work == WORK_CALLS && i < COUNT_OF(of_calls); i++) {
		ck_assert_ok(tcs_write(
			decoder,
			&(struct tcs_output){ .size = sizeof(output), .format = of_calls[i] },
			stream));
		tcs_decoder_reset(decoder);
	}

	if (work == WORK_EVENTS) {
		struct outcome outcome = read_all(decoder, 100);

		fwrite(&outcome, sizeof(outcome), 1, stream);
		fwrite(&decoder->diagnostics.bytes, sizeof(decoder->diagnostics.bytes), 1, stream);
	} else {
		ck_assert_ok(tcs_write(decoder, &output, stream));
	}
	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++)
		fprintf(stream, "%s\n", note->text);
	if (work == WORK_COUNTS)
		ck_assert_ok(tcs_decoder_save(decoder, stream));
	ck_assert_int_eq(fclose(stream), 0);
	return text;
}

/* Closes the session, and returns how the work was divided in all. */
static struct division compare(struct session session, enum work work)
{
	struct tcs_decoder *decoder = session.decoder;
	struct text one = everything(decoder, 1, work);
	struct division sum = { 0 };

	for (unsigned threads = 2; threads <= 8; threads += 3) {
		struct text many;

		decoder->division.eager = threads == 5 || (threads == 8 && work == WORK_COUNTS);
		many = everything(decoder, threads, work);
		ck_assert_msg(one.size == many.size && !memcmp(one.bytes, many.bytes, one.size),
			      "%u threads: %.1500s\none: %.1500s", threads, many.bytes, one.bytes);
		sum.joined += decoder->division.joined;
		sum.redone += decoder->division.redone;
		free(many.bytes);
	}
	free(one.bytes);
	session_close(&session);
	return sum;
}

static struct session open_copies(size_t index, unsigned damage)
{
	return session_repeat(source_path(fixtures[index].snapshot), fixtures[index].size, damage);
}

/* For loop tests over every fixture and kind of work. */
#define FIXTURE ((size_t)_i / WORK_KINDS)
#define WORK ((enum work)(_i % WORK_KINDS))

START_TEST(tracks_take_over_from_each_other)
{
	ck_assert_uint_ge(compare(open_copies(FIXTURE, 0), WORK).joined, 2);
}
END_TEST

START_TEST(damaged_trace_gives_the_same_gaps)
{
	ck_assert_uint_ge(compare(open_copies(FIXTURE, 1500), WORK).joined, 1);
}
END_TEST

START_TEST(opencsd_is_divided_too)
{
	struct session session = open_copies(1, 0);

	ck_assert_ok(tcs_decoder_set_engine(session.decoder, _i < WORK_KINDS ? TCS_ENGINE_OPENCSD
									     : TCS_ENGINE_VERIFY));
	ck_assert_uint_ge(compare(session, WORK).joined, 2);
}
END_TEST

/* Threads find the binaries of a recording while the reader looks up their symbols. */
START_TEST(recording_is_the_same)
{
	struct session session = session_open(source_path("fixtures/perf/perf.data"), NULL);

	ck_assert_ok(tcs_capture_add_symdir(session.capture, source_path("fixtures")));
	session.capture->dump.window_size = 256;
	ck_assert_uint_ge(compare(session, WORK).joined, 1);
}
END_TEST

/* It has too few cut points. */
START_TEST(piece_without_a_seam_is_redone)
{
	struct session session =
		session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");

	session.capture->dump.window_size = 256;
	ck_assert_uint_ge(compare(session, WORK).redone, 1);
}
END_TEST

static const char *const hardware[] = { "juno_r1_1", "TC2", "ete_spec_1" };

/* Several sources in the order of their bytes; ETMv3 and PTM; speculation. */
START_TEST(hardware_trace_is_cut_between_fragments)
{
	struct session session = session_open(snapshot_path(hardware[FIXTURE]), NULL);
	struct buffer *buffer = session.capture->buffers.items[0];
	struct fragment fragment = buffer->fragments.items[0];

	while (++fragment.order < 24)
		ck_assert(ARRAY_PUSH(&buffer->fragments, fragment));
	session.capture->dump.window_size = fragment.size > 4096 ? 4096 : 64;
	ck_assert_uint_ge(compare(session, WORK).joined, 1);
}
END_TEST

/* The threads are then at any point of their work, or waiting to find a binary. */
START_TEST(pass_can_be_left_at_any_time)
{
	struct session session = open_copies(2, 0);
	struct outcome whole = read_all(session.decoder, 100);
	struct tcs_event events[64];
	size_t count;

	session.decoder->division.eager = true;
	for (unsigned reads = 1; reads < 2000; reads *= 3) {
		tcs_decoder_reset(session.decoder);
		ck_assert_ok(tcs_decoder_set_threads(session.decoder, 4));
		for (unsigned i = 0; i < reads; i++)
			ck_assert_ok(tcs_decoder_read(session.decoder, events, sizeof(events[0]),
						      COUNT_OF(events), &count));
		ck_assert_uint_eq(count, COUNT_OF(events));
	}
	tcs_decoder_reset(session.decoder);
	ck_assert_uint_eq(read_all(session.decoder, 100).digest, whole.digest);
	session_close(&session);
}
END_TEST

/* The trace has too few batches for the reader to lose patience. */
START_TEST(events_begin_with_one_further_thread)
{
	struct session session = session_repeat(source_path("fixtures/sort"), 80000, 0);

	session.capture->dump.window_size = 32768;
	free(everything(session.decoder, 8, WORK).bytes);
	ck_assert_uint_eq(session.decoder->division.threads, WORK == WORK_COUNTS ? 7 : 1);
	if (WORK != WORK_COUNTS)
		ck_assert_uint_eq(
			session.decoder->division.joined + session.decoder->division.redone, 0);
	session_close(&session);
}
END_TEST

START_TEST(threads_double_after_a_lasting_shortage)
{
	static const struct {
		size_t started;
		struct shortage shortage;
		size_t needed;
		bool reader_waits;
	} cases[] = {
		{ 1, { 10, 100000, 0 }, 1, true },   { 1, { 10000, 0, 0 }, 2, false },
		{ 2, { 0, 100000000, 0 }, 4, true }, { 4, { 10000, 0, 0 }, 7, false },
		{ 7, { 10000, 0, 0 }, 7, false },
	};
	struct session session = open_copies(0, 0);
	struct scheduler scheduler = { .thread_count = 8, .division = &session.decoder->division };
	struct scheduled_source source = { .scheduler = &scheduler, .setup.mode = EMIT_PATHS };

	counted(session.decoder);
	source.source = (const struct source *)tcs_decoder_source_at(session.decoder, 0);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		scheduler.threads.count = cases[i].started;
		scheduler.shortage = cases[i].shortage;
		ck_assert_uint_eq(tcsi_threads_needed(&source), cases[i].needed);
		ck_assert_int_eq(tcsi_is_worth_waiting(&source), cases[i].reader_waits);
	}
	/* One long wait is not made up for by as many batches that are then ready. */
	scheduler.threads.count = 2;
	scheduler.shortage = (struct shortage){ 0 };
	for (unsigned turn = 0; turn < 4000; turn++) {
		if (turn / 30 % 2)
			tcsi_note_waiting(&scheduler);
		tcsi_note_reading(&source, &(struct event_batch){ 0 });
	}
	ck_assert_uint_eq(tcsi_threads_needed(&source), 4);
	/* OpenCSD has no paths to learn, and is far slower than any reader. */
	source.setup.opencsd_only = true;
	scheduler.threads.count = 0;
	scheduler.shortage = (struct shortage){ 0 };
	ck_assert_uint_eq(tcsi_threads_needed(&source), 7);
	session_close(&session);
}
END_TEST

struct told {
	uint64_t done, total;
	unsigned calls, ends;
	pthread_t thread;
};

static void tell(void *data, uint64_t done, uint64_t total)
{
	struct told *told = data;

	ck_assert(done >= told->done && done <= total && !told->ends);
	ck_assert(pthread_equal(told->thread, pthread_self()));
	*told = (struct told){ done, total, told->calls + 1, done == total, told->thread };
}

START_TEST(progress_rises_and_ends_once)
{
	struct session session = open_copies(0, 0);
	struct told told = { .thread = pthread_self() };

	tcs_decoder_set_progress(session.decoder, tell, &told);
	ck_assert_ok(tcs_decoder_set_threads(session.decoder, _i / 2 ? 3 : 1));
	if (_i % 2)
		ck_assert_ok(tcs_decoder_count(session.decoder));
	else
		read_all(session.decoder, 100);
	/* Other threads may have counted all before the caller's begins. */
	ck_assert(told.ends && (_i == 3 || told.calls > 5));
	ck_assert_uint_eq(told.total, tcs_decoder_source_at(session.decoder, 0)->bytes);
	session_close(&session);
}
END_TEST

static void cancel_halfway(void *decoder, uint64_t done, uint64_t total)
{
	if (done > total / 2)
		tcs_decoder_cancel(decoder);
}

/* The other thread is then still decoding, and making previews. */
START_TEST(call_graph_can_be_cancelled)
{
	struct session session = open_copies(0, 0);
	struct tcs_call_graph *graph;

	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 2));
	tcs_decoder_set_progress(session.decoder, cancel_halfway, session.decoder);
	ck_assert_fails(tcs_call_graph_new(session.decoder, NULL, 0, &graph), TCS_ERROR_CANCELLED,
			"cancelled");
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, tracks_take_over_from_each_other, 0,
			    (int)COUNT_OF(fixtures) * WORK_KINDS);
	tcase_add_loop_test(tests, damaged_trace_gives_the_same_gaps, 0,
			    (int)COUNT_OF(fixtures) * WORK_KINDS);
	tcase_add_loop_test(tests, opencsd_is_divided_too, 0, WORK_KINDS + 1);
	tcase_add_loop_test(tests, recording_is_the_same, 0, WORK_KINDS);
	tcase_add_loop_test(tests, piece_without_a_seam_is_redone, 0, WORK_KINDS);
	if (access(snapshot_path(hardware[0]), F_OK) == 0)
		tcase_add_loop_test(tests, hardware_trace_is_cut_between_fragments, 0,
				    (int)COUNT_OF(hardware) * WORK_KINDS);
	else
		puts("skipped: hardware trace; set TRACECS_CAPTURES");
	tcase_add_test(tests, pass_can_be_left_at_any_time);
	tcase_add_test(tests, call_graph_can_be_cancelled);
	tcase_add_loop_test(tests, events_begin_with_one_further_thread, 0, WORK_KINDS);
	tcase_add_test(tests, threads_double_after_a_lasting_shortage);
	tcase_add_loop_test(tests, progress_rises_and_ends_once, 0, 4);
}
