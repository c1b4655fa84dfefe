// SPDX-License-Identifier: BSD-3-Clause
/* However its bytes are divided, a stream gives the events of a file, and keeps few of them. */
#include <stdlib.h>

#include "../sim/formatter.h"
#include "decoding.h"
#include "framings.h"
#include "input/add/live.h"
#include "pass/decoder.h"
#include "util/sources.h"

#define SAMPLE 4096

static const struct fixture {
	const char *trace, *elf;
} fixtures[] = {
	{ "fixtures/sort/trace.bin", "fixtures/sort/sort" },
	{ "fixtures/kernel/trace.bin", "fixtures/kernel/vmlinux" },
	{ "fixtures/firmware/trace.bin", "fixtures/firmware/firmware.elf" },
	{ "fixtures/threads/trace.bin", "fixtures/threads/threads" },
};

static const size_t largest_pieces[] = { 1, 17, 512, 5000 };

static byte_list repeat(const struct fixture *fixture, size_t size)
{
	byte_list once = read_file(source_path(fixture->trace)), trace = { 0 };

	do
		put_bytes(&trace, once.items, once.count);
	while (trace.count < size);
	free(once.items);
	return trace;
}

static struct tcs_stream *add_stream(struct session *session, size_t sample)
{
	struct tcs_stream *stream;

	ck_assert_ok(tcs_capture_add_stream(session->capture, "trace", &stream));
	stream->sample_size = sample;
	return stream;
}

static void compare(const struct fixture *fixture, const byte_list *trace, size_t largest,
		    enum tcs_engine engine)
{
	struct session whole = session_open(NULL, fixture->elf),
		       live = session_open(NULL, fixture->elf);
	struct tcs_stream *stream = add_stream(&live, MIN(SAMPLE, trace->count / 2));
	struct outcome expected, got = { 0 };
	uint64_t random = largest;

	ck_assert_ok(tcs_capture_add_bytes(whole.capture, "trace", trace->items, trace->count));
	expected = read_all(whole.decoder, 100);
	ck_assert_ok(tcs_decoder_set_engine(live.decoder, engine));
	for (size_t sent = 0, size; sent < trace->count; sent += size) {
		size = 1 + (size_t)random_below(&random, largest);
		size = MIN(size, trace->count - sent);
		ck_assert_ok(tcs_stream_append(stream, trace->items + sent, size));
		read_more(live.decoder, 100, &got);
	}
	/* One of several sources waits for the others' next timestamps. */
	ck_assert_uint_gt(got.instructions, tcs_decoder_source_at(whole.decoder, 1)
						    ? expected.instructions / 2
						    : expected.instructions - 50);
	tcs_stream_end(stream);
	read_more(live.decoder, 100, &got);
	ck_assert_uint_eq(got.instructions, expected.instructions);
	ck_assert_mem_eq(&got, &expected, sizeof(got));
	ck_assert_mem_eq(tcs_decoder_health(live.decoder)->gaps,
			 tcs_decoder_health(whole.decoder)->gaps, sizeof(uint64_t[16]));
	session_close(&live);
	session_close(&whole);
}

START_TEST(any_pieces_give_the_events_of_a_file)
{
	const struct fixture *fixture = &fixtures[(size_t)_i / COUNT_OF(largest_pieces)];
	size_t largest = largest_pieces[(size_t)_i % COUNT_OF(largest_pieces)];
	byte_list trace = repeat(fixture, 0);

	compare(fixture, &trace, largest, TCS_ENGINE_AUTO);
	compare(fixture, &trace, largest, TCS_ENGINE_OPENCSD);

	trace = through_tpiu(trace);
	compare(fixture, &trace, largest, TCS_ENGINE_AUTO);
	free(trace.items);
}
END_TEST

START_TEST(damage_and_cuts_show_as_in_a_file)
{
	byte_list trace = repeat(fixtures, 60000);
	uint64_t random = 1 + (uint64_t)_i;

	/* The odd bytes of a frame are data. The sample stays whole, so that both infer the same.
	 */
	for (unsigned i = 0; i < 12; i++)
		trace.items[SAMPLE * 3 + 16 * random_below(&random, 2900) + 3] =
			(uint8_t)random_below(&random, 256);
	trace.count -= 1 + (size_t)random_below(&random, 300);
	compare(fixtures, &trace, largest_pieces[(size_t)_i % COUNT_OF(largest_pieces)],
		TCS_ENGINE_AUTO);
	free(trace.items);
}
END_TEST

