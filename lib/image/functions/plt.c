// SPDX-License-Identifier: BSD-3-Clause
/*
 * Stubs are recognised by their instructions and named by the relocation of the GOT slot that they
 * load. Counting entries would go wrong, since their size and order vary with linker and options.
 */
#include "image/functions/claims.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "image/elf/tables.h"
#include "image/instructions/isa.h"

#define A64_AUTIA1716 0xd503219f
#define A64_AUTIB1716 0xd50321df
#define A64_BR_X17 0xd61f0220
#define T32_BX_PC 0x4778

struct stub {
	uint64_t slot;
	uint64_t start;
	uint64_t end;
};

struct search {
	const struct elf_file *file;
	const struct claims *symbols;
	struct elf_symbols imports;
	ARRAY(struct stub) stubs;
	struct claims *named;
};

struct words {
	struct cursor bytes;
	uint64_t address;
};

/* Steps over the next word if it matches. */
static bool accept(struct words *words, uint32_t mask, uint32_t value, uint32_t *word)
{
	if (words->bytes.end - words->bytes.next < 4 || (load32(words->bytes.next) & mask) != value)
		return false;
	if (word)
		*word = load32(words->bytes.next);
	words->bytes.next += 4;
	words->address += 4;
	return true;
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716;] br x17 */
static bool match_a64(struct words *words, uint64_t *slot)
{
	uint32_t adrp;
	uint32_t add;
	uint64_t page;

	accept(words, ~0U, A64_BTI_C, NULL);
	page = words->address & ~UINT64_C(0xfff);
	if (!accept(words, 0x9f00001f, 0x90000010, &adrp) ||
	    !accept(words, 0xffc003ff, 0xf9400211, NULL) ||
	    !accept(words, 0xffc003ff, 0x91000210, &add))
		return false;
	if (!accept(words, ~0U, A64_AUTIA1716, NULL))
		accept(words, ~0U, A64_AUTIB1716, NULL);
	if (!accept(words, ~0U, A64_BR_X17, NULL))
		return false;
	while (accept(words, ~0U, A64_NOP, NULL))
		continue;
	page += sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21) << 12;
	*slot = page + (add >> 10 & 0xfff);
	return true;
}

/* [bx pc; nop;] add ip, pc, #n; add ip, ip, #n...; ldr pc, [ip, #n]! */
static bool match_a32(struct words *words, uint64_t *slot)
{
	uint32_t address;
	uint32_t word;

	accept(words, 0xffff, T32_BX_PC, NULL);
	address = (uint32_t)words->address + 8;
	if (!accept(words, 0xfffff000, 0xe28fc000, &word))
		return false;
	do
		address += a32_immediate(word);
	while (accept(words, 0xfffff000, 0xe28cc000, &word));
	if (!accept(words, 0xfffff000, 0xe5bcf000, &word))
		return false;
	*slot = address + (word & 0xfff);
	return true;
}

static bool find_stubs(struct search *search, uint64_t address, uint64_t size)
{
	struct words next = { tcsi_elf_bytes_at(search->file, address, size), address };
	bool arm = search->file->header.e_machine == EM_ARM;

	while (next.bytes.end - next.bytes.next >= 4) {
		struct words rest = next;
		uint64_t slot;

		if (arm ? match_a32(&rest, &slot) : match_a64(&rest, &slot)) {
			if (!ARRAY_PUSH(&search->stubs,
					(struct stub){ slot, next.address, rest.address }))
				return false;
			next = rest;
		} else {
			accept(&next, 0, 0, NULL);
		}
	}
	return true;
}

/* The IFUNC symbol is the name that callers used; others there name the resolver itself. */
static const char *resolver_name(const struct claims *symbols, uint64_t address)
{
	const struct claim *best = NULL;

	for (size_t i = COUNT_UP_TO(symbols, address); i && symbols->items[i - 1].start == address;
	     i--) {
		const struct claim *symbol = &symbols->items[i - 1];

		if (!best || GELF_ST_TYPE(best->info) != STT_GNU_IFUNC ||
		    GELF_ST_TYPE(symbol->info) == STT_GNU_IFUNC)
			best = symbol;
	}
	return best ? best->name : NULL;
}

