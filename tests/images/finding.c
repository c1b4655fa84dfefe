// SPDX-License-Identifier: BSD-3-Clause
#include "finding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/bytes.h"

struct finder *finder;
struct code_hints hints;
struct placement found;
const char *sought;

static struct notes notes;

static void start(void)
{
	char folder[] = "test-XXXXXX";

	ck_assert(mkdtemp(folder) && !chdir(folder));
	unsetenv("DEBUGINFOD_URLS");
	setenv("PERF_BUILDID_DIR", "cache", 1);
	hints = (struct code_hints){ .machine = IMAGE_MACHINE_AARCH64, .kernel_release = "6.0-t" };
	ck_assert_ok(tcsi_finder_new(&finder));
}

static void stop(void)
{
	tcsi_finder_free(finder);
	tcsi_notes_clear(&notes);
	ck_assert(!chdir(".."));
}

void use_finder(TCase *tests, void (*build)(void))
{
	use_workshop(tests);
	tcase_add_unchecked_fixture(tests, build, NULL);
	tcase_add_checked_fixture(tests, start, stop);
}

struct tcs_image *give(const char *path)
{
	struct tcs_image *image;

	ck_assert_ok(tcsi_finder_add_file(finder, path, &image));
	return image;
}

struct build_id id_of(const char *path)
{
	FILE *output = output_of(A64 "readelf -n %s | sed -n 's/.*Build ID: //p'", path);
	struct build_id id = { .size = BUILD_ID_LONGEST };
	char line[64];

	ck_assert(next_line(output, line, sizeof(line)));
	fclose(output);
	for (size_t i = 0; i < MIN(strlen(line) / 2, BUILD_ID_LONGEST); i++)
		id.bytes[i] =
			(uint8_t)strtoul((char[]){ line[2 * i], line[2 * i + 1], 0 }, NULL, 16);
	return id;
}

struct tcs_error *find_error(struct wanted_code wanted)
{
	struct placements placements = { 0 };
	struct tcs_error *error;

	tcsi_notes_clear(&notes);
	error = tcsi_finder_place(finder, &wanted, &hints, &placements, &sought, &notes);
	ck_assert_uint_le(placements.list.count, 1);
	found = placements.list.count ? placements.list.items[0] : (struct placement){ 0 };
	ck_assert(!found.image || (found.start >= wanted.start && found.end <= wanted.end));
	ck_assert(error || !found.image != !sought);
	free(placements.list.items);
	return error;
}

bool find(struct wanted_code wanted)
{
	ck_assert_ok(find_error(wanted));
	return found.image;
}

bool noted(const char *text)
{
	for (size_t i = 0; i < notes.list.count; i++)
		if (strstr(notes.list.items[i]->text, text))
			return true;
	return false;
}

const char *name_at(uint64_t address)
{
	const struct tcs_function *function =
		tcsi_image_function(found.image, address - found.bias, true);

	return function ? function->name : "(no code)";
}

uint32_t word_at(uint64_t address)
{
	size_t count;
	const struct image_segment *segment = tcsi_image_segments(found.image, &count);

	for (; count--; segment++)
		if (address - found.bias - segment->address < segment->size)
			return load32(segment->bytes + (address - found.bias - segment->address));
	ck_abort_msg("no code at 0x%" PRIx64, address);
	return 0;
}

void check_line(uint64_t address, const char *arguments, uint64_t file_address)
{
	struct image_line line = tcsi_image_line(found.image, address - found.bias);
	FILE *output = output_of(A64 "addr2line %s 0x%" PRIx64, arguments, file_address);
	char expected[4096];
	char actual[4096];

	ck_assert(next_line(output, expected, sizeof(expected)));
	fclose(output);
	ck_assert_ptr_nonnull(line.file);
	snprintf(actual, sizeof(actual), "%s:%u", line.file, line.line);
	ck_assert_str_eq(actual, expected);
}
