/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_TABLES_H
#define TCS_IMAGE_ELF_TABLES_H

#include "image/elf/file.h"

/* Symbols and relocations, found by section or, when those are gone, through PT_DYNAMIC. */
struct elf_symbols {
	Elf_Data *entries; /* NULL if there are none */
	Elf_Data *strings;
};

struct elf_symbols tcsi_elf_symbols(const struct elf_file *file, uint32_t section_type);

/* For look-up by a relocation's index only: the table may run on past its last symbol. */
struct elf_symbols tcsi_elf_imports(const struct elf_file *file);

/* The symbol's name, "" if that is unreadable; NULL past the last symbol. */
const char *tcsi_elf_symbol(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol);

/* The value of a tag in the dynamic section; 0 if it is not there. */
uint64_t tcsi_elf_dynamic(const struct elf_file *file, int64_t tag);

#endif
