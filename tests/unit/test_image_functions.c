// SPDX-License-Identifier: BSD-3-Clause
/* Function bounds and names, against binutils. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "util/array.h"

static const struct tcs_function *expect(struct tcs_image *image, uint64_t start, uint64_t size,
					 enum tcs_function_origin origin, const char *name)
{
	const struct tcs_function *function = tcsi_image_function(image, start, false);
	char address[24];

	snprintf(address, sizeof(address), "0x%" PRIx64, start);
	if (!name)
		name = address;
	ck_assert_msg(function, "no function at %s", address);
	ck_assert_msg(
		function->start == start && (!size || function->end == start + size) &&
			function->origin == origin && (!*name || !strcmp(function->name, name)),
		"expected %s at %s+%" PRIu64 ", origin %d; got %s, %" PRIx64 "-%" PRIx64 ", %d",
		name, address, size, origin, function->name, function->start, function->end,
		function->origin);
	return function;
}

/* Checks lines of "START SIZE NAME", closes the listing and counts them. */
static unsigned expect_symbols(const char *path, FILE *listing)
{
	struct tcs_image *image = open_image(path);
	unsigned count = 0;
	char line[1024];

	for (; next_line(listing, line, sizeof(line)); count++) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16) & ~UINT64_C(1);
		uint64_t size = strtoull(rest, &rest, 16);

		expect(image, start, size, TCS_FUNCTION_SYMBOL, rest + 1);
	}
	fclose(listing);
	check_tiling(image);
	tcsi_image_free(image);
	return count;
}

/* The sized functions that have no alias. */
static FILE *nm(const char *arguments)
{
	return output_of(A64 "nm -Sn --defined-only %s | awk '$3 ~ /^[TtWi]$/ { n[$1]++; "
			     "l[$1] = $1 \" \" $2 \" \" $4 } END { for (a in n) if (n[a] == 1) "
			     "print l[a] }' | " A64 "c++filt",
			 arguments);
}

static const struct {
	const char *build;
	unsigned least;
} programs[] = {
	{ A64 "gcc -O2 -static src/program.c", 400 },
	{ A32 "gcc -O2 src/program.c", 4 },
	{ A32 "gcc -nostdlib -static -Wl,-e,reset -mbig-endian -mbe8 src/firmware.c", 3 },
	{ A64 "g++ -shared -fPIC src/shapes.cc", 4 },
};

START_TEST(symbols_agree_with_nm)
{
	run("%s -o a", programs[_i].build);
	ck_assert_uint_ge(expect_symbols("a", nm("a")), programs[_i].least);
}
END_TEST

START_TEST(dynamic_symbols_outlive_stripping)
{
	FILE *listing;

	run(A64 "g++ -s -shared -fPIC -Wl,--hash-style=%s src/shapes.cc -o a", _i ? "gnu" : "sysv");
	ck_assert_uint_eq(expect_symbols("a", nm("-D a")), 4);
	listing = nm("-D a");
	remove_section_headers("a");
	ck_assert_uint_eq(expect_symbols("a", listing), 4);
}
END_TEST

START_TEST(assembly_symbols_keep_to_their_own_code)
{
	static const struct {
		const char *name;
		unsigned size;
		enum tcs_function_origin origin;
	} expected[] = {
		{ "_start", 16, TCS_FUNCTION_SYMBOL },   { "copy", 8, TCS_FUNCTION_SYMBOL },
		{ "__strong", 12, TCS_FUNCTION_SYMBOL }, { NULL, 8, TCS_FUNCTION_GUESS },
		{ "outer", 4, TCS_FUNCTION_SYMBOL },     { "inner", 4, TCS_FUNCTION_SYMBOL },
		{ "outer+0x8", 8, TCS_FUNCTION_SYMBOL }, { "left", 4, TCS_FUNCTION_SYMBOL },
		{ "right", 8, TCS_FUNCTION_SYMBOL },     { "unsized", 4, TCS_FUNCTION_SYMBOL },
		{ NULL, 8, TCS_FUNCTION_UNWIND },        { "before_table", 4, TCS_FUNCTION_SYMBOL },
		{ NULL, 8, TCS_FUNCTION_GUESS },         { "last", 4, TCS_FUNCTION_SYMBOL },
		{ NULL, 8, TCS_FUNCTION_GUESS },
	};
	struct tcs_image *image;
	uint64_t address;

	run(A64 "gcc -nostdlib -static -Wa,-L -Wl,--discard-none src/labels.S -o a");
	image = open_image("a");
	address = address_of("a", "_start");
	for (size_t i = 0; i < COUNT_OF(expected); address += expected[i++].size)
		expect(image, address, expected[i].size, expected[i].origin, expected[i].name);
	tcsi_image_free(image);
}
END_TEST

