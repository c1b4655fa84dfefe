// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/file.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"

static const struct {
	unsigned number;
	char name[12];
} machines[] = {
	{ EM_X86_64, "x86-64" }, { EM_386, "x86" },     { EM_RISCV, "RISC-V" },
	{ EM_MIPS, "MIPS" },     { EM_PPC, "PowerPC" }, { EM_PPC64, "PowerPC64" },
	{ EM_S390, "s390" },     { EM_SPARC, "SPARC" }, { EM_SPARCV9, "SPARC64" },
	{ EM_68K, "m68k" },      { EM_SH, "SuperH" },   { EM_XTENSA, "Xtensa" },
	{ EM_AVR, "AVR" },       { EM_BPF, "BPF" },     { 258, "LoongArch" },
};

struct tcs_error *tcsi_elf_truncated(const struct elf_file *file, const char *path,
				     const char *part)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: truncated ELF file: its %zu bytes do not hold all of its %s; "
			  "copy or build it again",
			  path, file->map.size, part);
}

static struct tcs_error *damaged(const char *path, const char *part)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: damaged ELF file: cannot read its %s; copy or build it again", path,
			  part);
}

static struct tcs_error *check_machine(unsigned machine, const char *path)
{
	static const char remedy[] = "give the file that ran on the traced machine";

	if (machine == EM_ARM || machine == EM_AARCH64)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(machines); i++)
		if (machines[i].number == machine)
			return tcsi_error(TCS_ERROR_UNSUPPORTED,
					  "%s: an ELF file for %s, not for Arm or AArch64; %s",
					  path, machines[i].name, remedy);
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "%s: an ELF file for machine %u, not for Arm or AArch64; %s", path,
			  machine, remedy);
}

static struct tcs_error *not_elf(const char *path)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: not an ELF file; give the linked program, or load plain code, Intel "
			  "HEX or S-records as a raw image",
			  path);
}

/* libelf reads these as it opens the file, before it can be asked where they are. */
static struct tcs_error *load_section_headers(struct elf_file *file)
{
	const uint8_t *bytes = file->map.bytes;
	bool wide = bytes[EI_CLASS] == ELFCLASS64;
	struct cursor header = { bytes + (wide ? offsetof(Elf64_Ehdr, e_shoff)
					       : offsetof(Elf32_Ehdr, e_shoff)),
				 bytes + sizeof(Elf64_Ehdr), false };
	uint64_t offset, count;

	memcpy(file->header.e_ident, bytes, EI_NIDENT);
	offset = tcsi_elf_number(file, &header, wide ? 8 : 4);
	tcsi_read_block(&header, offsetof(Elf64_Ehdr, e_shnum) - offsetof(Elf64_Ehdr, e_flags));
	count = tcsi_elf_number(file, &header, 2);
	/* A count of 0 stands for one that is too large for its field. */
	return offset ? tcsi_file_map_load(&file->map, offset,
					   count ? count * sizeof(Elf64_Shdr) : UINT64_MAX)
		      : NULL;
}

static struct tcs_error *read_header(struct elf_file *file, const char *path)
{
	struct file_map *map = &file->map;
	struct tcs_error *error = tcsi_file_map_load(map, 0, sizeof(Elf64_Ehdr));

	if (error)
		return error;
	if (map->size < SELFMAG || memcmp(map->bytes, ELFMAG, SELFMAG) != 0)
		return not_elf(path);
	if (map->size < sizeof(Elf64_Ehdr))
		return tcsi_elf_truncated(file, path, "headers");
	error = load_section_headers(file);
	if (error)
		return error;
	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)map->bytes, map->size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return damaged(path, "header");
	return check_machine(file->header.e_machine, path);
}

static struct tcs_error *read_programs(struct elf_file *file, const char *path)
{
	size_t count = file->header.e_phnum;
	struct tcs_error *error;

	if (!count)
		return NULL;
	if (count == PN_XNUM && elf_getphdrnum(file->elf, &count))
		return damaged(path, "program headers");
	if (!elf_holds(file, file->header.e_phoff,
		       (uint64_t)count * gelf_fsize(file->elf, ELF_T_PHDR, 1, EV_CURRENT)))
		return tcsi_elf_truncated(file, path, "program headers");
	error = tcsi_file_map_load(&file->map, file->header.e_phoff,
				   (uint64_t)count * sizeof(Elf64_Phdr));
	if (error)
		return error;
	file->programs = calloc(count + 1, sizeof(*file->programs));
	if (!file->programs)
		return tcsi_error_memory();
	for (size_t i = 0; i < count; i++)
		if (!gelf_getphdr(file->elf, (int)i, &file->programs[i]))
			return damaged(path, "program headers");
	file->program_count = count;
	return NULL;
}

static struct tcs_error *read_sections(struct elf_file *file, const char *path)
{
	struct tcs_error *error = NULL;
	GElf_Shdr name_table;
	size_t count;
	size_t names;

