// SPDX-License-Identifier: BSD-3-Clause
/* Source lines, against addr2line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "util/array.h"

#define TWO_UNITS "gcc -O2 src/program.c src/firmware.c -o a "
#define AT_ZERO                                                                                    \
	"gcc -g -nostdlib -static -ffunction-sections -Wl,--gc-sections,-e,reset,--build-id=none " \
	"-Wl,-Ttext=0 "

/* Compares each instruction of `path` with what addr2line says of `reference`. */
static unsigned compare_lines(const char *tools, const char *path, const char *reference)
{
	FILE *listing =
		output_of("%sobjdump -d -j .text %s | sed -n 's/^  *\\([0-9a-f]*\\):.*/\\1/p' "
			  "| %saddr2line -a -p -e %s | sed 's/ (discr.*//'",
			  tools, reference, tools, reference);
	struct tcs_image *image = open_image(path);
	struct image_line row = { 0 };
	unsigned count = 0;
	char expected[1024];
	char text[1024];

	while (next_line(listing, expected, sizeof(expected))) {
		char *rest;
		uint64_t address = strtoull(expected, &rest, 16);
		struct image_line line = tcsi_image_line(image, address);

		ck_assert_uint_gt(line.end, address);
		if (address < row.end)
			ck_assert(line.file == row.file && line.line == row.line);
		else
			row = line;
		if (strstr(rest, ":?") || strstr(rest, ":0")) {
			ck_assert_msg(!line.file, "%s, but got %s:%u", expected, line.file,
				      line.line);
			continue;
		}
		ck_assert_msg(line.file, "%s, but got none", expected);
		snprintf(text, sizeof(text), ": %s:%u", line.file, line.line);
		ck_assert_msg(!strcmp(text, rest), "%s, but got%s", expected, text);
		count++;
	}
	fclose(listing);
	tcsi_image_free(image);
	return count;
}

static const struct {
	const char *tools;
	const char *build;
} builds[] = {
	{ A64, TWO_UNITS "-gdwarf-5" },
	{ A64, TWO_UNITS "-gdwarf-4" },
	{ A64, TWO_UNITS "-gdwarf-3" },
	{ A64, TWO_UNITS "-g -gz=zlib" },
	{ A64, TWO_UNITS "-g -Wl,--compress-debug-sections=zlib-gnu" },
	{ A64, TWO_UNITS "-g && " A64 "objcopy -R .debug_aranges a" },
	{ A64, TWO_UNITS "-g -ffunction-sections -Wl,--gc-sections" },
	{ A32, TWO_UNITS "-gdwarf-5" },
	{ A32, TWO_UNITS "-gdwarf-4 -marm" },
	{ A32, "gcc -g -nostdlib -static -Wl,-e,reset -mbig-endian -mbe8 src/firmware.c -o a" },
	{ A32,
	  "gcc -g -nostdlib -static -Wl,-e,reset,-Ttext=0,--build-id=none src/firmware.c -o a" },
};

START_TEST(lines_agree_with_addr2line)
{
	run("%s%s", builds[_i].tools, builds[_i].build);
	ck_assert_uint_gt(compare_lines(builds[_i].tools, "a", "a"), 50);
}
END_TEST

/* addr2line is misled by discarded code too, so it gets a build that never had any. */
START_TEST(discarded_code_does_not_hide_code_at_zero)
{
	const char *tools = _i & 1 ? A32 : A64;
	int version = _i & 2 ? 4 : 5;

	run("cp src/firmware.c f.c && %s" AT_ZERO "-gdwarf-%d f.c -o a", tools, version);
	run("sed '/^void unused(void)$/,/^}/s/.*//' src/firmware.c >f.c");
	run("%s" AT_ZERO "-gdwarf-%d f.c -o reference", tools, version);
	ck_assert_uint_eq(address_of("a", "reset"), 0);
	ck_assert_uint_gt(compare_lines(tools, "a", "reference"), 15);
}
END_TEST

START_TEST(discarded_code_lends_no_lines)
{
	struct tcs_image *image;

	/* At address 0 is code without DWARF, just as long as the discarded function. */
	run("echo 'void reset(void) {}' >bare.c && " A64 "gcc -c bare.c");
	run("echo 'void lost(void) {} void kept(void) {}' >f.c");
	run(A64 AT_ZERO "-Wl,-u,kept bare.o f.c -o a");
	image = open_image("a");
	ck_assert_uint_eq(address_of("a", "reset"), 0);
	ck_assert_ptr_null(tcsi_image_line(image, 0).file);
	ck_assert_uint_eq(tcsi_image_line(image, 0).end, address_of("a", "kept"));
	ck_assert_uint_eq(tcsi_image_line(image, address_of("a", "kept")).line, 1);
	tcsi_image_free(image);
}
END_TEST

START_TEST(a_relative_directory_is_joined_once)
{
	struct tcs_image *image;

	run("cp src/firmware.c f.c && " A64 "gcc -gdwarf-%d -fdebug-prefix-map=\"$(pwd)\"=./build "
	    "src/program.c f.c -o a",
	    4 + _i);
	image = open_image("a");
	ck_assert_pstr_eq(tcsi_image_line(image, address_of("a", "tick")).file, "./build/f.c");
	ck_assert_pstr_eq(tcsi_image_line(image, address_of("a", "main")).file,
			  "./build/src/program.c");
	tcsi_image_free(image);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_loop_test(tests, lines_agree_with_addr2line, 0, COUNT_OF(builds));
	tcase_add_loop_test(tests, discarded_code_does_not_hide_code_at_zero, 0, 4);
	tcase_add_test(tests, discarded_code_lends_no_lines);
	tcase_add_loop_test(tests, a_relative_directory_is_joined_once, 0, 2);
}
