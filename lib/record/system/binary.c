// SPDX-License-Identifier: BSD-3-Clause
#include "record/system/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/system/system.h"
#include "util/array.h"
#include "util/files.h"

#define OWN_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB)
#define LONGEST_NOTES 4096

bool tcsi_binary_read(const struct board_binary *binary, uint64_t offset, void *bytes, size_t size)
{
	if (binary->memory)
		return memcpy(bytes, binary->memory + offset, size);
	return offset <= INT64_MAX &&
	       pread(binary->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool is_wide(const struct board_binary *binary)
{
	return binary->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static bool read_header(struct board_binary *binary)
{
	Elf64_Ehdr *header = &binary->header;
	Elf32_Ehdr narrow;

	if (!tcsi_binary_read(binary, 0, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_DATA] != OWN_BYTE_ORDER)
		return false;
	if (is_wide(binary))
		return true;
	memcpy(&narrow, header, sizeof(narrow));
	header->e_phoff = narrow.e_phoff;
	header->e_phnum = narrow.e_phnum;
	header->e_shoff = narrow.e_shoff;
	header->e_shnum = narrow.e_shnum;
	return true;
}

bool tcsi_binary_open(struct board_binary *binary, const char *path)
{
	char full[2 * PATH_MAX];

	*binary = (struct board_binary){ .fd = -1 };
	snprintf(full, sizeof(full), "%s%s", *path == '/' ? tcsi_sys_root() : "", path);
	binary->fd = tcsi_open_regular(full);
	if (binary->fd >= 0 && read_header(binary))
		return true;
	if (binary->fd >= 0 || errno == EISDIR) {
		tcsi_binary_close(binary);
		errno = ENOEXEC;
	}
	return false;
}

void tcsi_binary_close(struct board_binary *binary)
{
	tcsi_close_once(&binary->fd);
}

static bool read_entry(const struct board_binary *binary, uint64_t table, size_t index, void *entry,
		       size_t size)
{
	return tcsi_binary_read(binary, table + (uint64_t)index * size, entry, size);
}

bool tcsi_binary_segment(const struct board_binary *binary, size_t index, Elf64_Phdr *segment)
{
	uint64_t table = binary->header.e_phoff;
	Elf32_Phdr narrow;

	if (index >= binary->header.e_phnum)
		return false;
	if (is_wide(binary))
		return read_entry(binary, table, index, segment, sizeof(*segment));
	if (!read_entry(binary, table, index, &narrow, sizeof(narrow)))
		return false;
	*segment = (Elf64_Phdr){ .p_type = narrow.p_type,
				 .p_flags = narrow.p_flags,
				 .p_offset = narrow.p_offset,
				 .p_vaddr = narrow.p_vaddr,
				 .p_filesz = narrow.p_filesz,
				 .p_align = narrow.p_align };
	return true;
}

static bool read_section(const struct board_binary *binary, size_t index, Elf64_Shdr *section)
{
	uint64_t table = binary->header.e_shoff;
	Elf32_Shdr narrow;

	if (index >= binary->header.e_shnum)
		return false;
	if (is_wide(binary))
		return read_entry(binary, table, index, section, sizeof(*section));
	if (!read_entry(binary, table, index, &narrow, sizeof(narrow)))
		return false;
	*section = (Elf64_Shdr){ .sh_type = narrow.sh_type,
				 .sh_offset = narrow.sh_offset,
				 .sh_size = narrow.sh_size,
				 .sh_link = narrow.sh_link };
	return true;
}

/* With a NUL after it. A section that the file does not hold is made empty. */
static char *load_section(const struct board_binary *binary, Elf64_Shdr *section)
{
	struct stat status;
	char *bytes;

	if (fstat(binary->fd, &status) != 0 ||
	    section->sh_size > MIN((uint64_t)status.st_size, (uint64_t)INT32_MAX))
		section->sh_size = 0;
	bytes = calloc((size_t)section->sh_size + 1, 1);
	if (bytes && !tcsi_binary_read(binary, section->sh_offset, bytes, (size_t)section->sh_size))
		section->sh_size = 0;
	return bytes;
}

static Elf64_Sym symbol_at(const struct board_binary *binary, const char *bytes)
{
	Elf32_Sym narrow;
	Elf64_Sym symbol;

	if (is_wide(binary)) {
		memcpy(&symbol, bytes, sizeof(symbol));
		return symbol;
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	/* Bit 0 marks Thumb code. */
	return (Elf64_Sym){ .st_name = narrow.st_name,
			    .st_info = narrow.st_info,
			    .st_shndx = narrow.st_shndx,
			    .st_value = narrow.st_value & ~1U,
			    .st_size = narrow.st_size };
}

bool tcsi_binary_functions(const struct board_binary *binary, const char *name,
			   bool (*found)(void *data, uint64_t address, uint64_t size), void *data)
{
	size_t step = is_wide(binary) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	Elf64_Shdr table, strings;
	bool ok = true;

	for (size_t i = 0; ok && read_section(binary, i, &table); i++) {
		char *symbols, *names;

		if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
		    !read_section(binary, table.sh_link, &strings))
			continue;
		symbols = load_section(binary, &table);
		names = load_section(binary, &strings);
		ok = symbols && names;
		for (size_t at = 0; ok && at + step <= table.sh_size; at += step) {
			Elf64_Sym symbol = symbol_at(binary, symbols + at);

			if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
			    symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings.sh_size &&
			    strcmp(names + symbol.st_name, name) == 0)
				ok = found(data, symbol.st_value, symbol.st_size);
		}
		free(symbols);
		free(names);
	}
	return ok;
}

static bool search_notes(const uint8_t *notes, size_t size, uint64_t alignment, struct build_id *id)
{
	uint64_t mask = alignment == 8 ? 7 : 3;
	Elf32_Nhdr note;

	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		uint64_t name = at + sizeof(note), value;

		memcpy(&note, notes + at, sizeof(note));
		value = (name + note.n_namesz + mask) & ~mask;
		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && note.n_descsz &&
		    memcmp(notes + name, "GNU", 4) == 0) {
			id->size = (uint8_t)MIN(note.n_descsz, BUILD_ID_LONGEST);
			memcpy(id->bytes, notes + value, id->size);
			return true;
		}
		at = (value + note.n_descsz + mask) & ~mask;
	}
	return false;
}

