// SPDX-License-Identifier: BSD-3-Clause
/* Finding programs and their debug files. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../images/finding.h"

#define START UINT64_C(0xaaaa00000000)
#define ID "0123456789abcdef"
#define ID_PATH "01/23456789abcdef"

static void build(void)
{
	run(A64 "gcc -g -O1 -pie src/program.c -Wl,--build-id=0x" ID " -o full");
	run(A64 "gcc -g -O0 -pie src/program.c -Wl,--build-id=0xfeedfacefeedface -o other");
	run(A32 "gcc -pie src/program.c -o narrow");
	run(A64 "strip full -o bare && " A64 "objcopy --only-keep-debug full app.debug");
	run("for f in full bare other; do " A64 "objcopy -R .note.gnu.build-id $f $f.anon; done");
	run(A64 "objcopy --add-gnu-debuglink=full.anon bare.anon linked");
}

static struct wanted_code program(const char *path, bool with_id)
{
	struct wanted_code wanted = { CODE_FILE, path, .start = START, .end = START + 0x100000 };

	if (with_id)
		wanted.build_id = id_of("../full");
	return wanted;
}

static void put(const char *file, const char *path)
{
	run("mkdir -p \"$(dirname '%s')\" && cp ../%s '%s'", path, file, path);
}

static bool has_names(void)
{
	return !strcmp(name_at(START + address_of("../full", "weigh")), "weigh");
}

static void check_names_and_lines(void)
{
	uint64_t address = address_of("../full", "weigh");

	ck_assert(has_names());
	check_line(START + address, "-e ../full", address);
}

START_TEST(given_file_is_matched_by_id_then_by_name)
{
	struct wanted_code wanted = program("/bin/other", true);
	struct tcs_image *image = give("../full");
	struct tcs_image *other = give("../other");
	struct tcs_image *claimed;

	ck_assert_ok(tcsi_finder_claim(finder, &wanted, &hints, &claimed));
	ck_assert_ptr_eq(claimed, image);
	ck_assert(find(wanted) && found.image == image && found.bias == START);
	ck_assert(find(program("/bin/other", false)) && found.image == other);
	ck_assert_str_eq(tcsi_build_id_text(tcsi_image_build_id(image)).text, ID);
	ck_assert(!tcsi_image_is_unpatched_kernel(image));
	ck_assert(tcsi_finder_reads(finder, "../src/../full") &&
		  !tcsi_finder_reads(finder, "../bare"));
}
END_TEST

START_TEST(given_mismatch_is_refused_unless_ignored)
{
	struct wanted_code wanted = program("/bin/other", true);

	give("../other");
	ck_assert_fails(find_error(wanted), TCS_ERROR_FORMAT,
			"is feedfacefeedface, but /bin/other was recorded with " ID
			"; give the file that ran, or use --ignore-build-id");
	tcsi_finder_ignore_build_id(finder, true);
	ck_assert(find(wanted) && noted("feedfacefeedface"));
}
END_TEST

START_TEST(given_debug_file_names_code_found_elsewhere)
{
	put("bare", "root/bin/app");
	ck_assert_ptr_null(give("../app.debug"));
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "root"));
	ck_assert(find(program("/bin/app", true)));
	check_names_and_lines();
}
END_TEST

static const char *const ways_in[] = { "/opt/app", "/absolute/app", "/../../opt/./app",  "/up/app",
				       "/bin/app", "/usr/sbin/app", "/opt/app (deleted)" };

START_TEST(sysroot_resolves_inside_itself)
{
	put("full", "root/opt/app");
	run("cd root && mkdir -p usr/bin sbin && ln -s /opt absolute && ln -s ../../../opt up && "
	    "ln -s /absolute/app usr/bin/app && ln -s ../opt/app sbin/app");
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "root/"));
	ck_assert(find(program(ways_in[_i], true)));
	ck_assert_str_eq(tcs_image_path(found.image), "root/opt/app");
	ck_assert_str_eq(tcs_image_name(found.image), "app");
}
END_TEST

START_TEST(sysroot_turns_down_what_does_not_fit)
{
	put("other", "root/other");
	put("narrow", "root/narrow");
	put("app.debug", "root/debug");
	run("ln -s loop root/loop && ln -s \"$PWD/../full\" root/out && head -c 999 ../full "
	    ">root/cut");
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "root"));
	ck_assert(!find(program("/other", true)));
	ck_assert_sought("root/other has build ID feedfacefeedface");
	ck_assert(!find(program("/narrow", false)));
	ck_assert_sought("32-bit");
	ck_assert(!find(program("/debug", true)));
	ck_assert_sought("no code");
	ck_assert(!find(program("/cut", true)));
	ck_assert_sought("truncated");
	ck_assert(!find(program("/loop", true)) && !find(program("/out", true)));
	ck_assert_fails(tcsi_finder_add_sysroot(finder, "../full"), TCS_ERROR_FORMAT, "directory");
}
END_TEST

START_TEST(symdir_finds_by_id_or_longest_suffix)
{
	put("full", "tree/build/renamed");
	put("bare.anon", "tree/a/usr/bin/app");
	put("full.anon", "tree/b/usr/bin/app");
	put("other.anon", "tree/c/sbin/app");
	run("ln -s .. tree/a/loop && ln -s ../../other tree/outside");
	ck_assert_ok(tcsi_finder_add_symdir(finder, "tree"));
	ck_assert(find(program("/bin/app", true)));
	ck_assert_str_eq(tcs_image_path(found.image), "tree/build/renamed");
	ck_assert(find(program("/usr/bin/app", false)));
	ck_assert_str_eq(tcs_image_path(found.image), "tree/b/usr/bin/app");
	ck_assert(!find(program("/opt/app", false)));
	ck_assert_sought("no build ID decides");
	ck_assert(!find(program("/outside", false)));
}
END_TEST

START_TEST(host_file_needs_an_id_once_a_tree_is_given)
{
	char path[PATH_MAX];

	ck_assert(realpath("../full", path));
	ck_assert(find(program(path, false)) && noted("this host's"));
	hints.machine = IMAGE_MACHINE_ARM;
	ck_assert(!find(program(path, false)));
	hints.machine = IMAGE_MACHINE_AARCH64;
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "."));
	ck_assert(!find(program(path, false)));
	ck_assert(find(program(path, true)) && !noted("this host's"));
}
END_TEST

START_TEST(cache_gives_code_and_names)
{
	put("bare", "cache/bin/app/" ID "/elf");
	put("app.debug", "cache/bin/app/" ID "/debug");
	run("mkdir -p cache/.build-id/01 && ln -s ../../bin/app/" ID " cache/.build-id/" ID_PATH);
	ck_assert(find(program("/board/app", true)));
	ck_assert_str_eq(tcs_image_name(found.image), "app");
	check_names_and_lines();
}
END_TEST

START_TEST(debuginfod_gives_code_and_names)
{
	char folder[PATH_MAX];
	char url[PATH_MAX + 16];

	put("bare", "server/buildid/" ID "/executable");
	put("app.debug", "server/buildid/" ID "/debuginfo");
	ck_assert(getcwd(folder, sizeof(folder)));
	snprintf(url, sizeof(url), "file://%s/server", folder);
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", "downloads", 1);
	if (find(program("/board/app", true)))
		check_names_and_lines();
	else
		ck_assert_sought("libdebuginfod is missing");
}
END_TEST

static const struct {
	const char *code;
	const char *names;
	const char *path;
	bool fits;
} debug_files[] = {
	{ "bare", "app.debug", "root/usr/lib/debug/.build-id/" ID_PATH ".debug", true },
	{ "bare", "app.debug", "root/usr/lib/debug/usr/bin/app.debug", true },
	{ "bare", "app.debug", "root/usr/bin/.debug/app", true },
	{ "bare", "full", "tree/deep/unstripped", true },
	{ "bare", "other", "root/usr/bin/.debug/app", false },
	{ "linked", "full.anon", "root/usr/bin/full.anon", true },
	{ "linked", "full.anon", "tree/full.anon", true },
	{ "linked", "full", "root/usr/bin/full.anon", false },
	{ "bare.anon", "full.anon", "root/usr/bin/.debug/app", false },
};

START_TEST(debug_file_is_found_when_first_needed)
{
	put(debug_files[_i].code, "root/usr/bin/app");
	put(debug_files[_i].names, debug_files[_i].path);
	run("mkdir -p tree");
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "root"));
	ck_assert_ok(tcsi_finder_add_symdir(finder, "tree"));
	ck_assert(find(program("/usr/bin/app", false)));
	ck_assert(!tcsi_finder_reads(finder, debug_files[_i].path));
	ck_assert_int_eq(has_names(), debug_files[_i].fits);
	if (debug_files[_i].fits)
		check_names_and_lines();
}
END_TEST

START_TEST(mini_debug_info_adds_to_dynsym)
{
	run(A64 "gcc -O1 -pie -rdynamic ../src/program.c -o whole && " A64
		"objcopy --only-keep-debug whole mini && " A64 "objcopy -S -K weigh mini && "
		"xz mini && " A64 "objcopy -S --add-section .gnu_debugdata=mini.xz whole app");
	give("app");
	ck_assert(find(program("/bin/app", false)));
	ck_assert_str_eq(name_at(START + address_of("whole", "weigh")), "weigh");
	ck_assert_str_eq(name_at(START + address_of("whole", "main")), "main");
}
END_TEST

/* As lld lays files out: the code starts within the page of the segment before it. */
START_TEST(shared_page_takes_the_bias_of_the_code)
{
	struct wanted_code wanted = program("/bin/app", false);

	run("echo 'SECTIONS { . = SIZEOF_HEADERS; .rodata : { LONG(1) } :a . += 0x10000; "
	    ".text : { *(.text*) } :b } PHDRS { a PT_LOAD FILEHDR PHDRS; b PT_LOAD; }' >script && "
	    "echo 'f: ret' | " A64 "as -o f.o && " A64 "ld -T script f.o -o app");
	give("app");
	ck_assert(find(wanted));
	ck_assert_uint_eq(found.bias, START - 0x10000);
	ck_assert_str_eq(name_at(found.start), "f");
	wanted.file_offset = 0x1000;
	ck_assert(!find(wanted));
	ck_assert_sought("no code in the part that was mapped");
}
END_TEST

