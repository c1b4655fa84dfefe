// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/sections.h"

#include <stdlib.h>

#include "util/text.h"

#define TABLE_NAME ".shstrtab"

bool tcsi_is_debug_section(const struct elf_section *section, const char *name)
{
	return section->header.sh_type != SHT_NOBITS &&
	       (!strcmp(section->name, name) ||
		(starts_with(section->name, ".z") && !strcmp(section->name + 2, name + 1)));
}

struct cursor tcsi_section_contents(const struct elf_section *section)
{
	const Elf_Data *data;
	GElf_Shdr header;

	/* Nothing tells whether this was done before, and then it fails without harm. */
	if (starts_with(section->name, ".z"))
		elf_compress_gnu(section->handle, 0, 0);
	if (!gelf_getshdr(section->handle, &header) ||
	    (header.sh_flags & SHF_COMPRESSED && elf_compress(section->handle, 0, 0) < 0))
		return (struct cursor){ 0 };
	data = elf_getdata(section->handle, NULL);
	if (!data || !data->d_buf)
		return (struct cursor){ 0 };
	return (struct cursor){ data->d_buf, (const uint8_t *)data->d_buf + data->d_size, false };
}

struct cursor tcsi_debug_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (tcsi_is_debug_section(&file->sections[i], name))
			return tcsi_section_contents(&file->sections[i]);
	return (struct cursor){ 0 };
}

const char *tcsi_load_debug_sections(struct elf_file *file)
{
	if (!tcsi_elf_load_dwarf(file))
		return "changed while it was read";
	for (size_t i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if ((starts_with(section->name, ".debug_info") ||
		     starts_with(section->name, ".debug_str")) &&
		    section->header.sh_flags & SHF_COMPRESSED &&
		    !tcsi_section_contents(section).next)
			return "is compressed in a way that this libelf cannot read";
	}
	return NULL;
}

static Elf_Scn *add_section(Elf *elf, size_t name, uint32_t type, struct cursor bytes)
{
	GElf_Shdr header = { .sh_name = (uint32_t)name,
			     .sh_type = type,
			     .sh_size = (size_t)(bytes.end - bytes.next) };
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): libdw only reads it */
	data->d_buf = (void *)(uintptr_t)bytes.next;
	data->d_size = (size_t)header.sh_size;
	return section;
}

bool tcsi_dwarf_view_open(struct dwarf_view *view, const struct elf_file *like,
			  const struct view_section *sections, size_t count)
{
	GElf_Ehdr header = { .e_type = ET_REL, .e_shstrndx = 1 };
	size_t size = sizeof(TABLE_NAME);
	char *end;

	for (size_t i = 0; i < count; i++)
		size += strlen(sections[i].name) + 1;
	*view = (struct dwarf_view){ .elf = elf_clone(like->elf, ELF_C_EMPTY),
				     .names = calloc(size, 1) };
	memcpy(header.e_ident, like->header.e_ident, EI_NIDENT);
	if (!view->elf || !view->names || !gelf_newehdr(view->elf, header.e_ident[EI_CLASS]) ||
	    !gelf_update_ehdr(view->elf, &header) ||
	    !add_section(view->elf, 0, SHT_STRTAB,
			 (struct cursor){ (uint8_t *)view->names, (uint8_t *)view->names + size,
					  false }))
		return false;
	end = stpcpy(view->names, TABLE_NAME) + 1;
	for (size_t i = 0; i < count; i++) {
		if (sections[i].bytes.next != sections[i].bytes.end &&
		    !add_section(view->elf, (size_t)(end - view->names), SHT_PROGBITS,
				 sections[i].bytes))
			return false;
		end = stpcpy(end, sections[i].name) + 1;
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf;
}

void tcsi_dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	free(view->names);
	*view = (struct dwarf_view){ 0 };
}