	if (!file->header.e_shoff)
		return NULL;
	/* libelf would report no sections at all, and the symbols would vanish unremarked. */
	if (!elf_holds(file, file->header.e_shoff,
		       gelf_fsize(file->elf, ELF_T_SHDR, file->header.e_shnum, EV_CURRENT)))
		return tcsi_elf_truncated(file, path, "section headers");
	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names))
		return damaged(path, "section headers");
	if (gelf_getshdr(elf_getscn(file->elf, names), &name_table))
		error = tcsi_file_map_load(&file->map, name_table.sh_offset, name_table.sh_size);
	if (error)
		return error;
	file->sections = calloc(count + 1, sizeof(*file->sections));
	if (!file->sections)
		return tcsi_error_memory();
	for (size_t i = 0; i < count; i++) {
		struct elf_section *section = &file->sections[i];
		const GElf_Shdr *header = &section->header;

		section->handle = elf_getscn(file->elf, i);
		if (!section->handle || !gelf_getshdr(section->handle, &section->header))
			return damaged(path, "section headers");
		/* The other fields of an inactive section are undefined. */
		if (header->sh_type == SHT_NULL)
			section->header = (GElf_Shdr){ 0 };
		if (header->sh_type != SHT_NOBITS && header->sh_size &&
		    !elf_holds(file, header->sh_offset, header->sh_size))
			return tcsi_elf_truncated(file, path, "sections");
		section->name = elf_strptr(file->elf, names, header->sh_name);
		if (!section->name)
			section->name = "";
	}
	file->section_count = count > 1 ? count : 0;
	return NULL;
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct cursor notes;

	if (file->build_id.size || !elf_holds(file, offset, size))
		return;
	/* If the file has changed, loading its code will say so. */
	tcs_error_free(tcsi_file_map_load(&file->map, offset, size));
	notes = (struct cursor){ file->map.bytes + offset, file->map.bytes + offset + size, false };
	while (!notes.overrun) {
		uint64_t name_size = tcsi_elf_number(file, &notes, 4);
		uint64_t value_size = tcsi_elf_number(file, &notes, 4);
		uint64_t type = tcsi_elf_number(file, &notes, 4);
		struct cursor name = tcsi_read_block(&notes, (name_size + 3) & ~UINT64_C(3));
		struct cursor value = tcsi_read_block(&notes, value_size);

		if (!notes.overrun && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name.next, "GNU", 4)) {
			file->build_id.size = (uint8_t)MIN(value_size, BUILD_ID_LONGEST);
			memcpy(file->build_id.bytes, value.next, file->build_id.size);
			return;
		}
		tcsi_read_block(&notes, -value_size & 3);
	}
}

/* Sections first: the program headers of a debug file may describe the file it came from. */
static void read_build_id(struct elf_file *file)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].header.sh_type == SHT_NOTE)
			read_notes(file, file->sections[i].header.sh_offset,
				   file->sections[i].header.sh_size);
	for (size_t i = 0; i < file->program_count; i++)
		if (file->programs[i].p_type == PT_NOTE)
			read_notes(file, file->programs[i].p_offset, file->programs[i].p_filesz);
}

struct tcs_error *tcsi_elf_from_map(struct file_map map, const char *path, struct elf_file **file)
{
	struct elf_file *opened = calloc(1, sizeof(*opened));
	struct tcs_error *error;

	if (!opened) {
		tcsi_file_map_close(&map);
		return tcsi_error_memory();
	}
	opened->map = map;
	opened->path = strdup(path);
	error = opened->path ? read_header(opened, path) : tcsi_error_memory();
	if (!error)
		error = read_programs(opened, path);
	if (!error)
		error = read_sections(opened, path);
	if (error) {
		tcsi_elf_free(opened);
		return error;
	}
	read_build_id(opened);
	*file = opened;
	return NULL;
}

void tcsi_elf_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	tcsi_file_map_close(&file->map);
	tcs_error_free(file->late_error);
	tcsi_string_set_clear(&file->plain_names);
	free(file->path);
	free(file->programs);
	free(file->sections);
	free(file);
}

const struct elf_section *tcsi_elf_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (!strcmp(file->sections[i].name, name))
			return &file->sections[i];
	return NULL;
}

const struct elf_section *tcsi_elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].header.sh_type == type)
			return &file->sections[i];
	return NULL;
}

const GElf_Phdr *tcsi_elf_program(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->program_count; i++)
		if (file->programs[i].p_type == type)
			return &file->programs[i];
	return NULL;
}

static struct cursor part_of(const struct elf_file *file, uint64_t offset, uint64_t length,
			     uint64_t skip, uint64_t size)
{
	const uint8_t *start;

	if (!elf_holds(file, offset, length))
		return (struct cursor){ 0 };
	start = file->map.bytes + offset + skip;
	return (struct cursor){ start, start + MIN(size, length - skip), false };
}

struct cursor tcsi_elf_section_bytes(const struct elf_file *file, const struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS)
		return (struct cursor){ 0 };
	return part_of(file, section->header.sh_offset, section->header.sh_size, 0, UINT64_MAX);
}

struct cursor tcsi_elf_bytes_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < file->program_count; i++) {
		const GElf_Phdr *program = &file->programs[i];

		if (program->p_type == PT_LOAD && address - program->p_vaddr < program->p_filesz)
			return part_of(file, program->p_offset, program->p_filesz,
				       address - program->p_vaddr, size);
	}
	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *section = &file->sections[i].header;

		if (section->sh_flags & SHF_ALLOC && section->sh_type != SHT_NOBITS &&
		    address - section->sh_addr < section->sh_size)
			return part_of(file, section->sh_offset, section->sh_size,
				       address - section->sh_addr, size);
	}
	return (struct cursor){ 0 };
}

Elf_Data *tcsi_elf_table_at(const struct elf_file *file, uint64_t address, uint64_t size,
			    Elf_Type type)
{
	struct cursor bytes = tcsi_elf_bytes_at(file, address, size);

	if (!size || !bytes.next || (uint64_t)(bytes.end - bytes.next) != size)
		return NULL;
	return elf_getdata_rawchunk(file->elf, bytes.next - file->map.bytes, (size_t)size, type);
}

uint64_t tcsi_elf_number(const struct elf_file *file, struct cursor *cursor, unsigned size)
{
	uint64_t value = 0;

	if (file->header.e_ident[EI_DATA] != ELFDATA2MSB)
		return cursor_number(cursor, size);
	while (size--)
		value = value << 8 | cursor_byte(cursor);
	return value;
}
