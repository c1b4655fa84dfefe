// SPDX-License-Identifier: BSD-3-Clause
/* Inlined functions, against addr2line. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../images/finding.h"
#include "image/source/inlines.h"
#include "util/array.h"

#define BARE " -O2 -nostdlib -static -fno-exceptions -Wl,-e,reset,--build-id=none "
#define SOURCES "src/inlined.c src/inlined_afar.cc -o a "
#define COLLECTED "-ffunction-sections -Wl,--gc-sections "

/* As "inner at CALL_FILE:LINE; outer at CALL_FILE:LINE; ". */
static void spell(const struct inline_scope *scope, char *text, size_t size)
{
	size_t used = 0;

	for (text[0] = '\0'; scope && used < size; scope = scope->outer)
		used += (size_t)snprintf(text + used, size - used, "%s at %s:%u; ", scope->name,
					 scope->call_file, scope->call_line);
}

/* In C++, binutils puts the symbol's name in place of an innermost one that is not mangled. */
static bool agree(const char *ours, const char *theirs, const char *oracle)
{
	if (!strcmp(oracle, A64) && *ours && *theirs)
		return !strcmp(strstr(ours, " at "), strstr(theirs, " at "));
	return !strcmp(ours, theirs);
}

static void check_public_view(struct tcs_image *image, uint64_t address,
			      const struct inline_scope *scope)
{
	const struct tcs_mapping mapping = { address + 4096, address + 4100, 4096, NULL, image };
	struct tcs_inlined inlined;
	size_t depth = 0;

	for (; scope; scope = scope->outer, depth++) {
		ck_assert(tcs_mapping_inlined(&mapping, mapping.start, depth, &inlined));
		ck_assert(inlined.name == scope->name && inlined.call_file == scope->call_file &&
			  inlined.call_line == scope->call_line);
	}
	ck_assert(!tcs_mapping_inlined(&mapping, mapping.start, depth, &inlined));
	ck_assert(!tcs_mapping_inlined(&mapping, mapping.end, 0, &inlined));
}

/* Compares each instruction with what `oracle` says of `reference`; counts the inlined ones. */
static unsigned compare_image(struct tcs_image *image, const char *tools, const char *oracle,
			      const char *reference)
{
	FILE *listing = output_of(
		"%sobjdump -d -j .text %s | sed -n 's/^  *\\([0-9a-f]*\\):.*/0x\\1/p' "
		"| %saddr2line -aifC -e %s | sed 's/ (discr.*//' | awk '"
		"/^0x/ { printf \"%%s%%s \", (NR > 1 ? \"\\n\" : \"\"), $0; inner = \"\"; next }"
		"{ name = $0; getline; if (inner) printf \"%%s at %%s; \", inner, $0; inner = name "
		"}'",
		tools, reference, oracle, reference);
	struct image_inline span = { 0 };
	char expected[4096], text[4096];
	unsigned count = 0;

	while (next_line(listing, expected, sizeof(expected))) {
		char *rest;
		uint64_t address = strtoull(expected, &rest, 16);
		struct image_inline here;

		/* In between, so that the answer is looked up anew. */
		ck_assert_ptr_null(tcsi_image_inline(image, UINT64_MAX - 1).scope);
		here = tcsi_image_inline(image, address);
		ck_assert_uint_gt(here.end, address);
		if (address < span.end)
			ck_assert_ptr_eq(here.scope, span.scope);
		else
			span = here;
		spell(here.scope, text, sizeof(text));
		ck_assert_msg(agree(text, rest + 1, oracle), "%s, but got %s", expected, text);
		check_public_view(image, address, here.scope);
		count += here.scope != NULL;
	}
	fclose(listing);
	return count;
}

static unsigned compare_inlines(const char *tools, const char *oracle, const char *reference)
{
	struct tcs_image *image = open_image("a");
	unsigned count = compare_image(image, tools, oracle, reference);

	tcsi_image_free(image);
	return count;
}

static const struct {
	const char *tools;
	const char *options;
} builds[] = {
	{ A64, SOURCES "-gdwarf-5" },
	{ A64, SOURCES "-gdwarf-4 -gz" },
	{ A64, SOURCES "-g -flto" },
	{ A32, "src/inlined.c -o a -Wl,--defsym,from_afar=reset -g " COLLECTED },
};

START_TEST(inlines_agree_with_addr2line)
{
	const char *tools = builds[_i].tools;

	run("%sgcc" BARE "%s", tools, builds[_i].options);
	ck_assert_uint_gt(compare_inlines(tools, tools, "a"), 30);
}
END_TEST

static const char *const clang_builds[] = { "-gdwarf-5", "-gdwarf-4 -flto" };

START_TEST(inlines_of_clang_agree_with_llvm)
{
	run("clang --target=aarch64-linux-gnu -fuse-ld=lld" BARE SOURCES "%s", clang_builds[_i]);
	ck_assert_uint_gt(compare_inlines(A64, "llvm-", "a"), 30);
}
END_TEST

