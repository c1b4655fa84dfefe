// SPDX-License-Identifier: BSD-3-Clause
/* How much of a trace is walked to settle a kernel's patches. */
#include <stdlib.h>

#include "../images/workshop.h"
#include "../sim/packet.h"
#include "decoding.h"
#include "image/kernel/patched.h"
#include "pass/decoder.h"

static const char build[] = A64 "gcc -nostdlib -static -e _text -Wl,-Ttext=0x40080000 "
				"-Wl,--section-start=.head.text=0x40070000 src/patched.S";

/* Of a dump that has the kernel's run so many times. */
static uint64_t explorations(unsigned times, uint64_t *instructions)
{
	struct session session;
	uint64_t count;

	run("for i in $(seq %u); do cat run/trace.bin; done >trace.bin", times);
	session = session_open("trace.bin", NULL);
	ck_assert_ok(tcs_capture_add_elf(session.capture, "vmlinux", TCS_PLACE_AUTO, 0));
	*instructions = read_all(session.decoder, 256).instructions;
	ck_assert_uint_eq(tcs_decoder_health(session.decoder)->suspect, 0);
	count = session.decoder->trace.code.explorations;
	session_close(&session);
	return count;
}

/* The work must follow the code that ran, not how often it did. */
START_TEST(a_stretch_is_explored_once)
{
	uint64_t few, many, work;

	run("%s -o vmlinux && %s -DLIVE -o live", build, build);
	run("\"$TRACESIM\" --bare-metal -o run live");
	work = explorations(2, &few);
	ck_assert_uint_gt(work, 0);
	ck_assert_uint_eq(explorations(200, &many), work);
	ck_assert_uint_eq(many, 100 * few);
}
END_TEST

/* Whether the kernel's sites are in doubt after an atom, and perhaps a Q element. */
static bool doubts_sites(bool by_q, uint8_t level_after)
{
	struct trace_context context = { .level = 1, .aarch64 = true, .non_secure = true };
	struct trace_address entry = { 0x40080000, false };
	struct session session = session_open(NULL, NULL);
	struct packet_writer writer = { 0 };
	bool doubts;

	packet_async(&writer);
	packet_trace_info(&writer, 0);
	packet_address_context(&writer, entry, ADDRESS_64, &context);
	packet_atom(&writer, true);
	packet_flush_atoms(&writer);
	if (by_q) {
		APPEND(&writer.bytes, 0xac);
		APPEND(&writer.bytes, 20);
	}
	context.level = level_after;
	packet_address_context(&writer, entry, ADDRESS_64, &context);
	ck_assert_ok(tcs_capture_add_bytes(session.capture, "trace", writer.bytes.items,
					   writer.bytes.count));
	ck_assert_ok(tcs_capture_set_framing(session.capture, TCS_FRAMING_NONE));
	ck_assert_ok(tcs_capture_set_core(session.capture, "ete"));
	ck_assert_ok(tcs_capture_set_register(session.capture, "TRCIDR0", 0x28018ea1));
	ck_assert_ok(tcs_capture_add_elf(session.capture, "vmlinux", TCS_PLACE_AUTO, 0));
	ck_assert_uint_gt(read_all(session.decoder, 256).instructions, 0);
	ck_assert_uint_eq(session.decoder->trace.code.patchings.count, 1);
	doubts = session.decoder->trace.code.patchings.items[0]->doubts_open_sites;
	session_close(&session);
	free(writer.bytes.items);
	return doubts;
}

START_TEST(a_q_element_is_not_walked_wherever_it_leads)
{
	run("%s -o vmlinux", build);
	ck_assert(!doubts_sites(false, 0));
	ck_assert(doubts_sites(true, 1));
	ck_assert(doubts_sites(true, 0));
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_test(tests, a_stretch_is_explored_once);
	tcase_add_test(tests, a_q_element_is_not_walked_wherever_it_leads);
}