/* With a trim after every byte, one falls inside each packet. */
START_TEST(a_trim_loses_nothing)
{
	struct session whole = session_open(NULL, fixtures->elf),
		       live = session_open(NULL, fixtures->elf);
	struct tcs_stream *stream = add_stream(&live, SAMPLE / 2);
	byte_list frames = repeat(fixtures, 0);
	struct outcome expected, got = { 0 };
	struct sources sources = { 0 };
	const byte_array *trace = &sources.bytes[0x10];

	ck_assert(tcsi_sources_add_frames(&sources, frames.items, frames.count));
	ck_assert_ok(tcs_capture_add_bytes(whole.capture, "trace", trace->items, trace->count));
	expected = read_all(whole.decoder, 100);
	live.decoder->trace.opencsd_only = _i;
	for (size_t sent = 0; sent < trace->count; sent++) {
		ck_assert_ok(tcs_stream_append(stream, trace->items + sent, 1));
		read_more(live.decoder, 100, &got);
		stream->sample_size = stream->begun ? 1 : stream->sample_size;
	}
	tcs_stream_end(stream);
	read_more(live.decoder, 100, &got);
	ck_assert_mem_eq(&got, &expected, sizeof(got));

	session_close(&live);
	session_close(&whole);
	tcsi_sources_release(&sources);
	free(frames.items);
}
END_TEST

/* The second source goes quiet in the middle of a run. */
START_TEST(a_quiet_source_keeps_no_memory_and_loses_nothing)
{
	struct session whole = session_open(NULL, fixtures->elf),
		       live = session_open(NULL, fixtures->elf);
	struct tcs_stream *stream = add_stream(&live, SAMPLE);
	byte_list once = repeat(fixtures, 0), busy = repeat(fixtures, 7000000), trace = { 0 };
	size_t half = once.count / 2, most_kept = 0;
	struct sources sources = { 0 };
	const byte_array *quiet = &sources.bytes[0x10];
	uint64_t before = 0;

	ck_assert(tcsi_sources_add_frames(&sources, once.items, once.count));
	format_source(&trace, 0x12, quiet->items, half);
	put_bytes(&trace, busy.items, busy.count);
	format_source(&trace, 0x12, quiet->items + half, quiet->count - half);
	for (size_t sent = 0, size; sent < trace.count; sent += size) {
		uint64_t now;

		size = MIN(50000, trace.count - sent);
		ck_assert_ok(tcs_stream_append(stream, trace.items + sent, size));
		now = counted(live.decoder);
		ck_assert_uint_gt(now, before);
		before = now;
		most_kept = sent > 5000000 ? MAX(most_kept, stream->bytes.count) : 0;
	}
	ck_assert_uint_lt(most_kept, 300000);
	tcs_stream_end(stream);
	ck_assert_ok(tcs_capture_add_bytes(whole.capture, "trace", trace.items, trace.count));
	ck_assert_uint_eq(counted(live.decoder), counted(whole.decoder));

	ck_assert_mem_eq(tcs_decoder_health(live.decoder)->gaps,
			 tcs_decoder_health(whole.decoder)->gaps, sizeof(uint64_t[16]));
	session_close(&live);
	session_close(&whole);
	free(once.items);
	free(busy.items);
	tcsi_sources_release(&sources);
	free(trace.items);
}
END_TEST

START_TEST(what_a_stream_cannot_do_is_refused)
{
	struct session session = session_open(NULL, fixtures->elf);
	struct tcs_stream *stream = add_stream(&session, SAMPLE), *other;
	byte_list trace = repeat(fixtures, 0);
	struct tcs_call_graph *graph;
	struct tcs_cursor *cursor;
	struct outcome outcome = { 0 };

	ck_assert_fails(tcs_capture_add_stream(session.capture, "other", &other),
			TCS_ERROR_ARGUMENT, "alone");
	ck_assert_ok(tcs_stream_append(stream, trace.items, trace.count));
	ck_assert_fails(tcs_call_graph_new(session.decoder, NULL, 0, &graph), TCS_ERROR_ARGUMENT,
			"give it a reader");
	ck_assert_fails(tcs_cursor_new(session.decoder, &cursor), TCS_ERROR_ARGUMENT,
			"seeking needs all");
	tcs_decoder_reset(session.decoder);
	read_more(session.decoder, 100, &outcome);
	ck_assert_uint_gt(outcome.instructions, 0);
	tcs_stream_end(stream);
	ck_assert_fails(tcs_stream_append(stream, "", 1), TCS_ERROR_ARGUMENT, "has ended");
	tcs_decoder_reset(session.decoder);
	ck_assert_fails(tcs_decoder_count(session.decoder), TCS_ERROR_UNSUPPORTED, "only once");
	session_close(&session);
	free(trace.items);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, any_pieces_give_the_events_of_a_file, 0,
			    COUNT_OF(fixtures) * COUNT_OF(largest_pieces));
	tcase_add_loop_test(tests, damage_and_cuts_show_as_in_a_file, 0, 8);
	tcase_add_loop_test(tests, a_trim_loses_nothing, 0, 2);
	tcase_add_test(tests, a_quiet_source_keeps_no_memory_and_loses_nothing);
	tcase_add_test(tests, what_a_stream_cannot_do_is_refused);
}