static bool read_build_id(struct board_binary *binary, struct build_id *id)
{
	uint8_t notes[LONGEST_NOTES];
	Elf64_Phdr segment;

	*id = (struct build_id){ 0 };
	if (!read_header(binary))
		return false;
	for (size_t i = 0; tcsi_binary_segment(binary, i, &segment); i++) {
		size_t size = (size_t)MIN(segment.p_filesz, sizeof(notes));

		if (segment.p_type == PT_NOTE &&
		    tcsi_binary_read(binary, segment.p_offset, notes, size) &&
		    search_notes(notes, size, segment.p_align, id))
			return true;
	}
	/* A module has only sections. */
	for (size_t i = 0; !binary->header.e_phnum && i < binary->header.e_shnum; i++) {
		Elf64_Shdr section;

		if (read_section(binary, i, &section) && section.sh_type == SHT_NOTE &&
		    section.sh_size <= sizeof(notes) &&
		    tcsi_binary_read(binary, section.sh_offset, notes, (size_t)section.sh_size) &&
		    search_notes(notes, (size_t)section.sh_size, 4, id))
			return true;
	}
	return false;
}

bool tcsi_elf_build_id(int fd, struct build_id *id)
{
	return read_build_id(&(struct board_binary){ .fd = fd }, id);
}

bool tcsi_vdso_build_id(struct build_id *id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it */
	const uint8_t *memory = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);

	return read_build_id(&(struct board_binary){ .fd = -1, .memory = memory }, id);
}

bool tcsi_notes_build_id(int fd, struct build_id *id)
{
	uint8_t notes[LONGEST_NOTES];
	ssize_t size = read(fd, notes, sizeof(notes));

	*id = (struct build_id){ 0 };
	return size > 0 && search_notes(notes, (size_t)size, 4, id);
}
