// SPDX-License-Identifier: BSD-3-Clause
/* An input is a byte of options and a raw dump, binary or text. All else is inferred. */
#include "fuzz.h"
#include "util/array.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const programs[] = { "sort/sort", "threads/threads", "kernel/vmlinux",
						"firmware/firmware.elf" };
	struct tcs_capture *capture;
	unsigned framing;

	if (!size)
		return -1;
	framing = data[0] >> 2 & 7;
	must(tcs_capture_new(&capture));
	must(tcs_capture_add_elf(capture, fixture_path(programs[data[0] % COUNT_OF(programs)]),
				 TCS_PLACE_AUTO, 0));
	if (framing <= TCS_FRAMING_NONE)
		must(tcs_capture_set_framing(capture, (enum tcs_framing)framing));
	if (passed(tcs_capture_add_bytes(capture, "dump", data + 1, size - 1)))
		write_reports(capture, size);
	tcs_capture_free(capture);
	return 0;
}
