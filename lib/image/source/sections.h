/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_SECTIONS_H
#define TCS_IMAGE_SOURCE_SECTIONS_H

/* DWARF sections as bytes, and libdw's reading of any choice of them. */
#include <elfutils/libdw.h>

#include "image/elf/file.h"

/* Whether it has a name such as ".debug_line", or that of its compressed form. */
bool tcsi_is_debug_section(const struct elf_section *section, const char *name);

/* Decompressed; empty if that fails. The bytes live as long as the file. */
struct cursor tcsi_section_contents(const struct elf_section *section);

/* Those of the first section of that name; empty if there is none. */
struct cursor tcsi_debug_section(const struct elf_file *file, const char *name);

/* Why a file's DWARF cannot be read, as words to follow its path; or NULL. */
const char *tcsi_load_debug_sections(struct elf_file *file);

struct view_section {
	const char *name;
	struct cursor bytes; /* borrowed */
};

/* DWARF that is put together from sections, or parts of them, of several files. */
struct dwarf_view {
	Elf *elf;
	Dwarf *dwarf;
	char *names;
};

/* `like` gives the byte order and class. Close the view even if this fails. */
bool tcsi_dwarf_view_open(struct dwarf_view *view, const struct elf_file *like,
			  const struct view_section *sections, size_t count);

/* Accepts all zeros. */
void tcsi_dwarf_view_close(struct dwarf_view *view);

#endif
