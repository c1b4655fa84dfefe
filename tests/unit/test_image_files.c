// SPDX-License-Identifier: BSD-3-Clause
/* Opening images: their layout, and what is said about files that cannot be used. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../images/workshop.h"
#include "image/find/finder.h"
#include "image/image_private.h"
#include "image/source/text.h"
#include "util/array.h"
#include "util/bytes.h"

#define BARE "gcc -nostdlib -Wl,-e,reset src/firmware.c "

static const struct {
	const char *build;
	enum image_machine machine;
	bool needs_address;
} layouts[] = {
	{ A64 "gcc src/program.c -pie", IMAGE_MACHINE_AARCH64, true },
	{ A64 "gcc src/program.c -no-pie -Wl,-z,separate-code", IMAGE_MACHINE_AARCH64, false },
	{ A32 "gcc src/program.c -shared -fPIC", IMAGE_MACHINE_ARM, true },
	{ A32 BARE "-static -mbig-endian -mbe8", IMAGE_MACHINE_ARM, false },
	{ A64 BARE "-static -mbig-endian", IMAGE_MACHINE_AARCH64, false },
	{ A64 BARE "-shared -fPIC -Wl,-Ttext-segment=0xffff800008000000", IMAGE_MACHINE_AARCH64,
	  false },
};

START_TEST(layout_agrees_with_readelf)
{
	static const char code[] = A64 "readelf -lW a | awk '/LOAD.* E /{print $%d}'";
	const struct image_segment *segment;
	struct tcs_image *image;
	size_t count;

	run("%s -o a", layouts[_i].build);
	image = open_image("./a");
	segment = tcsi_image_segments(image, &count);
	ck_assert_uint_eq(count, 1);
	ck_assert_uint_eq(segment->file_offset, number_from(code, 2));
	ck_assert_uint_eq(segment->address, number_from(code, 3));
	ck_assert_uint_eq(segment->size, number_from(code, 5));
	ck_assert_uint_eq(tcsi_image_base(image),
			  number_from(A64 "readelf -lW a | awk '/LOAD/{print $3}'"));
	ck_assert_int_eq(tcsi_image_machine(image), layouts[_i].machine);
	ck_assert_int_eq(tcsi_image_needs_address(image), layouts[_i].needs_address);
	ck_assert_str_eq(tcs_image_path(image), "./a");
	ck_assert_str_eq(tcs_image_name(image), "a");
	ck_assert_ptr_null(tcsi_image_function(image, segment->address + segment->size, true));
	check_tiling(image);
	tcsi_image_free(image);
}
END_TEST

START_TEST(sections_stand_in_for_program_headers)
{
	const struct image_segment *segment;
	struct tcs_image *image;
	size_t count;

	run(A64 "gcc -nostdlib -static src/labels.S -o a");
	patch("a", offsetof(Elf64_Ehdr, e_phnum), 0);
	image = open_image("a");
	segment = tcsi_image_segments(image, &count);
	ck_assert_uint_eq(count, 2);
	ck_assert_uint_eq(segment->address, address_of("a", "_start"));
	ck_assert_uint_eq(load32(segment->bytes + 8), 0x12345678);
	tcsi_image_free(image);
}
END_TEST

START_TEST(overlaid_addresses_are_left_out)
{
	struct tcs_image *image;

	run("echo 'SECTIONS { .text 0x1000 : { *(.text.reset) } OVERLAY 0x80000 : AT(0x100000) "
	    "{ .a { *(.text.tick) } .b { *(.text.unused) } } .bss 0x200000 : { *(.bss) } }' "
	    ">script");
	run(A64 BARE "-static -ffunction-sections -Wl,--build-id=none -T script -o a 2>/dev/null");
	image = open_image("a");
	ck_assert_str_eq(tcsi_image_function(image, 0x1000, true)->name, "reset");
	ck_assert_ptr_null(tcsi_image_function(image, 0x80000, true));
	check_tiling(image);
	tcsi_image_free(image);
}
END_TEST

#define REFUSED(path, code, text) \
	ck_assert_fails(tcsi_image_open_elf(path, &image), TCS_ERROR_##code, path ": " text)

START_TEST(unusable_files_are_explained)
{
	struct tcs_image *image;

	run(A64 "gcc -g src/program.c -o a && " A64 "objcopy --only-keep-debug a debug");
	run(A64
	    "gcc -c src/program.c -o object && : >empty && mkfifo fifo && cp a pc && cp a core");
	run("head -c 20 a >stub && head -c 100 a >short && head -c 3000 a >half");
	run("head -c 1000 a >bare && echo 'int x = 1;' | " A64
	    "gcc -xc -shared -nostdlib - -o data");
	run(A32 BARE "-static -mbig-endian -mbe32 -o be32");
	remove_section_headers("bare");
	patch("pc", offsetof(Elf64_Ehdr, e_machine), EM_X86_64);
	patch("core", offsetof(Elf64_Ehdr, e_type), ET_CORE);
	REFUSED("missing", IO, "cannot open: No such file");
	REFUSED("src", IO, "cannot read: Is a directory");
	REFUSED("fifo", IO, "not a regular file");
	REFUSED("empty", FORMAT, "the file is empty");
	REFUSED("src/program.c", FORMAT, "not an ELF file");
	REFUSED("stub", FORMAT, "truncated");
	REFUSED("short", FORMAT, "truncated");
	REFUSED("half", FORMAT, "truncated");
	REFUSED("bare", FORMAT, "truncated");
	REFUSED("debug", FORMAT, "only debug information");
	REFUSED("data", FORMAT, "no executable code");
	REFUSED("pc", UNSUPPORTED, "an ELF file for x86-64");
	REFUSED("core", UNSUPPORTED, "a core dump");
	REFUSED("object", UNSUPPORTED, "a relocatable object");
	REFUSED("be32", UNSUPPORTED, "BE32 code");
}
END_TEST

START_TEST(raw_images_stay_within_their_file)
{
	const struct image_segment *segment;
	struct tcs_image *image;
	size_t count;

	run("printf 0123456789 >raw");
	ck_assert_ok(tcsi_image_open_raw("raw", 3, 0, 0x1001, &image));
	segment = tcsi_image_segments(image, &count);
	ck_assert(count == 1 && segment->address == 0x1001 && segment->size == 7);
	ck_assert_mem_eq(segment->bytes, "3456789", 7);
	ck_assert_uint_eq(check_tiling(image), 1);
	ck_assert_ptr_null(tcsi_image_line(image, 0x1001).file);
	tcsi_image_free(image);
	ck_assert_fails(tcsi_image_open_raw("raw", 10, 0, 0, &image), TCS_ERROR_FORMAT,
			"raw: offset 10 is beyond");
	ck_assert_fails(tcsi_image_open_raw("raw", 3, 8, 0, &image), TCS_ERROR_FORMAT,
			"raw: length 8 from offset 3 is beyond");
	ck_assert_fails(tcsi_image_open_raw("raw", 0, 0, UINT64_MAX - 4, &image),
			TCS_ERROR_ARGUMENT, "end of the address space");
	ck_assert_fails(tcsi_image_from_memory("jit", "", 0, 0, &image), TCS_ERROR_ARGUMENT,
			"jit: the image is empty");
}
END_TEST

START_TEST(no_descriptor_stays_open)
{
	struct tcs_image *image;
	uint64_t address;
	int lowest_free;

	run(A64 "gcc -g src/program.c -o a");
	address = address_of("a", "main");
	lowest_free = dup(STDERR_FILENO);
	close(lowest_free);
	image = open_image("a");
	ck_assert_ptr_nonnull(tcsi_image_line(image, address).file);
	ck_assert_int_eq(dup(STDERR_FILENO), lowest_free);
	tcsi_image_free(image);
}
END_TEST

static void walk_lines(struct tcs_image *image)
{
	for (uint64_t address = 0; address != UINT64_MAX;) {
		uint64_t end = tcsi_image_line(image, address).end;

		if (end <= address)
			ck_abort_msg("the lines make no progress");
		address = end;
	}
}

START_TEST(damaged_files_are_refused_or_tiled)
{
	static uint8_t bytes[1 << 16];
	unsigned seed = 1;
	unsigned opened = 0;
	FILE *file;
	size_t size;

	run("%sgcc -g -O2 -funwind-tables -Wl,-z,max-page-size=4096 src/program.c -o a",
	    _i & 1 ? A32 : A64);
	if (_i & 2)
		remove_section_headers("a");
	file = fopen("a", "r+");
	ck_assert_ptr_nonnull(file);
	size = fread(bytes, 1, sizeof(bytes), file);
	ck_assert(size > 0);
	for (unsigned round = 0; round < 300; round++) {
		struct tcs_image *image;
		struct tcs_error *error;

		rewind(file);
		fwrite(bytes, 1, size, file);
		for (unsigned i = 0; i < 24; i++) {
			fseek(file, (long)((size_t)rand_r(&seed) % size), SEEK_SET);
			fputc(rand_r(&seed) & 0xff, file);
		}
		fflush(file);
		error = tcsi_image_open_elf("a", &image);
		if (!error) {
			check_tiling(image);
			walk_lines(image);
			tcsi_image_free(image);
			opened++;
		}
		tcs_error_free(error);
	}
	fclose(file);
	ck_assert_uint_gt(opened, 50);
}
END_TEST

START_TEST(code_outlives_its_file)
{
	struct tcs_image *kept, *cut, *raw;
	const struct image_segment *a, *b;
	size_t count;

	run(A64 BARE "-g -static -o kept && cp kept cut");
	ck_assert_ok(tcsi_image_open_elf("kept", &kept));
	ck_assert_ok(tcsi_image_open_elf("cut", &cut));
	ck_assert_ok(tcsi_image_open_raw("cut", 0, 0, 0, &raw));
	ck_assert_int_eq(truncate("cut", 0), 0);
	a = tcsi_image_segments(kept, &count);
	b = tcsi_image_segments(cut, &count);
	ck_assert_mem_eq(a->bytes, b->bytes, (size_t)a->size);
	ck_assert_mem_eq(a->bytes, tcsi_image_segments(raw, &count)->bytes + a->file_offset,
			 (size_t)a->size);
	ck_assert_uint_gt(tcsi_image_line(cut, cut->code->header.e_entry).line, 0);
	ck_assert_str_eq(tcsi_image_function(cut, cut->code->header.e_entry, true)->name, "reset");
	tcsi_image_free(kept);
	tcsi_image_free(cut);
	tcsi_image_free(raw);
}
END_TEST

/* The second time, there is no folder for temporary files. */
START_TEST(a_large_copy_of_memory_outlives_its_file)
{
	const struct image_segment *memory;
	struct tcs_image *image;
	size_t count;

	run("printf 'skip\\0first' >ram && truncate -s 300M ram && printf last >>ram");
	if (_i)
		setenv("TMPDIR", "absent", 1);
	ck_assert_ok(tcsi_image_open_raw("ram", 5, 0, 0, &image));
	unsetenv("TMPDIR");
	ck_assert_int_eq(truncate("ram", 0), 0);
	memory = tcsi_image_segments(image, &count);
	ck_assert_uint_eq(memory->size, (300 << 20) - 1);
	ck_assert_mem_eq(memory->bytes, "first", 6);
	ck_assert_uint_eq(memory->bytes[memory->size / 2], 0);
	ck_assert_mem_eq(memory->bytes + memory->size - 5, "\0last", 5);
	tcsi_image_free(image);
}
END_TEST

