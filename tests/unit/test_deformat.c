// SPDX-License-Identifier: BSD-3-Clause
/* The vector code and the index agree with tcsi_frame_unpack(), which takes a byte at a time. */
#include <stdlib.h>

#include "suite.h"
#include "trace/stream.h"

#define FRAME_COUNT 20000
#define ID_COUNT 4

static uint8_t trace[FRAME_COUNT * FRAME_SIZE];

/* One even byte in about every `rarity` is an ID. */
static void make_frames(unsigned rarity)
{
	uint64_t random = rarity;

	for (size_t i = 0; i < sizeof(trace); i++) {
		trace[i] = (uint8_t)random_below(&random, 256);
		if (i % 2 == 0 && i && random_below(&random, rarity))
			trace[i] &= 0xfe;
		else if (i % 2 == 0)
			trace[i] = (uint8_t)(trace[i] % ID_COUNT << 1 | 1);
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
	ck_assert_uint_gt(stream->loaded, FRAME_COUNT);
	ck_assert_uint_eq(stream->loaded, index->bytes[wanted]);
	tcsi_stream_free(stream);
}

START_TEST(every_byte_and_offset_is_the_same)
{
	struct fragment whole = { .size = sizeof(trace) };
	struct blob blob = { .fd = -1, .bytes = trace, .size = sizeof(trace) };
	struct buffer buffer = { .blob = &blob, .fragments = { &whole, 1, 1 } };
	struct trace_layout layout = LAYOUT_WHOLE;
	struct frame_index index = { 0 };

	make_frames(1U << _i);
	layout.framing = TCS_FRAMING_FRAMES;
	ck_assert_ok(tcsi_index_build(&index, &buffer, &layout));
	for (unsigned id = 1; id < ID_COUNT; id++)
		compare_stream(&index, id);
	tcsi_index_free(&index);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_byte_and_offset_is_the_same, 0, 8);
}
