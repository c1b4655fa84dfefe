// SPDX-License-Identifier: BSD-3-Clause
/* Whether filtered trace shows code, for the packets and sinks that the virtual board lacks. */
#include <stdlib.h>

#include "../sim/formatter.h"
#include "record/system/code_watch.h"
#include "suite.h"

/* A-sync, Trace Info with two sections, two timestamps, Ignore, and at last Trace On. */
static const uint8_t packets[] = { [11] = 0x80, 0x01, 0x09, 0x11, 0x84, 0x04, 0x02, 0x9d,
				   0x04,        0x03, 0xf7, 0x04, 0x85, 0x04, 0x70, 0x04 };

START_TEST(only_the_last_packet_is_code)
{
	struct tagged_byte mixed[2 * sizeof(packets)];
	size_t size = sizeof(packets) - !_i, count = 0;
	struct code_watch raw = { 0 }, framed = { 0 };
	struct frames frames;

	tcsi_watch_trace(&raw, packets, size, false);
	ck_assert_int_eq(raw.saw_code, _i);
	/* Two units take turns, three bytes at a time. */
	for (size_t at = 0; at < size; at += 3)
		for (uint8_t id = 0x10; id <= 0x12; id += 2)
			for (size_t i = at; i < at + 3 && i < size; i++)
				mixed[count++] = (struct tagged_byte){ id, packets[i] };
	frames = format_frames(mixed, count);
	tcsi_watch_trace(&framed, frames.bytes.items, frames.bytes.count, true);
	ck_assert_int_eq(framed.saw_code, _i);
	free(frames.bytes.items);
	free(frames.id_changes.items);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, only_the_last_packet_is_code, 0, 2);
}