START_TEST(jit_map_names_memory)
{
	static const uint8_t code[64];
	struct wanted_code wanted = { CODE_ANONYMOUS, "//anon", .start = 0x1000, .end = 0x2000 };

	ck_assert(!find(wanted));
	ck_assert_sought("--raw-image");
	run("mkdir -p root/tmp && printf '1008 8 stale\\nnoise\\n0x1020 0x10 Two words\\n"
	    "1000 20 fresh\\n' >root/tmp/perf-7.map");
	ck_assert_ok(tcsi_finder_add_sysroot(finder, "root"));
	ck_assert_ok(tcsi_image_from_memory("jit", code, sizeof(code), 0x1000, &found.image));
	ck_assert_ok(tcsi_finder_name_jit(finder, 7, NULL, found.image));
	ck_assert_str_eq(name_at(0x1008), "fresh");
	ck_assert_str_eq(name_at(0x102c), "Two words");
	ck_assert_str_eq(name_at(0x1030), "0x1030");
	tcsi_image_free(found.image);
}
END_TEST

/* No process has so high an ID, so the file is nobody else's. */
START_TEST(hosts_jit_map_names_only_what_ran_here)
{
	static const uint8_t code[64];
	int64_t pid = INT64_C(1000000000) + getpid();
	struct code_hints recorded = { .kernel_release = "6.12.0-another-board" };
	struct tcs_error *error;
	struct utsname host;

	ck_assert_int_eq(uname(&host), 0);
	if (_i > 0)
		recorded.kernel_release = host.release;
	run("mkdir -p bare");
	if (_i == 1)
		ck_assert_ok(tcsi_finder_add_sysroot(finder, "bare"));
	ck_assert_ok(tcsi_image_from_memory("jit", code, sizeof(code), 0x1000, &found.image));
	run("echo '1000 40 local' >/tmp/perf-%lld.map", (long long)pid);
	error = tcsi_finder_name_jit(finder, pid, &recorded, found.image);
	run("rm /tmp/perf-%lld.map", (long long)pid);
	ck_assert_ok(error);
	ck_assert_str_eq(name_at(0x1000), _i == 2 ? "local" : "0x1000");
	tcsi_image_free(found.image);
}
END_TEST

void add_tests(TCase *tests)
{
	use_finder(tests, build);
	tcase_add_test(tests, given_file_is_matched_by_id_then_by_name);
	tcase_add_test(tests, given_mismatch_is_refused_unless_ignored);
	tcase_add_test(tests, given_debug_file_names_code_found_elsewhere);
	tcase_add_loop_test(tests, sysroot_resolves_inside_itself, 0, COUNT_OF(ways_in));
	tcase_add_test(tests, sysroot_turns_down_what_does_not_fit);
	tcase_add_test(tests, symdir_finds_by_id_or_longest_suffix);
	tcase_add_test(tests, host_file_needs_an_id_once_a_tree_is_given);
	tcase_add_test(tests, cache_gives_code_and_names);
	tcase_add_test(tests, debuginfod_gives_code_and_names);
	tcase_add_loop_test(tests, debug_file_is_found_when_first_needed, 0, COUNT_OF(debug_files));
	tcase_add_test(tests, mini_debug_info_adds_to_dynsym);
	tcase_add_test(tests, shared_page_takes_the_bias_of_the_code);
	tcase_add_test(tests, jit_map_names_memory);
	tcase_add_loop_test(tests, hosts_jit_map_names_only_what_ran_here, 0, 3);
}