/* Large DWARF is read when it is needed: after the file has been deleted, or else cut. */
START_TEST(late_dwarf_is_read_or_missed_aloud)
{
	struct tcs_image *image;
	struct finder *finder;
	uint64_t entry;

	run(A64 BARE "-g -static -o small && truncate -s 17M padding");
	run(A64 "objcopy --add-section .debug_padding=padding small large");
	ck_assert_ok(tcsi_finder_new(&finder));
	ck_assert_ok(tcsi_finder_add_file(finder, "large", &image));
	entry = image->code->header.e_entry;
	ck_assert_int_eq(_i ? truncate("large", 0) : unlink("large"), 0);
	ck_assert_str_eq(tcsi_image_function(image, entry, true)->name, "reset");
	ck_assert_int_eq(tcsi_image_line(image, entry).line == 0, _i);
	if (_i)
		ck_assert_fails(tcsi_finder_check_files(finder), TCS_ERROR_IO,
				"large: the file changed while it was in use");
	else
		ck_assert_ok(tcsi_finder_check_files(finder));
	tcsi_finder_free(finder);
}
END_TEST

START_TEST(source_lines_lose_their_endings)
{
	struct source_text *sources = tcsi_source_text_new(NULL);

	run("printf 'one\\r\\n\\nthree' >text && echo only >ended && mkfifo pipe");
	run("echo first >huge && truncate -s 65M huge");
	ck_assert_pstr_eq(tcsi_source_text_line(sources, NULL, "text", 1), "one");
	run("rm text");
	ck_assert_pstr_eq(tcsi_source_text_line(sources, NULL, "text", 2), "");
	ck_assert_pstr_eq(tcsi_source_text_line(sources, NULL, "text", 3), "three");
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "text", 4));
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "text", 0));
	ck_assert_pstr_eq(tcsi_source_text_line(sources, NULL, "ended", 1), "only");
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "ended", 2));
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "missing", 1));
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "src", 1));
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "pipe", 1));
	ck_assert_ptr_null(tcsi_source_text_line(sources, NULL, "huge", 1));
	tcsi_source_text_free(sources);
}
END_TEST

void add_tests(TCase *tests)
{
	use_workshop(tests);
	tcase_add_loop_test(tests, layout_agrees_with_readelf, 0, COUNT_OF(layouts));
	tcase_add_test(tests, sections_stand_in_for_program_headers);
	tcase_add_test(tests, overlaid_addresses_are_left_out);
	tcase_add_test(tests, unusable_files_are_explained);
	tcase_add_test(tests, raw_images_stay_within_their_file);
	tcase_add_test(tests, no_descriptor_stays_open);
	tcase_add_loop_test(tests, damaged_files_are_refused_or_tiled, 0, 4);
	tcase_add_test(tests, code_outlives_its_file);
	tcase_add_loop_test(tests, a_large_copy_of_memory_outlives_its_file, 0, 2);
	tcase_add_loop_test(tests, late_dwarf_is_read_or_missed_aloud, 0, 2);
	tcase_add_test(tests, source_lines_lose_their_endings);
}
