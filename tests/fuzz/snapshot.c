// SPDX-License-Identifier: BSD-3-Clause
/* An input is the texts of a snapshot's .ini files, with a form feed after each. */
#include <ctype.h>
#include <string.h>

#include "fuzz.h"
#include "util/array.h"

static const char *const names[] = { "snapshot.ini", "trace.ini", "cpu_0.ini",
				     "etm_0.ini",    "cpu_1.ini", "etm_1.ini" };

/* Whether a file name in it could lead out of the scratch folder. */
static bool may_escape(const uint8_t *data, size_t size)
{
	for (size_t i = 1; i < size; i++)
		if ((data[i] == '/' || data[i] == '\\') && !isalnum(data[i - 1]) &&
		    (data[i - 1] != '.' || (i > 1 && data[i - 2] == '.')))
			return true;
	return false;
}

/* The start of a file is enough to show whether the registers were understood. */
static void copy_start(const char *fixture, const char *name, size_t size)
{
	FILE *file = fopen(fixture_path(fixture), "re");
	uint8_t bytes[4096];

	REQUIRE(file && size <= sizeof(bytes) && fread(bytes, 1, size, file) == size);
	fclose(file);
	write_scratch(name, bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool ready;
	struct tcs_capture *capture;
	size_t used = 0;

	if (may_escape(data, size))
		return -1;
	if (!ready) {
		copy_start("sort/trace.bin", "trace.bin", 128);
		copy_start("sort/sort", "sort", 4096);
		ready = true;
	}
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const uint8_t *end = memchr(data + used, '\f', size - used);
		size_t length = end ? (size_t)(end - data) - used : size - used;

		write_scratch(names[i], data + used, length);
		used += length + (end != NULL);
	}
	must(tcs_capture_new(&capture));
	if (passed(tcs_capture_add_path(capture, scratch_path(""))))
		write_reports(capture, size);
	tcs_capture_free(capture);
	return 0;
}
