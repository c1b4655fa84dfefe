// SPDX-License-Identifier: BSD-3-Clause
/*
 * An input is an ELF file, perhaps compressed, which is tried as a program, a kernel and a module,
 * with any text after its last zero as kallsyms; or else text, which is tried as kallsyms and as a
 * perf-PID.map.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fuzz.h"
#include "image/elf/unpack.h"
#include "image/find/finder.h"
#include "image/kernel/kallsyms.h"

#define KERNEL_START UINT64_C(0xffff800008000000)
#define MODULE_START UINT64_C(0xffff800001000000)
#define MOST_STEPS 200
#define USUAL_KALLSYMS                                            \
	"ffff800008000000 T _stext\nffff800008000100 T _mcount\n" \
	"ffff800001000000 t first\t[a]\n"

static void walk_functions(struct tcs_image *image, const struct image_segment *segment)
{
	uint64_t address = segment->address;

	for (int i = 0; i < MOST_STEPS && address - segment->address < segment->size; i++) {
		const struct tcs_function *function = tcsi_image_function(image, address, true);

		REQUIRE(function && function->start == address && function->end > address);
		REQUIRE(strlen(function->name));
		address = function->end;
	}
}

static void walk_lines(struct tcs_image *image, const struct image_segment *segment)
{
	uint64_t address = segment->address;

	for (int i = 0; i < MOST_STEPS && address - segment->address < segment->size; i++) {
		struct image_line line = tcsi_image_line(image, address);

		REQUIRE(line.end > address && (!line.file || strlen(line.file) < SIZE_MAX));
		address = line.end;
	}
}

static void walk(struct tcs_image *image)
{
	size_t count;
	const struct image_segment *segments = tcsi_image_segments(image, &count);

	for (size_t i = 0; i < count; i++) {
		/* The bytes must be there, to the last. */
		volatile uint8_t last = segments[i].bytes[segments[i].size - 1];

		(void)last;
		REQUIRE(!i ||
			segments[i].address >= segments[i - 1].address + segments[i - 1].size);
		walk_functions(image, &segments[i]);
		walk_lines(image, &segments[i]);
	}
}

static void place(struct finder *finder, struct wanted_code wanted, const char *kallsyms)
{
	struct code_hints hints = { .machine = IMAGE_MACHINE_AARCH64, .kallsyms = kallsyms };
	struct placements placements = { 0 };
	struct notes notes = { 0 };
	const char *sought;

	wanted.end = wanted.start + 0x100000;
	if (passed(tcsi_finder_place(finder, &wanted, &hints, &placements, &sought, &notes)))
		for (size_t i = 0; i < placements.list.count; i++)
			if (placements.list.items[i].image)
				walk(placements.list.items[i].image);
	free(placements.list.items);
	tcsi_notes_clear(&notes);
}

static void place_kernel(struct finder *finder, const char *kallsyms)
{
	place(finder,
	      (struct wanted_code){ .kind = CODE_KERNEL,
				    .path = "[kernel.kallsyms]",
				    .start = KERNEL_START,
				    .anchor = "_stext",
				    .anchor_address = KERNEL_START },
	      kallsyms);
	place(finder,
	      (struct wanted_code){ .kind = CODE_MODULE, .path = "/a.ko", .start = MODULE_START },
	      kallsyms);
	place(finder, (struct wanted_code){ .kind = CODE_VDSO, .path = "[vdso]", .start = 0x10000 },
	      kallsyms);
}

static void try_elf(struct finder *finder, const uint8_t *data, size_t size)
{
	const uint8_t *zero = memrchr(data, 0, size);
	size_t used = zero ? (size_t)(zero + 1 - data) : size;
	char *kallsyms = strndup((const char *)data + used, size - used);
	struct tcs_image *image;

	REQUIRE(kallsyms);
	write_scratch("a.ko", data, size);
	/* A file that is refused here can still be found in the sysroot. */
	if (passed(tcsi_finder_add_file(finder, scratch_path("a.ko"), &image)) && image)
		walk(image);
	place(finder, (struct wanted_code){ .kind = CODE_FILE, .path = "/a.ko", .start = 0x400000 },
	      NULL);
	place_kernel(finder, *kallsyms ? kallsyms : USUAL_KALLSYMS);
	free(kallsyms);
	/* Or a later input would find it, and its failure could not be replayed. */
	remove(scratch_path("a.ko"));
}

static void try_text(struct finder *finder, const uint8_t *data, size_t size)
{
	static const uint8_t code[4096];
	char *text = strndup((const char *)data, size);
	struct kallsyms table = { 0 };
	struct tcs_image *image;

	REQUIRE(text);
	if (passed(tcsi_kallsyms_parse(&table, text))) {
		tcsi_kallsyms_in_module(&table, "first", "a");
		tcsi_kallsyms_exported(&table, "_mcount", true);
		tcsi_kallsyms_shift(&table, KERNEL_START - tcsi_kallsyms_anchor(&table, "_stext"));
	}
	tcsi_kallsyms_clear(&table);
	must(tcsi_finder_add_file(finder, fixture_path("kernel/vmlinux"), &image));
	place_kernel(finder, text);
	free(text);

	mkdir(scratch_path("tmp"), 0700);
	write_scratch("tmp/perf-1.map", data, size);
	must(tcsi_image_from_memory("jit", code, sizeof(code), 0x1000, &image));
	must(tcsi_finder_name_jit(finder, 1, NULL, image));
	walk(image);
	tcsi_image_free(image);
}

static bool is_packed(const uint8_t *data, size_t size)
{
	struct byte_source source = memory_source("input", data, size);
	struct file_map map;
	bool packed = !passed(tcsi_file_map_unpack(&source, &map)) || map.bytes;

	tcsi_file_map_close(&map);
	return packed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct finder *finder;

	if (size < 4)
		return -1;
	must(tcsi_finder_new(&finder));
	must(tcsi_finder_add_sysroot(finder, scratch_path("")));
	if (memcmp(data, "\177ELF", 4) == 0 || is_packed(data, size))
		try_elf(finder, data, size);
	else
		try_text(finder, data, size);
	tcsi_finder_free(finder);
	return 0;
}
