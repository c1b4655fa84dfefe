// SPDX-License-Identifier: BSD-3-Clause
/* The work of settling a kernel's patches must follow the code that ran, not how often it did. */
#include "../images/workshop.h"
#include "decoding.h"
#include "pass/decoder.h"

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

START_TEST(a_stretch_is_explored_once)
{
	const char *build = A64 "gcc -nostdlib -static -e _text -Wl,-Ttext=0x40080000 "
				"-Wl,--section-start=.head.text=0x40070000 src/patched.S";
	uint64_t few, many, work;

	run("%s -o vmlinux && %s -DLIVE -o live", build, build);
	run("\"$TRACESIM\" --bare-metal -o run live");
	work = explorations(2, &few);
	ck_assert_uint_gt(work, 0);
	ck_assert_uint_eq(explorations(200, &many), work);
	ck_assert_uint_eq(many, 100 * few);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_test(tests, a_stretch_is_explored_once);
}
