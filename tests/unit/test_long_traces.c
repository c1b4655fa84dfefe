// SPDX-License-Identifier: BSD-3-Clause
/* Skipping to a part changes nothing in it, and offsets have 64 bits. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/cursor/cursor.h"
#include "decoding.h"
#include "pass/decoder.h"

static const char *const snapshots[] = { "fixtures/sort", "fixtures/kernel", "fixtures/firmware" };

/* Returns whether anything was skipped. */
static bool compare(struct tcs_decoder *decoder, enum tcs_bound bound, struct tcs_amount amount)
{
	struct outcome outcomes[3];
	struct tcs_health health = { 0 };

	for (unsigned i = 0; i < COUNT_OF(outcomes); i++) {
		tcs_decoder_reset(decoder);
		ck_assert_ok(tcs_decoder_set_bound(decoder, bound, &amount));
		ck_assert_ok(tcs_decoder_set_threads(decoder, MAX(i, 1)));
		decoder->needs.numbers = !i;
		outcomes[i] = read_all(decoder, 100);
		ck_assert(i || !decoder->part.skips);
		if (!i)
			health = decoder->diagnostics.health;
		ck_assert_mem_eq(&outcomes[i], &outcomes[0], sizeof(outcomes[0]));
		ck_assert_mem_eq(decoder->diagnostics.health.gaps, health.gaps,
				 sizeof(health.gaps));
	}
	if (amount.unit == TCS_UNIT_INSTRUCTIONS)
		ck_assert_uint_eq(outcomes[0].instructions, amount.value);
	return decoder->part.skips;
}

START_TEST(last_instructions_are_found_from_the_end)
{
	struct session session =
		session_repeat(source_path(snapshots[_i / 2]), 100000, _i % 2 ? 1500 : 0);

	for (uint64_t count = 1; count < 30000; count *= 13)
		ck_assert(
			compare(session.decoder, TCS_BOUND_LAST, (struct tcs_amount){ count, 0 }));
	session_close(&session);
}
END_TEST

static struct session open_recording(void)
{
	struct session session = session_open(source_path("fixtures/perf/perf.data"), NULL);

	ck_assert_ok(tcs_capture_add_symdir(session.capture, source_path("fixtures")));
	session.capture->dump.window_size = 128;
	return session;
}

START_TEST(end_of_several_cpus_is_in_order)
{
	struct session session = open_recording();
	unsigned skips = 0;

	if (_i)
		ck_assert_ok(tcs_decoder_select(session.decoder, TCS_SELECT_PID, 1000));
	for (uint64_t count = 1; count < 10000; count *= 3)
		skips += compare(session.decoder, TCS_BOUND_LAST, (struct tcs_amount){ count, 0 });
	ck_assert_uint_ge(skips, !_i);
	session_close(&session);
}
END_TEST

START_TEST(times_are_searched_for)
{
	struct session session = open_recording();
	unsigned skips = 0;

	for (uint64_t time = 100000; time < 4000000; time += 170000)
		skips += compare(session.decoder, _i ? TCS_BOUND_LAST : TCS_BOUND_FROM,
				 (struct tcs_amount){ time, TCS_UNIT_NANOSECONDS });
	ck_assert_uint_ge(skips, 5);
	session_close(&session);
}
END_TEST

START_TEST(clock_that_goes_back_is_not_searched)
{
	struct session session = session_repeat(source_path("fixtures/threads"), 100000, 0);

	ck_assert_ok(tcs_capture_set_clock(session.capture, 1000000000));
	if (_i)
		ck_assert(
			!compare(session.decoder, TCS_BOUND_LAST, (struct tcs_amount){ 5000, 0 }));
	for (uint64_t time = 1000; !_i && time < 20000; time += 3000)
		ck_assert(!compare(session.decoder, TCS_BOUND_FROM,
				   (struct tcs_amount){ time, TCS_UNIT_NANOSECONDS }));
	session_close(&session);
}
END_TEST

/* CBZ to itself, which goes round for each taken atom. */
static const uint8_t loop[] = { 0, 0, 0, 0xb4 };

/* A sync, a timestamp before its cut point, and then that many bytes of three atoms each. */
static void add_period(byte_list *trace, unsigned ticks, size_t size)
{
	static const uint8_t sync[] = { [11] = 0x80, 0x01, 0x00, 0x02 };
	static const uint8_t start[] = { 0x85, 0x00, 0x08, 0, 0, 0, 0, 0, 0, 0x31 };

	put_bytes(trace, sync, sizeof(sync));
	put_bytes(trace, (uint8_t[]){ (uint8_t)(ticks | 0x80), (uint8_t)(ticks >> 7) }, 2);
	put_bytes(trace, start, sizeof(start));
	while (size--)
		put_bytes(trace, "\xff", 1);
}

static struct session open_periods(const byte_list *trace, size_t window_size)
{
	struct session session = session_open(NULL, NULL);

	ck_assert_ok(tcs_capture_set_framing(session.capture, TCS_FRAMING_NONE));
	ck_assert_ok(tcs_capture_set_clock(session.capture, 1000000000));
	ck_assert_ok(tcs_capture_add_code(session.capture, "loop", loop, sizeof(loop), 0x1000));
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "periods", trace->items, trace->count));
	session.capture->dump.trace_size = trace->count;
	session.capture->dump.window_size = window_size;
	return session;
}