/* addr2line is misled by discarded code, so it gets a build that never had any. */
START_TEST(discarded_code_lends_no_scopes)
{
	static const char build[] = A64 "gcc" BARE COLLECTED "-Wl,-Ttext=0 -Isrc f.c ../afar.o";

	run("cp src/inlined.c f.c && %s -gdwarf-%d -o a", build, 4 + _i);
	run("sed '/^void unused(void)$/,/^}/s/.*//' src/inlined.c >f.c");
	run("%s -gdwarf-5 -o reference", build);
	ck_assert_uint_eq(address_of("a", "reset"), 0);
	ck_assert_uint_gt(compare_inlines(A64, A64, "reference"), 30);
}
END_TEST

static const struct inline_scope *first_scope(struct tcs_image *image, uint64_t address,
					      const char *name)
{
	for (;;) {
		struct image_inline here = tcsi_image_inline(image, address);

		for (const struct inline_scope *scope = here.scope; scope; scope = scope->outer)
			if (!strcmp(scope->name, name))
				return scope;
		ck_assert_msg(here.end != UINT64_MAX, "%s is inlined nowhere", name);
		address = here.end;
	}
}

static void check_declaration(const struct inline_scope *scope, const char *file, const char *text)
{
	ck_assert_ptr_nonnull(scope->file);
	ck_assert_str_eq(strrchr(scope->file, '/') + 1, file);
	run("sed -n %up src/%s | grep -q 'void %s('", scope->line, file, text);
}

/* With LTO the declarations lie in other units than the code, each with its own files. */
START_TEST(declarations_are_found_in_their_own_unit)
{
	const struct inline_scope *here, *afar;
	struct tcs_image *image;

	run(A64 "gcc" BARE SOURCES "-g %s", _i ? "-flto" : "");
	image = open_image("a");
	check_declaration(first_scope(image, 0, "blink"), "inlined.c", "blink");
	check_declaration(first_scope(image, 0, "lamps::lamp<long>::raise(long)"),
			  "inlined_afar.cc", "raise");
	check_declaration(tcsi_image_inline(image, address_of("a", "reset")).function, "inlined.c",
			  "reset");
	ck_assert_str_eq(first_scope(image, 0, "lamps::lamp<long>::raise(long)")->symbol,
			 "_ZN5lamps4lampIlE5raiseEl");
	here = first_scope(image, 0, "pulse");
	check_declaration(here, "inlined.h", "pulse");
	if (!_i) {
		afar = first_scope(image, address_of("a", "from_afar"), "pulse");
		ck_assert_ptr_ne(here, afar);
		ck_assert_ptr_eq(here->name, afar->name);
		ck_assert_ptr_eq(here->file, afar->file);
	}
	tcsi_image_free(image);
}
END_TEST

/* A module begins at address 0, and its DWARF needs relocating. */
START_TEST(a_module_has_scopes)
{
	struct wanted_code module = { CODE_MODULE, "/lib/modules/6.0-t/m.ko",
				      .start = UINT64_C(0xffff800001000000),
				      .end = UINT64_C(0xffff800001010000) };

	run("echo '.section .modinfo, \"a\"; .asciz \"vermagic=6.0-t\"' | " A64 "as -o info.o");
	run(A64 "gcc -O2 -g -c src/inlined.c && " A64 "ld -r inlined.o info.o -o m.ko");
	give("m.ko");
	ck_assert(find(module));
	ck_assert_uint_gt(compare_image(found.image, A64, A64, "m.ko"), 30);
}
END_TEST

START_TEST(code_without_dwarf_has_no_scopes)
{
	struct tcs_image *image;

	run(A64 "gcc" BARE SOURCES);
	image = open_image("a");
	ck_assert_ptr_null(tcsi_image_inline(image, 0).scope);
	ck_assert_uint_eq(tcsi_image_inline(image, 0).end, UINT64_MAX);
	tcsi_image_free(image);
}
END_TEST

static void build_afar(void)
{
	run(A64 "gcc -O2 -g -c src/inlined_afar.cc -o afar.o");
}

static void link_sources(void)
{
	run("ln -s ../src src");
}

void add_tests(TCase *tests)
{
	use_finder(tests, build_afar);
	tcase_add_checked_fixture(tests, link_sources, NULL);
	tcase_add_loop_test(tests, inlines_agree_with_addr2line, 0, COUNT_OF(builds));
	if (!system("(command -v clang && command -v ld.lld && command -v llvm-addr2line) "
		    ">/dev/null"))
		tcase_add_loop_test(tests, inlines_of_clang_agree_with_llvm, 0,
				    COUNT_OF(clang_builds));
	else
		puts("skipped: builds by Clang, which need clang, lld and llvm");
	tcase_add_loop_test(tests, discarded_code_lends_no_scopes, 0, 2);
	tcase_add_loop_test(tests, declarations_are_found_in_their_own_unit, 0, 2);
	tcase_add_test(tests, a_module_has_scopes);
	tcase_add_test(tests, code_without_dwarf_has_no_scopes);
}
