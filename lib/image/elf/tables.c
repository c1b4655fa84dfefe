// SPDX-License-Identifier: BSD-3-Clause
#include "image/elf/tables.h"

#include <limits.h>

#include "util/array.h"

uint64_t tcsi_elf_dynamic(const struct elf_file *file, int64_t tag)
{
	const GElf_Phdr *program = tcsi_elf_program(file, PT_DYNAMIC);
	unsigned size = elf_address_size(file);
	struct cursor entries;

	if (!program)
		return 0;
	entries = tcsi_elf_bytes_at(file, program->p_vaddr, program->p_filesz);
	for (;;) {
		uint64_t found = tcsi_elf_number(file, &entries, size);
		uint64_t value = tcsi_elf_number(file, &entries, size);

		if (entries.overrun || found == DT_NULL)
			return 0;
		if (found == (uint64_t)tag)
			return value;
	}
}

/* The table ends with the chain of the highest bucket, whose last word has bit 0 set. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t address)
{
	struct cursor table = tcsi_elf_bytes_at(file, address, UINT64_MAX);
	uint64_t buckets = tcsi_elf_number(file, &table, 4);
	uint64_t first = tcsi_elf_number(file, &table, 4);
	uint64_t bloom_words = tcsi_elf_number(file, &table, 4);
	uint64_t last = 0;

	tcsi_read_block(&table, 4 + bloom_words * elf_address_size(file));
	for (; buckets && !table.overrun; buckets--) {
		uint64_t chain = tcsi_elf_number(file, &table, 4);

		last = MAX(last, chain);
	}
	if (last < first)
		return first;
	tcsi_read_block(&table, (last - first) * 4);
	while (!table.overrun && !(tcsi_elf_number(file, &table, 4) & 1))
		last++;
	return table.overrun ? 0 : last + 1;
}

static uint64_t dynamic_symbol_count(const struct elf_file *file)
{
	uint64_t address = tcsi_elf_dynamic(file, DT_HASH);
	struct cursor table;

	if (address) {
		table = tcsi_elf_bytes_at(file, address + 4, 4);
		return tcsi_elf_number(file, &table, 4);
	}
	address = tcsi_elf_dynamic(file, DT_GNU_HASH);
	return address ? count_by_gnu_hash(file, address) : 0;
}

/* A final NUL bounds every name at once. */
static struct elf_symbols checked_symbols(Elf_Data *entries, Elf_Data *strings)
{
	if (!strings || !strings->d_buf || !strings->d_size ||
	    ((const char *)strings->d_buf)[strings->d_size - 1])
		return (struct elf_symbols){ 0 };
	return (struct elf_symbols){ entries, strings };
}

/* The first `count` dynamic symbols, or as many as their segment holds. */
static struct elf_symbols dynamic_symbols(const struct elf_file *file, uint64_t count)
{
	size_t entry_size = elf_address_size(file) == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint64_t address = tcsi_elf_dynamic(file, DT_SYMTAB);
	struct cursor bytes = tcsi_elf_bytes_at(file, address, count * entry_size);
	size_t size = (size_t)(bytes.end - bytes.next) / entry_size * entry_size;

	if (!address)
		return (struct elf_symbols){ 0 };
	return checked_symbols(tcsi_elf_table_at(file, address, size, ELF_T_SYM),
			       tcsi_elf_table_at(file, tcsi_elf_dynamic(file, DT_STRTAB),
						 tcsi_elf_dynamic(file, DT_STRSZ), ELF_T_BYTE));
}

struct elf_symbols tcsi_elf_symbols(const struct elf_file *file, uint32_t section_type)
{
	const struct elf_section *section = tcsi_elf_section_of_type(file, section_type);

	if (!file->section_count && section_type == SHT_DYNSYM)
		return dynamic_symbols(file, dynamic_symbol_count(file));
	if (!section || section->header.sh_link >= file->section_count)
		return (struct elf_symbols){ 0 };
	return checked_symbols(elf_getdata(section->handle, NULL),
			       elf_getdata(file->sections[section->header.sh_link].handle, NULL));
}

struct elf_symbols tcsi_elf_imports(const struct elf_file *file)
{
	/* The GNU hash table of a program that exports nothing does not count its imports. */
	return file->section_count ? tcsi_elf_symbols(file, SHT_DYNSYM)
				   : dynamic_symbols(file, UINT32_MAX);
}

const char *tcsi_elf_symbol(const struct elf_symbols *symbols, size_t index, GElf_Sym *symbol)
{
	if (!symbols->entries || index > INT_MAX ||
	    !gelf_getsym(symbols->entries, (int)index, symbol))
		return NULL;
	if (symbol->st_name >= symbols->strings->d_size)
		return "";
	return (const char *)symbols->strings->d_buf + symbol->st_name;
}
