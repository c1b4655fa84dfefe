// SPDX-License-Identifier: BSD-3-Clause
/* The names that a reader knows: Rust's, Go's, and the public ones of a C library. */
#include <stdlib.h>
#include <string.h>

#include "../images/workshop.h"
#include "util/array.h"

#define GO "GOCACHE=$PWD/cache GOFLAGS= GOARCH=arm64 CGO_ENABLED=0 go "

static const char *name_of(struct tcs_image *image, uint64_t address)
{
	const struct tcs_function *function = tcsi_image_function(image, address, true);

	return function ? function->name : "(no code)";
}

/* Each line is an address, a space, a name and, after a tab, perhaps a source line. */
static unsigned expect_names(const char *path, FILE *listing)
{
	struct tcs_image *image = open_image(path);
	char line[2048], text[2048];
	unsigned count = 0;

	for (; next_line(listing, line, sizeof(line)); count++) {
		char *name;
		uint64_t address = strtoull(line, &name, 16);
		struct image_line source = tcsi_image_line(image, address);

		if (strchr(name, '\t'))
			snprintf(text, sizeof(text), " %s\t%s:%u", name_of(image, address),
				 source.file ? source.file : "", source.line);
		else
			snprintf(text, sizeof(text), " %s", name_of(image, address));
		ck_assert_str_eq(text, name);
		ck_assert_uint_gt(source.end, address);
	}
	fclose(listing);
	tcsi_image_free(image);
	return count;
}

static const char *const mangled[] = {
	"_ZN4demo4core5alpha17h0123456789abcdefE",
	"_ZN4demo4main28_$u7b$$u7b$closure$u7d$$u7d$17hfedcba9876543210E",
	"_ZN50_$LT$demo..Queue$LT$T$GT$$u20$as$u20$demo..Run$GT$3run17h0f1e2d3c4b5a6978E.llvm.42",
	"_RNvNtCs1a_4demo4core4beta",
	"_RINvCs1a_4demo3sumhEB2_.llvm.7",
	"_RNCNvCs1a_4demo4main0B3_",
	"_ZN4demo5gammaEi",
	"_Reset",
};

START_TEST(rust_names_agree_with_nm)
{
	run(": >a.s");
	for (size_t i = 0; i < COUNT_OF(mangled); i++)
		run("echo '.type %s, %%function; %s: ret' >>a.s", mangled[i], mangled[i]);
	run(A64 "gcc -nostdlib -shared a.s -o a && " A64 "nm -C a | sed -n 's/ t / /p' >names");
	run("grep -q ' demo::sum::<u8>$' names && grep -q ' <demo::Queue<T> as demo::Run>::run$' "
	    "names");
	ck_assert_uint_eq(expect_names("a", output_of("cat names")), COUNT_OF(mangled));
}
END_TEST

/* As glibc has them. */
static void build_versioned(void)
{
	run("printf '%%s\\n' '.macro def name, binding' '.\\binding \\name' '.type \\name, "
	    "%%function' "
	    "'\\name:' '.size \\name, 4' .endm "
	    "'def __libc_free, globl; def __GI___libc_free, local; def old, globl; def free, weak' "
	    "ret "
	    "'def new, globl; def __GI___spawn, local' ret 'def __GI__IO_flush.part.0, local' ret "
	    "'def __GI_copy, local; def __copy_generic, local' ret "
	    "'.symver old, cfree@V_1; .symver new, spawn@@V_2' >a.s");
	run("echo 'V_1 { global: free; cfree; __libc_free; local: *; }; V_2 { global: spawn; } "
	    "V_1;' >map && " A64 "gcc -nostdlib -shared -Wl,--version-script=map a.s -o full");
}

START_TEST(public_name_is_preferred)
{
	struct tcs_image *image;
	uint64_t start;

	build_versioned();
	start = address_of("full", "free");
	run(_i ? A64 "strip full -o a" : "cp full a");
	if (_i == 2)
		remove_section_headers("a");
	image = open_image("a");
	ck_assert_str_eq(name_of(image, start), "free");
	ck_assert_str_eq(name_of(image, start + 4), "spawn");
	if (!_i) {
		ck_assert_str_eq(name_of(image, start + 8), "_IO_flush.part.0");
		ck_assert_str_eq(name_of(image, start + 12), "__copy_generic");
	}
	tcsi_image_free(image);
}
END_TEST

START_TEST(glibc_has_its_documented_names)
{
	static const char names[] = "free|malloc|calloc|open|write|puts|fopen|mmap|lseek";

	run(_i ? A64 "gcc -static src/program.c -o a"
	       : "cp $(" A64 "gcc -print-file-name=libc.so.6) a");
	ck_assert_uint_ge(
		expect_names("a", output_of(A64 "nm %s a | sed -En 's/ . (%s)(@@.*)?$/ \\1/p'",
					    _i ? "" : "-D", names)),
		6);
}
END_TEST

START_TEST(stripped_go_agrees_with_its_own_tools)
{
	run(GO "build -o full src/primes.go && " A64 "strip full -o a");
	run(A64 "objdump -d full | awk '/^ +[0-9a-f]+:/ && ++n %% 37 == 0 { print $1 }' | tr -d : "
		">addresses");
	run(GO "tool addr2line full <addresses | paste - - | paste -d ' ' addresses - | "
	       "grep ':[1-9][0-9]*$' >lines && grep -q primes.go lines");
	ck_assert_uint_gt(expect_names("a", output_of("cat lines")), 1000);
	remove_section_headers("a");
	ck_assert_uint_gt(expect_names("a", output_of("cat lines")), 1000);

	run(GO "build -buildmode=pie -o full src/primes.go && " A64 "strip full -o a");
	ck_assert_uint_eq(
		expect_names("a", output_of(A64 "nm full | sed -n 's/ [tT] main[.]/ main./p'")), 3);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_test(tests, rust_names_agree_with_nm);
	tcase_add_loop_test(tests, public_name_is_preferred, 0, 3);
	tcase_add_loop_test(tests, glibc_has_its_documented_names, 0, 2);
	tcase_add_test(tests, stripped_go_agrees_with_its_own_tools);
}
