// SPDX-License-Identifier: BSD-3-Clause
/* An input is a perf.data file, whose programs are sought among the fixtures. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tcs_capture *capture;

	must(tcs_capture_new(&capture));
	must(tcs_capture_add_sysroot(capture, scratch_path("")));
	must(tcs_capture_add_elf(capture, fixture_path("sort/sort"), TCS_PLACE_AUTO, 0));
	must(tcs_capture_add_elf(capture, fixture_path("threads/threads"), TCS_PLACE_AUTO, 0));
	if (passed(tcs_capture_add_bytes(capture, "perf.data", data, size)))
		write_reports(capture, size);
	tcs_capture_free(capture);
	return 0;
}
