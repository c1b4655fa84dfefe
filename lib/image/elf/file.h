/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_FILE_H
#define TCS_IMAGE_ELF_FILE_H

#include <gelf.h>

#include "image/elf/file_map.h"
#include "util/build_id.h"
#include "util/bytes.h"
#include "util/strings.h"

struct elf_section {
	Elf_Scn *handle;
	const char *name; /* never NULL */
	GElf_Shdr header;
};

/* An Arm or AArch64 ELF file with its headers read. It need not hold code. */
struct elf_file {
	char *path;
	uint64_t archive_offset; /* where it begins in an archive; else 0 */
	struct file_map map;
	Elf *elf;
	GElf_Ehdr header;
	GElf_Phdr *programs;
	size_t program_count;
	struct elf_section *sections; /* by index; none if the section headers were removed */
	size_t section_count;
	struct build_id build_id;
	struct string_set plain_names; /* of its symbols, without their versions */
	struct tcs_error *late_error; /* why its debug sections could not be read */
};

/* The file may be compressed. Large debug sections are left for tcsi_elf_load_dwarf(). */
struct tcs_error *tcsi_elf_open(const char *path, struct elf_file **file);

/* These are false if the file has changed since it was opened; `late_error` then says so. */
bool tcsi_elf_load_dwarf(struct elf_file *file);
bool tcsi_elf_load_all(struct elf_file *file);

/* Takes the map over, even on failure, and loads only the headers and the build ID into it. */
struct tcs_error *tcsi_elf_from_map(struct file_map map, const char *path, struct elf_file **file);
void tcsi_elf_free(struct elf_file *file);

struct tcs_error *tcsi_elf_truncated(const struct elf_file *file, const char *path,
				     const char *part);

/* The first of its name or type; NULL if there is none. */
const struct elf_section *tcsi_elf_section(const struct elf_file *file, const char *name);
const struct elf_section *tcsi_elf_section_of_type(const struct elf_file *file, uint32_t type);
const GElf_Phdr *tcsi_elf_program(const struct elf_file *file, uint32_t type);

/* Empty if the section is NULL or has no bytes in the file. */
struct cursor tcsi_elf_section_bytes(const struct elf_file *file,
				     const struct elf_section *section);

/* Whether its code was taken out, as from a separate debug file. */
bool tcsi_elf_is_debug_only(const struct elf_file *file);
/* Whether it is a supplement, a .dwo or a .dwp file, which only other DWARF refers to. */
bool tcsi_elf_is_debug_part(const struct elf_file *file);
bool tcsi_elf_has_symbols(const struct elf_file *file);
bool tcsi_elf_has_lines(const struct elf_file *file);
bool tcsi_elf_is_kernel(const struct elf_file *file);

/* Up to `size` of the bytes that are loaded at an address; empty if the file has none there. */
struct cursor tcsi_elf_bytes_at(const struct elf_file *file, uint64_t address, uint64_t size);

/* The same for a table of exactly `size` bytes, in the host's byte order; NULL on failure. */
Elf_Data *tcsi_elf_table_at(const struct elf_file *file, uint64_t address, uint64_t size,
			    Elf_Type type);

/* A number of up to eight bytes in the file's byte order. */
uint64_t tcsi_elf_number(const struct elf_file *file, struct cursor *cursor, unsigned size);

static inline bool elf_holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->map.size && size <= file->map.size - offset;
}

static inline bool elf_is_module(const struct elf_file *file)
{
	return file->header.e_type == ET_REL && tcsi_elf_section(file, ".modinfo");
}

static inline unsigned elf_address_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/* On Arm, bit 0 of a code address only says that the code is Thumb. */
static inline uint64_t elf_code_address(const struct elf_file *file, uint64_t address)
{
	return file->header.e_machine == EM_ARM ? address & UINT32_C(0xfffffffe) : address;
}

static inline bool section_is_code(const struct elf_section *section)
{
	return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR &&
	       section->header.sh_size;
}

#endif
