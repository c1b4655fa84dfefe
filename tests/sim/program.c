// SPDX-License-Identifier: BSD-3-Clause
#include "program.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

static void read_build_id(struct program *program, Elf *elf, const GElf_Phdr *part)
{
	Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)part->p_offset, (size_t)part->p_filesz,
					       ELF_T_NHDR);
	size_t at = 0, name, value;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name, &value))) {
		if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > MAX_BUILD_ID)
			continue;
		memcpy(program->build_id, (const char *)notes->d_buf + value, note.n_descsz);
		program->build_id_size = (uint8_t)note.n_descsz;
	}
}

void program_load(struct program *program, const char *path)
{
	GElf_Ehdr header;
	GElf_Phdr part;
	Elf *elf;

	*program =
		(struct program){ .path = path, .name = last_part(path), .file = read_file(path) };
	elf_version(EV_CURRENT);
	elf = elf_memory((char *)program->file.items, program->file.count);
	if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header.e_machine != EM_AARCH64 && header.e_machine != EM_ARM))
		fail("%s is not a little-endian Arm or AArch64 ELF file", path);
	program->aarch64 = header.e_machine == EM_AARCH64;
	program->position_independent = header.e_type == ET_DYN;
	program->entry = header.e_entry;
	for (int i = 0; gelf_getphdr(elf, i, &part); i++) {
		if (part.p_type == PT_NOTE)
			read_build_id(program, elf, &part);
		if (part.p_type == PT_INTERP && part.p_offset < program->file.count)
			program->interpreter = (const char *)program->file.items + part.p_offset;
		if (part.p_type != PT_LOAD || !(part.p_flags & PF_X))
			continue;
		if (part.p_offset > program->file.count ||
		    part.p_filesz > program->file.count - part.p_offset)
			fail("%s is truncated", path);
		APPEND(&program->segments,
		       (struct segment){ part.p_vaddr, part.p_offset, part.p_filesz });
	}
	elf_end(elf);
	if (!program->segments.count)
		fail("%s has no executable segment", path);
}

void program_free(struct program *program)
{
	free(program->file.items);
	free(program->segments.items);
}

uint64_t program_symbol(const struct program *program, const char *name)
{
	Elf *elf = elf_memory((char *)program->file.items, program->file.count);
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			if (strcmp(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0) {
				elf_end(elf);
				return symbol.st_value + program->bias;
			}
		}
	}
	fail("%s has no symbol %s", program->path, name);
}

bool program_fetch(const struct program *program, uint64_t address, uint32_t *word)
{
	for (size_t i = 0; i < program->segments.count; i++) {
		const struct segment *segment = &program->segments.items[i];
		uint64_t at = address - program->bias - segment->address;

		if (at >= segment->size)
			continue;
		*word = 0;
		for (unsigned byte = 0; byte < 4 && at + byte < segment->size; byte++)
			*word |= (uint32_t)program->file.items[segment->offset + at + byte]
				 << 8 * byte;
		return true;
	}
	return false;
}
