// SPDX-License-Identifier: BSD-3-Clause
/* One trace, framed in every way that is detected, and read across many windows. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decoding.h"
#include "frame/stream.h"

#define ELF "fixtures/sort/sort"
#define COPIES 12

static const uint8_t fsync_pattern[] = { 0xff, 0xff, 0xff, 0x7f };

static struct bytes frames(void)
{
	struct bytes once = read_file(source_path("fixtures/sort/trace.bin")), all = { 0 };

	for (int i = 0; i < COPIES; i++)
		append(&all, once.list.items, once.list.count);
	free(once.list.items);
	ck_assert_uint_gt(all.list.count, 2 * WINDOW_SIZE);
	return all;
}

static struct bytes unformatted(const struct bytes *framed)
{
	struct frame_byte bytes[FRAME_DATA];
	struct bytes result = { 0 };
	uint8_t id = 0;

	for (size_t at = 0; at < framed->list.count; at += FRAME_SIZE) {
		unsigned count = tcsi_frame_unpack(framed->list.items + at, &id, bytes);

		for (unsigned i = 0; i < count; i++)
			append(&result, &bytes[i].value, bytes[i].id == 0x10);
	}
	return result;
}

static struct bytes through_tpiu(const struct bytes *framed)
{
	struct bytes result = { 0 };

	append(&result, "\x12\x34\x56", 3);
	for (size_t at = 0; at < framed->list.count; at += 2) {
		if (at % (7 * FRAME_SIZE) == 0)
			append(&result, fsync_pattern, 4);
		if (at % 22 == 6)
			append(&result, fsync_pattern + 2, 2);
		append(&result, framed->list.items + at, 2);
	}
	return result;
}

static struct bytes through_dstream(const struct bytes *framed)
{
	struct bytes port = through_tpiu(framed), result = { 0 };

	for (size_t at = 0; at < port.list.count; at += 504) {
		append(&result, port.list.items + at, MIN(504, port.list.count - at));
		append(&result, "\x21\x43\x65\x07\x09\xcb\xed\x0f",
		       at + 504 <= port.list.count ? 8 : 0);
	}
	free(port.list.items);
	return result;
}

static struct outcome decode(const struct bytes *trace, enum tcs_framing framing,
			     struct tcs_health *health)
{
	struct session session = session_open(NULL, ELF);
	struct outcome outcome;

	ck_assert_ok(tcs_capture_set_framing(session.capture, framing));
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "trace", trace->list.items,
					   trace->list.count));
	outcome = read_all(session.decoder, 512);
	*health = *tcs_decoder_health(session.decoder);
	session_close(&session);
	return outcome;
}

static const struct {
	struct bytes (*make)(const struct bytes *framed);
	enum tcs_framing framing;
} framings[] = {
	{ unformatted, TCS_FRAMING_NONE },
	{ through_tpiu, TCS_FRAMING_TPIU },
	{ through_dstream, TCS_FRAMING_DSTREAM },
};

START_TEST(framing_changes_no_range)
{
	struct bytes framed = frames(), other = framings[_i].make(&framed);
	struct tcs_health health;
	struct outcome expected = decode(&framed, TCS_FRAMING_AUTO, &health);

	ck_assert_uint_eq(expected.instructions, COPIES * 102906);
	ck_assert_uint_eq(decode(&other, framings[_i].framing, &health).path_digest,
			  expected.path_digest);
	ck_assert_uint_eq(decode(&other, TCS_FRAMING_AUTO, &health).path_digest,
			  expected.path_digest);
	ck_assert(health.complete);
	free(framed.list.items);
	free(other.list.items);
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
	struct bytes trace = frames();
	size_t copy = trace.list.count / COPIES;
	struct tcs_health health;
	uint64_t wrapped;

	for (size_t i = 0; i < FRAME_SIZE; i += 4)
		memcpy(trace.list.items + i, fsync_pattern, 4);
	wrapped = decode(&trace, TCS_FRAMING_AUTO, &health).instructions;
	ck_assert_uint_lt(wrapped, COPIES * 102906);
	ck_assert_uint_ge(wrapped, (COPIES - 1) * 102906);
	ck_assert(health.complete);
	ck_assert_uint_eq(health.gaps[TCS_GAP_BEFORE_SYNC], 1);
	memcpy(trace.list.items + 5 * copy, trace.list.items, FRAME_SIZE);
	ck_assert_uint_eq(decode(&trace, TCS_FRAMING_AUTO, &health).instructions,
			  wrapped - (COPIES * 102906 - wrapped));
	ck_assert_uint_eq(health.gaps[TCS_GAP_LOST], 1);
	ck_assert(!health.complete);
	free(trace.list.items);
}
END_TEST

START_TEST(a_partial_last_frame_is_a_loss)
{
	struct bytes trace = frames();
	struct tcs_health health;

	trace.list.count -= 3 * FRAME_SIZE + 5;
	ck_assert_uint_gt(decode(&trace, TCS_FRAMING_AUTO, &health).instructions,
			  (COPIES - 1) * 102906);
	ck_assert_uint_eq(health.gaps[TCS_GAP_LOST], 1);
	free(trace.list.items);
}
END_TEST

/* The fragment is added by hand, so that the hole before it is never read. */
START_TEST(offsets_beyond_four_gibibytes)
{
	const uint64_t base = (UINT64_C(5) << 30) - 4096;
	struct session session = session_open(NULL, ELF);
	struct bytes trace = read_file(source_path("fixtures/sort/trace.bin"));
	struct buffer *buffer;
	struct blob *blob;
	struct tcs_event event;
	uint64_t last = base;
	size_t count;

	ck_assert_ok(tcsi_blob_temporary("sparse", &blob));
	ck_assert(lseek(blob->fd, (off_t)base, SEEK_SET) >= 0);
	blob->size = base;
	ck_assert_ok(tcsi_blob_append(blob, trace.list.items, trace.list.count));
	ck_assert_ok(tcsi_capture_add_buffer(session.capture, "sparse", blob, &buffer));
	buffer->raw = true;
	buffer->fragments.items[0].offset = base;
	buffer->fragments.items[0].size = trace.list.count;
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
	free(trace.list.items);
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
