// SPDX-License-Identifier: BSD-3-Clause
/* Which parts of an ELF file are read when. Nine tenths of a vmlinux are DWARF, often unused. */
#include <stdlib.h>

#include "image/elf/file.h"
#include "image/elf/unpack.h"
#include "util/array.h"
#include "util/text.h"
#include "util/text_sample.h"

/* A file with more DWARF than this is kept open, and that is read when a line is first needed. */
#define LARGE_DWARF (UINT64_C(16) << 20)

struct extent {
	uint64_t offset;
	uint64_t size;
};

struct extents {
	struct extent *items;
	size_t count;
	size_t capacity;
};

static bool is_dwarf(const struct elf_section *section)
{
	return section->header.sh_type != SHT_NOBITS && !(section->header.sh_flags & SHF_ALLOC) &&
	       (starts_with(section->name, ".debug_") || starts_with(section->name, ".zdebug_"));
}

/* Where variables are, how to unwind, and macros: lines and inlined calls need none of these. */
static bool is_never_read(const struct elf_section *section)
{
	return !(section->header.sh_flags & SHF_COMPRESSED) &&
	       (starts_with(section->name, ".debug_loc") ||
		starts_with(section->name, ".debug_mac") || !strcmp(section->name, ".debug_frame"));
}

static struct tcs_error *load_around(struct file_map *map, struct extents *left_out)
{
	struct tcs_error *error = NULL;
	uint64_t reached = 0;

	SORT_BY_ADDRESS(left_out);
	for (size_t i = 0; !error && i < left_out->count; i++) {
		const struct extent *extent = &left_out->items[i];

		if (extent->offset > reached)
			error = tcsi_file_map_load(map, reached, extent->offset - reached);
		reached = MAX(reached, extent->offset + extent->size);
	}
	return error ? error : tcsi_file_map_load(map, reached, UINT64_MAX);
}

static struct tcs_error *load_at_open(struct elf_file *file)
{
	struct extents dwarf = { 0 };
	struct tcs_error *error = NULL;
	uint64_t size = 0;

	for (size_t i = 0; !error && i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if (!is_dwarf(&file->sections[i]) || !header->sh_size)
			continue;
		size += header->sh_size;
		if (!ARRAY_PUSH(&dwarf, (struct extent){ header->sh_offset, header->sh_size }))
			error = tcsi_error_memory();
	}
	if (!error)
		error = size > LARGE_DWARF ? load_around(&file->map, &dwarf)
					   : tcsi_file_map_load(&file->map, 0, UINT64_MAX);
	if (size <= LARGE_DWARF)
		tcsi_file_map_finish(&file->map);
	free(dwarf.items);
	return error;
}

struct tcs_error *tcsi_elf_open(const char *path, struct elf_file **file)
{
	struct elf_file *opened = NULL;
	struct byte_source source;
	struct file_map map;
	struct tcs_error *error = tcsi_file_map_open_unpacked(&map, path);

	if (error)
		return error;
	source = tcsi_file_map_source(&map, path);
	error = tcsi_refuse_mangled(&source);
	if (error)
		tcsi_file_map_close(&map);
	else
		error = tcsi_elf_from_map(map, path, &opened);
	if (opened)
		error = load_at_open(opened);
	if (error)
		tcsi_elf_free(opened);
	else
		*file = opened;
	return error;
}

bool tcsi_elf_load_dwarf(struct elf_file *file)
{
	for (size_t i = 0; !file->late_error && i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (is_dwarf(section) && !is_never_read(section))
			file->late_error = tcsi_file_map_load(&file->map, section->header.sh_offset,
							      section->header.sh_size);
	}
	tcsi_file_map_finish(&file->map);
	return !file->late_error;
}

bool tcsi_elf_load_all(struct elf_file *file)
{
	if (!file->late_error)
		file->late_error = tcsi_file_map_load(&file->map, 0, UINT64_MAX);
	tcsi_file_map_finish(&file->map);
	return !file->late_error;
}
