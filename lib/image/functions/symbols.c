// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/claims.h"

#include <stdlib.h>
#include <string.h>

#include "image/elf/tables.h"

/* $x, $d.1, .L3 and the like, also behind a prefix, as in the kernel's __kvm_nvhe_$x. */
static bool is_assembler_mark(const char *name)
{
	const char *dollar = strchr(name, '$');

	if (dollar && (dollar == name || dollar[-1] == '_') && dollar[1] &&
	    strchr("xatd", dollar[1]) && (!dollar[2] || dollar[2] == '.'))
		return true;
	return !strncmp(name, ".L", 2) || strstr(name, "_.L");
}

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
	*claim = (struct claim){ start, limit, name, 0, CLAIM_LABEL, symbol->st_info };
	if (type == STT_OBJECT) {
		claim->kind = CLAIM_NONE;
	} else if (symbol->st_size) {
		claim->kind = CLAIM_SIZED;
		claim->end = MIN(limit, saturating_end(start, symbol->st_size));
	}
	return true;
}

/* perf's order: typed, not weak, global, fewer leading underscores, longer. */
static int compare_aliases(const struct claim *a, const struct claim *b)
{
	int order =
		COMPARE(GELF_ST_TYPE(a->info) == STT_NOTYPE, GELF_ST_TYPE(b->info) == STT_NOTYPE);

	if (!order)
		order = COMPARE(GELF_ST_BIND(a->info) == STB_WEAK,
				GELF_ST_BIND(b->info) == STB_WEAK);
	if (!order)
		order = COMPARE(GELF_ST_BIND(a->info) != STB_GLOBAL,
				GELF_ST_BIND(b->info) != STB_GLOBAL);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strlen(b->name), strlen(a->name));
	return order ? order : strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct claim *a = left;
	const struct claim *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (a->end != b->end)
		return COMPARE(b->end, a->end);
	return compare_aliases(a, b);
}

static bool claim_table(const struct elf_file *file, uint32_t type, struct claims *symbols)
{
	struct elf_symbols table = tcsi_elf_symbols(file, type);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = tcsi_elf_symbol(&table, i, &symbol)); i++) {
		struct claim claim;

		if (file->header.e_type == ET_REL && symbol.st_shndx < file->section_count)
			symbol.st_value += file->sections[symbol.st_shndx].header.sh_addr;
		if (make_claim(file, &symbol, name, &claim) && !ARRAY_PUSH(symbols, claim))
			return false;
	}
	return true;
}

static bool claim_listed(const struct tcs_image *image, struct claims *symbols)
{
	for (size_t i = 0; i < image->listed.count; i++) {
		const struct listed_symbol *symbol = &image->listed.items[i];
		struct claim claim = {
			.start = symbol->start,
			.end = saturating_end(symbol->start,
					      symbol->size ? symbol->size : UINT64_MAX),
			.name = symbol->name,
			.kind = symbol->size ? CLAIM_SIZED : CLAIM_LABEL,
			.info = (uint8_t)GELF_ST_INFO(symbol->global ? STB_GLOBAL : STB_LOCAL,
						      STT_FUNC),
		};

		if (!is_assembler_mark(symbol->name) && !ARRAY_PUSH(symbols, claim))
			return false;
	}
	return true;
}

static bool claim_tables(const struct tcs_image *image, struct claims *symbols)
{
	if (!image->code)
		return true;
	if (tcsi_elf_has_symbols(image->names))
		return claim_table(image->names, SHT_SYMTAB, symbols);
	if (tcsi_elf_has_symbols(image->code))
		return claim_table(image->code, SHT_SYMTAB, symbols);
	/* MiniDebugInfo leaves out what .dynsym has. */
	return claim_table(image->code, SHT_DYNSYM, symbols) &&
	       (!image->mini || claim_table(image->mini, SHT_SYMTAB, symbols));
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
	if (symbols->count)
		qsort(symbols->items, symbols->count, sizeof(*symbols->items), compare_symbols);
	drop_inner_labels(symbols);
	return true;
}