static bool name_stub(struct search *search, const GElf_Rela *relocation)
{
	bool arm = search->file->header.e_machine == EM_ARM;
	size_t count = COUNT_UP_TO(&search->stubs, relocation->r_offset);
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	struct claim claim = { .kind = CLAIM_STUB };
	GElf_Sym symbol;

	if (!count || search->stubs.items[count - 1].slot != relocation->r_offset)
		return true;
	claim.start = search->stubs.items[count - 1].start;
	claim.end = search->stubs.items[count - 1].end;
	if (type == (arm ? R_ARM_IRELATIVE : R_AARCH64_IRELATIVE)) {
		claim.resolver = elf_code_address(search->file, (uint64_t)relocation->r_addend);
		claim.name = resolver_name(search->symbols, claim.resolver);
	} else if (type == (arm ? R_ARM_JUMP_SLOT : R_AARCH64_JUMP_SLOT)) {
		claim.name = tcsi_elf_symbol(&search->imports,
					     (size_t)GELF_R_SYM(relocation->r_info), &symbol);
		if (!claim.name || !*claim.name)
			return true;
	} else {
		return true;
	}
	return ARRAY_PUSH(search->named, claim);
}

static bool read_relocation(const struct elf_file *file, Elf_Data *table, int index,
			    GElf_Rela *relocation)
{
	unsigned size = elf_address_size(file);
	struct cursor slot;
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, relocation);
	if (!gelf_getrel(table, index, &plain))
		return false;
	slot = tcsi_elf_bytes_at(file, plain.r_offset, size);
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info,
				   (int64_t)tcsi_elf_number(file, &slot, size) };
	return true;
}

static bool apply_table(struct search *search, Elf_Data *table)
{
	GElf_Rela relocation;

	for (int i = 0;
	     table && i < INT_MAX && read_relocation(search->file, table, i, &relocation); i++)
		if (!name_stub(search, &relocation))
			return false;
	return true;
}

static bool apply_dynamic(struct search *search, int64_t address_tag, int64_t size_tag, bool rela)
{
	const struct elf_file *file = search->file;

	return apply_table(search, tcsi_elf_table_at(file, tcsi_elf_dynamic(file, address_tag),
						     tcsi_elf_dynamic(file, size_tag),
						     rela ? ELF_T_RELA : ELF_T_REL));
}

static bool apply_relocations(struct search *search)
{
	const struct elf_file *file = search->file;

	SORT_BY_ADDRESS(&search->stubs);
	search->imports = tcsi_elf_imports(file);
	if (!file->section_count)
		return apply_dynamic(search, DT_JMPREL, DT_PLTRELSZ,
				     tcsi_elf_dynamic(file, DT_PLTREL) == DT_RELA) &&
		       apply_dynamic(search, DT_RELA, DT_RELASZ, true) &&
		       apply_dynamic(search, DT_REL, DT_RELSZ, false);
	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if ((header->sh_type == SHT_REL || header->sh_type == SHT_RELA) &&
		    header->sh_flags & SHF_ALLOC &&
		    !apply_table(search, elf_getdata(file->sections[i].handle, NULL)))
			return false;
	}
	return true;
}

bool tcsi_claim_stubs(const struct tcs_image *image, const struct claims *symbols,
		      struct claims *stubs)
{
	const struct elf_file *file = image->code;
	struct search search = { .file = file, .symbols = symbols, .named = stubs };
	bool ok = true;

	for (size_t i = 0; ok && i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];

		if (!strcmp(section->name, ".plt") || !strcmp(section->name, ".iplt"))
			ok = find_stubs(&search, section->header.sh_addr, section->header.sh_size);
	}
	for (size_t i = 0; ok && !file->section_count && i < image->segments.count; i++)
		ok = find_stubs(&search, image->segments.items[i].address,
				image->segments.items[i].size);
	if (ok && search.stubs.count)
		ok = apply_relocations(&search);
	free(search.stubs.items);
	SORT_BY_ADDRESS(stubs);
	return ok;
}
