// SPDX-License-Identifier: BSD-3-Clause
/* One trace, framed in every way that is detected, and read across many windows. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoding.h"
#include "framings.h"
#include "trace/stream.h"

#define ELF "fixtures/sort/sort"
#define COPIES 12

static const uint8_t fsync_pattern[] = { 0xff, 0xff, 0xff, 0x7f };

static byte_list frames(void)
{
	byte_list once = read_file(source_path("fixtures/sort/trace.bin")), all = { 0 };

	for (int i = 0; i < COPIES; i++)
		put_bytes(&all, once.items, once.count);
	free(once.items);
	ck_assert_uint_gt(all.count, 2 * WINDOW_SIZE);
	return all;
}

static byte_list unformatted(const byte_list *framed)
{
	struct frame_byte bytes[FRAME_DATA];
	byte_list result = { 0 };
	uint8_t id = 0;

	for (size_t at = 0; at < framed->count; at += FRAME_SIZE) {
		unsigned count = tcsi_frame_unpack(framed->items + at, &id, bytes);

		for (unsigned i = 0; i < count; i++)
			put_bytes(&result, &bytes[i].value, bytes[i].id == 0x10);
	}
	return result;
}

static struct outcome decode(const byte_list *trace, enum tcs_framing framing,
			     struct tcs_health *health)
{
	struct session session = session_open(NULL, ELF);
	struct outcome outcome;

	ck_assert_ok(tcs_capture_set_framing(session.capture, framing));
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "trace", trace->items, trace->count));
	outcome = read_all(session.decoder, 512);
	*health = *tcs_decoder_health(session.decoder);
	session_close(&session);
	return outcome;
}

static const enum tcs_framing framings[] = { TCS_FRAMING_NONE, TCS_FRAMING_TPIU,
					     TCS_FRAMING_DSTREAM };

START_TEST(framing_changes_no_range)
{
	byte_list framed = frames(), stream = unformatted(&framed),
		  other = frame_as(framings[_i], &stream);
	struct tcs_health health;
	struct outcome expected = decode(&framed, TCS_FRAMING_AUTO, &health);

	ck_assert_uint_eq(expected.instructions, COPIES * 102906);
	ck_assert_uint_eq(decode(&other, framings[_i], &health).path_digest, expected.path_digest);
	ck_assert_uint_eq(decode(&other, TCS_FRAMING_AUTO, &health).path_digest,
			  expected.path_digest);
	ck_assert(health.complete);
	free(framed.items);
	free(stream.items);
	free(other.items);
}
END_TEST

/* The last byte has bit 2 set, for the ID at byte 4, and bit 3, for the data at byte 6. */
START_TEST(an_id_change_can_leave_one_more_byte_to_the_old_id)
{
	static const uint8_t frame[FRAME_SIZE] = { 0x21, 1, 2,  3,  0x25, 4,  6,    7,
						   0x21, 8, 10, 11, 12,   13, 0x01, 0x0c };
	static const struct frame_byte expected[] = {
		{ 0x10, 1, 1 },   { 0x10, 2, 2 },   { 0x10, 3, 3 },   { 0x10, 4, 5 },
		{ 0x12, 7, 6 },   { 0x12, 7, 7 },   { 0x10, 8, 9 },   { 0x10, 10, 10 },
		{ 0x10, 11, 11 }, { 0x10, 12, 12 }, { 0x10, 13, 13 },
	};
	struct frame_byte bytes[FRAME_DATA];
	uint8_t id = 0x33;

	ck_assert_uint_eq(tcsi_frame_unpack(frame, &id, bytes), COUNT_OF(expected));
	ck_assert_mem_eq(bytes, expected, sizeof(expected));
	ck_assert_uint_eq(id, 0);
}
END_TEST

START_TEST(a_barrier_is_a_loss_except_at_the_start)
{
	byte_list trace = frames();
	size_t copy = trace.count / COPIES;
	struct tcs_health health;
	uint64_t wrapped;

	for (size_t i = 0; i < FRAME_SIZE; i += 4)
		memcpy(trace.items + i, fsync_pattern, 4);
	wrapped = decode(&trace, TCS_FRAMING_AUTO, &health).instructions;
	ck_assert_uint_lt(wrapped, COPIES * 102906);
	ck_assert_uint_ge(wrapped, (COPIES - 1) * 102906);
	ck_assert(health.complete);
	ck_assert_uint_eq(health.gaps[TCS_GAP_BEFORE_SYNC], 1);
	memcpy(trace.items + 5 * copy, trace.items, FRAME_SIZE);
	ck_assert_uint_eq(decode(&trace, TCS_FRAMING_AUTO, &health).instructions,
			  wrapped - (COPIES * 102906 - wrapped));
	ck_assert_uint_eq(health.gaps[TCS_GAP_LOST], 1);
	ck_assert(!health.complete);
	free(trace.items);
}
END_TEST

START_TEST(a_partial_last_frame_is_a_loss)
{
	byte_list trace = frames();
	struct tcs_health health;

	trace.count -= 3 * FRAME_SIZE + 5;
	ck_assert_uint_gt(decode(&trace, TCS_FRAMING_AUTO, &health).instructions,
			  (COPIES - 1) * 102906);
	ck_assert_uint_eq(health.gaps[TCS_GAP_LOST], 1);
	free(trace.items);
}
END_TEST

/* The fragment is added by hand, so that the hole before it is never read. */
START_TEST(offsets_beyond_four_gibibytes)
{
	const uint64_t base = (UINT64_C(5) << 30) - 4096;
	struct session session = session_open(NULL, ELF);
	byte_list trace = read_file(source_path("fixtures/sort/trace.bin"));
	struct buffer *buffer;
	struct blob *blob;
	struct tcs_event event;
	uint64_t last = base;
	size_t count;

	ck_assert_ok(tcsi_blob_temporary("sparse", &blob));
	ck_assert(lseek(blob->fd, (off_t)base, SEEK_SET) >= 0);
	blob->size = base;
	ck_assert_ok(tcsi_blob_append(blob, trace.items, trace.count));
	ck_assert_ok(tcsi_capture_add_buffer(session.capture, "sparse", blob, &buffer));
	buffer->raw = true;
	buffer->fragments.items[0].offset = base;
	buffer->fragments.items[0].size = trace.count;
	ck_assert_ok(tcs_decoder_set_engine(session.decoder, TCS_ENGINE_VERIFY));
	do {
		ck_assert_ok(tcs_decoder_read(session.decoder, &event, sizeof(event), 1, &count));
		if (event.offset < last)
			ck_abort_msg("an offset went backwards");
		last = event.offset;
	} while (count);
	ck_assert_uint_lt(last, blob->size);
	ck_assert_uint_gt(last, blob->size - 64);
	session_close(&session);
	free(trace.items);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, framing_changes_no_range, 0, COUNT_OF(framings));
	tcase_add_test(tests, an_id_change_can_leave_one_more_byte_to_the_old_id);
	tcase_add_test(tests, a_barrier_is_a_loss_except_at_the_start);
	tcase_add_test(tests, a_partial_last_frame_is_a_loss);
	tcase_add_test(tests, offsets_beyond_four_gibibytes);
}