START_TEST(clock_that_goes_back_near_the_end_is_noticed)
{
	byte_list trace = { 0 };
	struct session session;

	for (unsigned i = 0; i < 1000; i++)
		add_period(&trace, i < 975 ? 5000 + i : i, 40);
	session = open_periods(&trace, 128);
	ck_assert(!compare(session.decoder, TCS_BOUND_LAST,
			   (struct tcs_amount){ 5, TCS_UNIT_NANOSECONDS }));
	ck_assert_uint_lt(session.decoder->diagnostics.instructions, 1000);
	session_close(&session);
	free(trace.items);
}
END_TEST

/* More events lie between two timestamps than are held to wait for one. */
START_TEST(rare_timestamps_are_enough)
{
	byte_list trace = { 0 };
	struct session session;

	for (unsigned i = 1; i <= 8; i++)
		add_period(&trace, 1000 * i, 90000);
	session = open_periods(&trace, 0);
	ck_assert(compare(session.decoder, TCS_BOUND_FROM,
			  (struct tcs_amount){ 6500, TCS_UNIT_NANOSECONDS }));
	session_close(&session);
	free(trace.items);
}
END_TEST

/* Paths would hold all of a period, and its ranges are cut in two: the index must be of those. */
START_TEST(cursor_has_the_times_of_a_long_loop)
{
	const struct tcs_amount time = { 1500, TCS_UNIT_NANOSECONDS };
	struct session session, plain;
	struct tcs_cursor *cursor;
	byte_list trace = { 0 };

	for (unsigned i = 1; i <= 4; i++)
		add_period(&trace, 1000 * i, 200000);
	session = open_periods(&trace, 0);
	plain = open_periods(&trace, 0);
	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 1 + (unsigned)_i));
	ck_assert_ok(tcsi_cursor_new(session.decoder, 1000, &cursor));
	ck_assert_uint_eq(tcs_cursor_length(cursor), 4 * 3 * 200000);
	ck_assert_uint_eq(tcsi_cursor_intervals(cursor), 1 + 4 * 2);
	ck_assert_ok(tcs_cursor_seek(cursor, &time));
	ck_assert_ok(tcs_decoder_set_bound(plain.decoder, TCS_BOUND_FROM, &time));
	ck_assert_uint_eq(tcs_cursor_length(cursor) - tcs_cursor_tell(cursor),
			  read_all(plain.decoder, 100).instructions);
	tcs_cursor_free(cursor);
	session_close(&session);
	session_close(&plain);
	free(trace.items);
}
END_TEST

/* The trace lies across the 4 GiB mark of a file that is a hole before it. */
START_TEST(offsets_pass_four_gibibytes)
{
	const uint64_t start = (UINT64_C(1) << 32) - 20000;
	struct session session = session_repeat(source_path(snapshots[_i]), 60000, 0);
	struct buffer *buffer = session.capture->buffers.items[0];
	struct outcome near = read_all(session.decoder, 100), far;
	struct tcs_event first;
	uint8_t bytes[1024];
	struct blob *blob;
	size_t count;

	ck_assert_ok(tcsi_blob_temporary("far", &blob));
	ck_assert_ok(tcsi_capture_own_blob(session.capture, blob));
	ck_assert(lseek(blob->fd, (off_t)start, SEEK_SET) > 0);
	for (blob->size = start;
	     (count = (size_t)MIN(start + buffer->blob->size - blob->size, sizeof(bytes)));) {
		ck_assert_ok(tcsi_blob_read(buffer->blob, blob->size - start, bytes, count));
		ck_assert_ok(tcsi_blob_append(blob, bytes, count));
	}
	buffer->blob = blob;
	buffer->fragments.items[0].offset = start;
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, TCS_ENGINE_VERIFY));
	ck_assert_ok(tcs_decoder_set_threads(session.decoder, 2));
	far = read_all(session.decoder, 100);
	ck_assert(far.events == near.events && far.path_digest == near.path_digest);
	ck_assert(compare(session.decoder, TCS_BOUND_LAST, (struct tcs_amount){ 10, 0 }));
	tcs_decoder_reset(session.decoder);
	ck_assert_ok(tcs_decoder_read(session.decoder, &first, sizeof(first), 1, &count));
	ck_assert(count && first.offset > UINT32_MAX && first.offset < blob->size);
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, last_instructions_are_found_from_the_end, 0,
			    2 * (int)COUNT_OF(snapshots));
	tcase_add_loop_test(tests, end_of_several_cpus_is_in_order, 0, 2);
	tcase_add_loop_test(tests, times_are_searched_for, 0, 2);
	tcase_add_loop_test(tests, clock_that_goes_back_is_not_searched, 0, 2);
	tcase_add_test(tests, clock_that_goes_back_near_the_end_is_noticed);
	tcase_add_test(tests, rare_timestamps_are_enough);
	tcase_add_loop_test(tests, cursor_has_the_times_of_a_long_loop, 0, 2);
	tcase_add_loop_test(tests, offsets_pass_four_gibibytes, 0, (int)COUNT_OF(snapshots));
}