static const struct {
	const char *tools;
	const char *arguments;
} linkages[] = {
	{ A64, "src/program.c" },
	{ A64, "src/program.c -no-pie -Wl,-z,force-bti,-z,pac-plt" },
	{ A64, "src/program.c -Wl,-z,pac-plt" },
	{ A64, "src/shapes.cc -shared -fPIC" },
	{ A32, "src/program.c -shared -fPIC -O2" },
	{ A32, "src/program.c -shared -fPIC -marm -Wl,--long-plt" },
};

START_TEST(stubs_agree_with_objdump)
{
	static const char stubs[] = "%sobjdump -dC -j .plt a | grep -v ABS | "
				    "sed -n 's/^\\([0-9a-f]*\\) <\\(.*@plt\\)>:$/\\1 0 \\2/p'";
	const char *tools = linkages[_i].tools;
	FILE *listing;

	run("%sgcc %s -o a 2>/dev/null", tools, linkages[_i].arguments);
	ck_assert_uint_ge(expect_symbols("a", output_of(stubs, tools)), 3);
	listing = output_of(stubs, tools);
	remove_section_headers("a");
	ck_assert_uint_ge(expect_symbols("a", listing), 3);
}
END_TEST

START_TEST(indirect_stubs_take_the_resolvers_name)
{
	const char *tools = _i & 1 ? A32 : A64;
	struct tcs_image *image;
	uint64_t target;

	run("%sgcc %s src/program.c -o a", tools, _i & 2 ? "-static" : "");
	target = number_from(
		"%sobjdump --disassemble=weigh a | awk -F'\\t' '$3 ~ /^blx?$/ {print $4}'", tools);
	image = open_image("a");
	ck_assert_str_eq(tcsi_image_function(image, target, false)->name, "scale@plt");
	tcsi_image_free(image);
}
END_TEST

START_TEST(stripped_code_follows_eh_frame)
{
	struct tcs_image *image;
	unsigned count = 0;
	char line[256];
	FILE *listing;

	run(A64 "gcc -O2 -s -static -Wl,--eh-frame-hdr src/program.c -o a");
	listing = output_of(A64 "readelf --debug-dump=frames a | sed -n 's/.* FDE .*pc=//p'");
	if (_i)
		remove_section_headers("a");
	image = open_image("a");
	for (; next_line(listing, line, sizeof(line)); count++) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);

		expect(image, start, strtoull(rest + 2, NULL, 16) - start, TCS_FUNCTION_UNWIND,
		       NULL);
	}
	ck_assert_uint_gt(count, 500);
	check_tiling(image);
	fclose(listing);
	tcsi_image_free(image);
}
END_TEST

START_TEST(stripped_code_follows_exidx)
{
	struct tcs_image *image;
	unsigned count = 0;
	char line[256];
	FILE *listing;

	run(A32 "gcc -O2 -s -static -funwind-tables src/program.c -o a");
	listing = output_of(A32 "readelf -u a | grep '^0x' | sed '$d'");
	image = open_image("a");
	for (; next_line(listing, line, sizeof(line)); count++)
		expect(image, strtoull(line, NULL, 16), 0,
		       strstr(line, "cantunwind") ? TCS_FUNCTION_GUESS : TCS_FUNCTION_UNWIND, NULL);
	ck_assert_uint_gt(count, 50);
	check_tiling(image);
	fclose(listing);
	tcsi_image_free(image);
}
END_TEST

START_TEST(merged_exidx_entries_are_split)
{
	struct tcs_image *image;

	run(A32 "gcc -nostdlib -static src/exidx.S -o full && " A32 "strip full -o a");
	if (_i)
		remove_section_headers("a");
	image = open_image("a");
	expect(image, address_of("full", "_start"), 4, TCS_FUNCTION_UNWIND, NULL);
	expect(image, address_of("full", "second"), 4, TCS_FUNCTION_UNWIND, NULL);
	expect(image, address_of("full", "alike"), 4, TCS_FUNCTION_GUESS, NULL);
	expect(image, address_of("full", "plain"), 4, TCS_FUNCTION_GUESS, NULL);
	expect(image, address_of("full", "merged"), 4, TCS_FUNCTION_GUESS, NULL);
	expect(image, address_of("full", "last"), 4, TCS_FUNCTION_UNWIND, NULL);
	tcsi_image_free(image);
}
END_TEST

