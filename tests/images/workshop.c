// SPDX-License-Identifier: BSD-3-Clause
#include "workshop.h"

#include <elf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];
static char origin[PATH_MAX];

static void run_with(const char *redirection, const char *format, va_list arguments)
	PRINTF_LIKE(2, 0);

static void run_with(const char *redirection, const char *format, va_list arguments)
{
	char command[2 * PATH_MAX];
	char whole[3 * PATH_MAX];

	vsnprintf(command, sizeof(command), format, arguments);
	snprintf(whole, sizeof(whole), "(%s) %s", command, redirection);
	ck_assert_msg(!system(whole), "failed: %s", command);
}

void run(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	run_with("", format, arguments);
	va_end(arguments);
}

static FILE *take_output(void)
{
	FILE *file = fopen("output", "r");

	ck_assert_ptr_nonnull(file);
	unlink("output");
	return file;
}

FILE *output_of(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	run_with(">output", format, arguments);
	va_end(arguments);
	return take_output();
}

uint64_t number_from(const char *format, ...)
{
	va_list arguments;
	char line[256];
	FILE *file;

	va_start(arguments, format);
	run_with(">output", format, arguments);
	va_end(arguments);
	file = take_output();
	ck_assert_msg(next_line(file, line, sizeof(line)), "no output from %s", format);
	fclose(file);
	return strtoull(line, NULL, 16);
}

uint64_t address_of(const char *path, const char *symbol)
{
	return number_from(A64 "nm %s | grep ' %s$'", path, symbol) & ~UINT64_C(1);
}

bool next_line(FILE *file, char *line, int size)
{
	if (!fgets(line, size, file))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

static void enter(void)
{
	const char *temporary = getenv("TMPDIR");

	snprintf(folder, sizeof(folder), "%s/tracecs-images-XXXXXX",
		 temporary ? temporary : "/tmp");
	ck_assert(getcwd(origin, sizeof(origin)) && mkdtemp(folder));
	setenv("LC_ALL", "C", 1);
	run("cp -R '%s' '%s/src'", source_path("tests/images"), folder);
	run("chmod -R u+w '%s'", folder);
	ck_assert(!chdir(folder));
}

static void leave(void)
{
	ck_assert(!chdir(origin));
	run("rm -rf '%s'", folder);
}

void use_workshop(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, enter, leave);
}

struct tcs_image *open_image(const char *path)
{
	struct tcs_image *image = NULL;

	ck_assert_ok(tcsi_image_open_elf(path, &image));
	return image;
}

void patch(const char *path, size_t offset, unsigned value)
{
	run("printf '\\%o\\%o' | dd of=%s bs=1 seek=%zu conv=notrunc 2>/dev/null", value & 0xff,
	    value >> 8, path, offset);
}

void remove_section_headers(const char *path)
{
	FILE *file = fopen(path, "r+");
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	ck_assert(file && fread(&header, sizeof(header), 1, file) == 1);
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
		header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
	else
		header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
	rewind(file);
	ck_assert(fwrite(&header, sizeof(header), 1, file) == 1 && !fclose(file));
}

size_t check_tiling(struct tcs_image *image)
{
	size_t count;
	const struct image_segment *segments = tcsi_image_segments(image, &count);
	size_t functions = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t end = segments[i].address + segments[i].size;

		for (uint64_t at = segments[i].address; at < end; functions++) {
			const struct tcs_function *found = tcsi_image_function(image, at, true);

			if (!found || found->start != at || found->end <= at || found->end > end ||
			    !*found->name ||
			    tcsi_image_function(image, found->end - 1, true) != found)
				ck_abort_msg("no proper tile at %#llx", (unsigned long long)at);
			at = found->end;
		}
	}
	return functions;
}
