// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/claims.h"

#include <stdlib.h>
#include <string.h>

#include "image/elf/go_table.h"
#include "image/elf/tables.h"
#include "image/functions/aliases.h"

/* $x, $d.1, .L3 and the like, also behind a prefix, as in the kernel's __kvm_nvhe_$x. */
static bool is_assembler_mark(const char *name)
{
	const char *dollar = strchr(name, '$');

	if (dollar && (dollar == name || dollar[-1] == '_') && dollar[1] &&
	    strchr("xatd", dollar[1]) && (!dollar[2] || dollar[2] == '.'))
		return true;
	return !strncmp(name, ".L", 2) || strstr(name, "_.L");
}

/* Keeps the standing. */
static bool make_claim(const struct elf_file *file, const GElf_Sym *symbol, const char *name,
		       struct claim *claim)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t start = elf_code_address(file, symbol->st_value);
	uint64_t limit = UINT64_MAX;

	if (symbol->st_shndx == SHN_UNDEF || !*name ||
	    (!function && type != STT_NOTYPE && type != STT_OBJECT))
		return false;
	if (symbol->st_shndx < MIN(file->section_count, SHN_LORESERVE)) {
		const struct elf_section *section = &file->sections[symbol->st_shndx];

		/* Linker scripts leave symbols such as _etext outside their section. */
		if ((!function && !section_is_code(section)) ||
		    !(section->header.sh_flags & SHF_ALLOC) ||
		    start - section->header.sh_addr >= section->header.sh_size)
			return false;
		limit = saturating_end(section->header.sh_addr, section->header.sh_size);
	} else if (!function || !symbol->st_size) {
		return false;
	}
	if (!function && is_assembler_mark(name))
		return false;
	*claim = (struct claim){ start,       limit,           name,           0,
				 CLAIM_LABEL, symbol->st_info, claim->standing };
	if (type == STT_OBJECT) {
		claim->kind = CLAIM_NONE;
	} else if (symbol->st_size) {
		claim->kind = CLAIM_SIZED;
		claim->end = MIN(limit, saturating_end(start, symbol->st_size));
	}
	return true;
}

/* A symbol's version has this bit if new programs cannot link with it. */
#define VERSION_HIDDEN 0x8000

static bool claim_table(struct elf_file *file, uint32_t type, struct claims *symbols)
{
	struct elf_symbols table = tcsi_elf_symbols(file, type);
	uint64_t address = type == SHT_DYNSYM ? tcsi_elf_dynamic(file, DT_VERSYM) : 0;
	struct cursor versions = tcsi_elf_bytes_at(file, address, address ? UINT64_MAX : 0);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = tcsi_elf_symbol(&table, i, &symbol)); i++) {
		struct claim alias = { .standing = type == SHT_DYNSYM ? STANDING_EXPORTED
								      : STANDING_ORDINARY };

		if (tcsi_elf_number(file, &versions, 2) & VERSION_HIDDEN)
			alias.standing = STANDING_OLD_VERSION;
		if (file->header.e_type == ET_REL && symbol.st_shndx < file->section_count)
			symbol.st_value += file->sections[symbol.st_shndx].header.sh_addr;
		if (make_claim(file, &symbol, name, &alias) &&
		    !tcsi_add_alias(symbols, alias, &file->plain_names))
			return false;
	}
	return true;
}

/* A `size` of 0 runs up to the next. */
static bool claim_function(struct claims *symbols, uint64_t start, uint64_t size, const char *name,
			   bool global)
{
	struct claim claim = {
		.start = start,
		.end = saturating_end(start, size ? size : UINT64_MAX),
		.name = name,
		.kind = size ? CLAIM_SIZED : CLAIM_LABEL,
		.info = (uint8_t)GELF_ST_INFO(global ? STB_GLOBAL : STB_LOCAL, STT_FUNC),
		.standing = STANDING_ORDINARY,
	};

	return ARRAY_PUSH(symbols, claim);
}

static bool claim_listed(const struct tcs_image *image, struct claims *symbols)
{
	if (!ARRAY_RESERVE(symbols, image->listed.count))
		return false;
	for (size_t i = 0; i < image->listed.count; i++) {
		const struct listed_symbol *symbol = &image->listed.items[i];

		if (!is_assembler_mark(symbol->name) &&
		    !claim_function(symbols, symbol->start, symbol->size, symbol->name,
				    symbol->global))
			return false;
	}
	return true;
}

static bool claim_go_functions(const struct elf_file *file, struct claims *symbols)
{
	struct go_table table;

	if (!tcsi_go_table_open(&table, file))
		return true;
	for (size_t i = 0; i < table.count; i++) {
		struct go_function function = tcsi_go_function(&table, i);

		if (function.name && *function.name && function.start < function.end &&
		    !claim_function(symbols, function.start, function.end - function.start,
				    function.name, true))
			return false;
	}
	return true;
}

/* .dynsym is read in any case, since it tells which names are public. */
static bool claim_tables(const struct tcs_image *image, struct claims *symbols)
{
	if (!image->code)
		return true;
	if (!claim_table(image->code, SHT_DYNSYM, symbols))
		return false;
	if (tcsi_elf_has_symbols(image->names))
		return claim_table(image->names, SHT_SYMTAB, symbols);
	if (tcsi_elf_has_symbols(image->code))
		return claim_table(image->code, SHT_SYMTAB, symbols);
	return (!image->mini || claim_table(image->mini, SHT_SYMTAB, symbols)) &&
	       claim_go_functions(image->code, symbols);
}

/* In assembly without .size, the labels of a function's loops would each end it. */
static void drop_inner_labels(struct claims *symbols)
{
	uint64_t start = 0, limit = 0;
	size_t kept = 0;

	for (size_t i = 0; i < symbols->count; i++) {
		struct claim claim = symbols->items[i];
		bool is_label = claim.kind == CLAIM_LABEL;

		if (is_label && claim.info == GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) &&
		    claim.start > start && claim.start < limit)
			continue;
		if (!kept || claim.start != start)
			limit = is_label && GELF_ST_TYPE(claim.info) == STT_FUNC ? claim.end : 0;
		start = claim.start;
		symbols->items[kept++] = claim;
	}
	symbols->count = kept;
}

bool tcsi_claim_symbols(const struct tcs_image *image, struct claims *symbols)
{
	if (!claim_tables(image, symbols) || !claim_listed(image, symbols))
		return false;
	tcsi_sort_aliases(symbols);
	drop_inner_labels(symbols);
	return true;
}