START_TEST(guesses_find_most_functions_of_glibc)
{
	struct tcs_image *image;
	size_t functions = 0;
	size_t found = 0;
	char line[256];
	uint64_t text;
	FILE *listing;

	run(A64 "gcc -O2 -static src/program.c -o a && " A64 "objcopy -O binary -j .text a text");
	text = number_from(A64 "objdump -h a | awk '$2 == \".text\" {print $4}'");
	listing = output_of(A64 "objdump -t -j .text a | grep ' F ' | cut -c 1-16 | sort -u");
	ck_assert_ok(tcsi_image_open_raw("text", 0, 0, text, &image));
	for (; next_line(listing, line, sizeof(line)); functions++) {
		uint64_t start = strtoull(line, NULL, 16);

		found += tcsi_image_function(image, start, true)->start == start;
	}
	ck_assert_uint_gt(functions, 500);
	ck_assert_uint_gt(100 * found, 88 * functions);
	ck_assert_uint_gt(100 * found, 90 * check_tiling(image));
	fclose(listing);
	tcsi_image_free(image);
}
END_TEST

/* glibc is mostly T32, with some A32 in assembler. */
static const struct {
	const char *build;
	unsigned least;
	bool raw;
} aarch32_programs[] = {
	{ A32 "gcc -O2 -static src/program.c", 500, false },
	{ A32 "gcc -O2 -static src/program.c", 500, true },
	{ A32 "gcc -O2 -marm src/switches.c", 10, false },
	{ A32 "gcc -O2 -marm -fno-pie -no-pie src/switches.c", 10, false },
	{ A32 "gcc -O2 -mthumb src/switches.c", 10, false },
	{ "clang --target=arm-linux-gnueabihf -march=armv7-a -O2 -marm src/switches.c", 10, false },
	{ "clang --target=arm-linux-gnueabihf -march=armv7-a -O2 -mthumb src/switches.c", 10,
	  false },
};

START_TEST(guesses_find_the_functions_of_aarch32)
{
	size_t functions = 0, right = 0;
	struct tcs_image *image;
	char line[256];
	FILE *listing;

	run("%s -o full && " A32 "strip full -o a", aarch32_programs[_i].build);
	if (aarch32_programs[_i].raw) {
		run(A32 "objcopy -O binary -j .text a text");
		ck_assert_ok(tcsi_image_open_raw(
			"text", 0, 0,
			number_from(A32 "objdump -h a | awk '$2 == \".text\" {print $4}'"),
			&image));
	} else {
		image = open_image("a");
	}
	listing = output_of(A32 "objdump -t -j .text full | awk '/ F / && $5 !~ /^0*$/ "
				"{ print $1, $5 }' | sort -u");
	for (; next_line(listing, line, sizeof(line)); functions++) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, NULL, 16);
		const struct tcs_function *function = tcsi_image_function(image, start, false);

		right += function->start == start && function->end >= start + size;
	}
	ck_assert_uint_ge(functions, aarch32_programs[_i].least);
	ck_assert_uint_ge(100 * right, 97 * functions);
	check_tiling(image);
	fclose(listing);
	tcsi_image_free(image);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_loop_test(tests, symbols_agree_with_nm, 0, COUNT_OF(programs));
	tcase_add_loop_test(tests, dynamic_symbols_outlive_stripping, 0, 2);
	tcase_add_test(tests, assembly_symbols_keep_to_their_own_code);
	tcase_add_loop_test(tests, stubs_agree_with_objdump, 0, COUNT_OF(linkages));
	tcase_add_loop_test(tests, indirect_stubs_take_the_resolvers_name, 0, 4);
	tcase_add_loop_test(tests, stripped_code_follows_eh_frame, 0, 2);
	tcase_add_test(tests, stripped_code_follows_exidx);
	tcase_add_loop_test(tests, merged_exidx_entries_are_split, 0, 2);
	tcase_add_test(tests, guesses_find_most_functions_of_glibc);
	tcase_add_loop_test(tests, guesses_find_the_functions_of_aarch32, 0,
			    COUNT_OF(aarch32_programs));
}
