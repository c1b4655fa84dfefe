// SPDX-License-Identifier: BSD-3-Clause
/* The vector code and the index agree with tcsi_frame_unpack(), which takes a byte at a time. */
#include <stdlib.h>

#include "suite.h"
#include "trace/stream.h"

#define FRAME_COUNT 20001

static uint8_t trace[FRAME_COUNT * FRAME_SIZE];

/* One even byte in about every `rarity` is an ID, which is below `id_count`. */
static void make_frames(unsigned rarity, unsigned id_count)
{
	uint64_t random = rarity;

	for (size_t i = 0; i < sizeof(trace); i++) {
		trace[i] = (uint8_t)random_below(&random, 256);
		if (i % 2 == 0 && i && random_below(&random, rarity))
			trace[i] &= 0xfe;
		else if (i % 2 == 0)
			trace[i] = (uint8_t)(trace[i] % id_count << 1 | 1);
	}
}

static void compare_stream(const struct frame_index *index, unsigned wanted)
{
	struct stream *stream = tcsi_stream_new(index, wanted);
	enum boundary boundary;
	uint8_t id = 0;

	ck_assert(stream && tcsi_stream_next_stretch(stream, &boundary));
	for (size_t at = 0; at < sizeof(trace); at += FRAME_SIZE) {
		struct frame_byte bytes[FRAME_DATA];
		unsigned count = tcsi_frame_unpack(trace + at, &id, bytes);

		for (unsigned i = 0; i < count; i++) {
			if (bytes[i].id != wanted)
				continue;
			if (!stream_need(stream, 1) || *stream->next != bytes[i].value ||
			    stream_offset(stream, stream->next) != at + bytes[i].position)
				ck_abort_msg("ID %u differs at %zu", wanted,
					     at + bytes[i].position);
			stream->next++;
		}
	}
	ck_assert_uint_eq(stream_need(stream, 1), 0);
	ck_assert_uint_gt(stream->loaded, 0);
	ck_assert_uint_eq(stream->loaded, index->bytes[wanted]);
	ck_assert_ok(tcsi_stream_close(stream));
}

static void compare_streams(unsigned id_count, size_t window_size)
{
	struct fragment whole = { .size = sizeof(trace) };
	struct blob blob = { .fd = -1, .bytes = trace, .size = sizeof(trace) };
	struct buffer buffer = { .blob = &blob, .fragments = { &whole, 1, 1 } };
	struct trace_layout layout = LAYOUT_WHOLE;
	struct frame_index index = { 0 };

	layout.framing = TCS_FRAMING_FRAMES;
	layout.window_size = window_size;
	ck_assert_ok(tcsi_index_build(&index, &buffer, &layout));
	ck_assert_int_eq(index.shared != NULL, id_count > 3);
	for (unsigned id = 1; id < id_count; id++)
		compare_stream(&index, id);
	tcsi_index_free(&index);
}

START_TEST(every_byte_and_offset_is_the_same)
{
	static const unsigned id_counts[] = { 2, 3, TRACE_ID_LAST + 1 };

	make_frames(1U << _i % 8, id_counts[_i / 8]);
	/* Some windows end within a vector. */
	compare_streams(id_counts[_i / 8], _i % 2 ? 0 : 4096 + FRAME_SIZE * (size_t)_i / 2);
}
END_TEST

/* As after a wrap, the first bytes have no ID. Then one is repeated, and padding is rare. */
START_TEST(a_single_source_has_the_same_bytes)
{
	uint64_t random = (uint64_t)_i;

	make_frames(2U << _i % 8, 1);
	for (size_t i = 0; i < sizeof(trace); i += 2)
		if (trace[i] & 1)
			trace[i] = i < 40 ? 2 : random_below(&random, 30000U >> _i % 8) ? 3 : 1;
	compare_streams(2, _i < 8 ? 0 : 4096 + FRAME_SIZE * (size_t)_i);
}
END_TEST

/* Zeros, barriers, reserved IDs, and an ID that comes late. */
static void spoil_frames(uint64_t random)
{
	for (unsigned i = 0; i < 40; i++) {
		uint8_t *frame = trace + FRAME_SIZE * random_below(&random, FRAME_COUNT - 8);

		if (i % 4 == 0)
			memset(frame, 0, FRAME_SIZE * (1 + random_below(&random, 8)));
		for (unsigned at = 0; i % 4 == 1 && at < FRAME_SIZE; at++)
			frame[at] = at % 4 == 3 ? 0x7f : 0xff;
		if (i % 4 >= 2)
			frame[4] = (uint8_t)((i % 4 == 2 ? 0x70 + i % 16 : 0x40 + i % 16) << 1 | 1);
	}
}

static void compare_indexes(const struct frame_index *a, const struct frame_index *b)
{
	ck_assert_uint_eq(a->windows.count, b->windows.count);
	for (size_t i = 0; i < a->windows.count; i++) {
		const struct window *x = &a->windows.items[i], *y = &b->windows.items[i];

		if (x->fragment != y->fragment || x->offset != y->offset || x->size != y->size ||
		    x->ids[0] != y->ids[0] || x->ids[1] != y->ids[1] ||
		    x->first_id != y->first_id || x->boundary != y->boundary)
			ck_abort_msg("window %zu differs", i);
	}
	ck_assert_mem_eq(a->bytes, b->bytes, sizeof(a->bytes));
	ck_assert_mem_eq(a->named, b->named, sizeof(a->named));
	ck_assert(a->scanned == b->scanned && a->end == b->end && a->lost == b->lost &&
		  a->before_frames == b->before_frames && a->damaged == b->damaged &&
		  a->last_id == b->last_id && a->cut_id == b->cut_id);
}

START_TEST(threads_give_the_same_index)
{
	size_t cut = FRAME_SIZE * (1000 + 97 * (size_t)_i);
	struct fragment parts[] = {
		{ .size = cut }, { .offset = cut, .size = sizeof(trace) - cut, .continues = _i % 2 }
	};
	struct blob blob = { .fd = -1, .bytes = trace, .size = sizeof(trace) };
	struct buffer buffer = { .blob = &blob, .fragments = { parts, 2, 2 } };
	struct frame_index one = { .threads = 1 }, several = { .threads = 3 };
	struct trace_layout layout = LAYOUT_WHOLE;

	make_frames(1U << _i % 13, 4);
	spoil_frames((uint64_t)_i);
	layout.framing = TCS_FRAMING_FRAMES;
	layout.window_size = 64 + (size_t)_i % 5 * 8;
	layout.checks_ids = _i % 3 == 0;
	layout.fill = _i % 7 ? UINT64_MAX : sizeof(trace) / 2;
	layout.last_sync = _i % 11 ? 0 : sizeof(trace) / 3;
	ck_assert_ok(tcsi_index_build(&one, &buffer, &layout));
	ck_assert_ok(tcsi_index_build(&several, &buffer, &layout));
	ck_assert_uint_gt(one.windows.count, 500);
	compare_indexes(&one, &several);
	tcsi_index_free(&one);
	tcsi_index_free(&several);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_byte_and_offset_is_the_same, 0, 24);
	tcase_add_loop_test(tests, a_single_source_has_the_same_bytes, 0, 16);
	tcase_add_loop_test(tests, threads_give_the_same_index, 0, 78);
}
