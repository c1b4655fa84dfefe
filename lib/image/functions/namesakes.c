// SPDX-License-Identifier: BSD-3-Clause
#include "image/functions/namesakes.h"

#include <stdlib.h>

#include "image/elf/tables.h"
#include "image/image_private.h"

/* Not every dot begins one: Go and Rust have them within names. */
static bool is_clone_suffix(const char *text)
{
	static const char *const words[] = { "constprop", "isra",        "part",   "cold",
					     "lto_priv",  "localalias",  "clone",  "llvm",
					     "__uniq",    "specialized", "__part", "cfi",
					     "argprom",   "argelim",     "abi0" };
	size_t length = strcspn(text, ".");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == length && !strncmp(text, words[i], length))
			return true;
	return length && !text[strspn(text, "0123456789")];
}

size_t tcsi_uncloned_length(const char *name)
{
	const char *at = strstr(name, " [clone .");

	if (at)
		return (size_t)(at - name);
	for (at = *name ? strchr(name + 1, '.') : NULL; at; at = strchr(at + 1, '.'))
		if (is_clone_suffix(at + 1))
			return (size_t)(at - name);
	return strlen(name);
}

static int compare_names(const void *left, const void *right)
{
	const struct named_function *a = left, *b = right;
	size_t x = tcsi_uncloned_length(a->name), y = tcsi_uncloned_length(b->name);
	int order = strncmp(a->name, b->name, MIN(x, y));

	return order ? order : COMPARE(x, y);
}

/* The clones of a global function are static, so a clone beside a global proves nothing. */
static bool are_different(const struct named_function *functions, size_t count)
{
	bool global = false, original = false;
	const char *unit = NULL;

	for (const struct named_function *at = functions; at < functions + count; at++) {
		if (unit && at->unit && strcmp(unit, at->unit) != 0)
			return true;
		unit = at->unit ? at->unit : unit;
		global |= !at->unit;
		original |= at->unit && !at->name[tcsi_uncloned_length(at->name)];
	}
	return global && original;
}

static void mark_namesakes(struct named_function *functions, size_t count)
{
	if (count)
		qsort(functions, count, sizeof(*functions), compare_names);
	for (size_t first = 0, end; first < count; first = end) {
		bool different;

		for (end = first + 1;
		     end < count && !compare_names(&functions[first], &functions[end]);)
			end++;
		different = are_different(&functions[first], end - first);
		for (size_t i = first; i < end; i++)
			functions[i].has_namesake = different;
	}
}

bool tcsi_namesakes_list(struct namesakes *namesakes, const struct tcs_image *image)
{
	const char *name, *unit = NULL;
	struct elf_symbols symbols;
	GElf_Sym symbol;

	if (!image->names)
		return true;
	symbols = tcsi_elf_symbols(image->names, SHT_SYMTAB);
	for (size_t i = 0; (name = tcsi_elf_symbol(&symbols, i, &symbol)); i++) {
		struct named_function function = { elf_code_address(image->names, symbol.st_value),
						   name,
						   .is_local = GELF_ST_BIND(symbol.st_info) ==
							       STB_LOCAL };

		/* A file's static symbols follow its name. The linker's own follow an empty one. */
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
			unit = *name ? base_name(name) : NULL;
		namesakes->has_units |= unit != NULL;
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (function.is_local)
			function.unit = unit;
		if (image->names->header.e_type == ET_REL &&
		    symbol.st_shndx < image->names->section_count)
			function.start += image->names->sections[symbol.st_shndx].header.sh_addr;
		if (!ARRAY_PUSH(&namesakes->functions, function))
			return false;
	}
	return true;
}

bool tcsi_namesakes_read(struct namesakes *namesakes, struct tcs_image *image)
{
	tcsi_image_need_names(image, NEED_SYMBOLS);
	if (!tcsi_namesakes_list(namesakes, image))
		return false;
	mark_namesakes(namesakes->functions.items, namesakes->functions.count);
	SORT_BY_ADDRESS(&namesakes->functions);
	return true;
}

const struct named_function *tcsi_namesakes_at(const struct namesakes *namesakes, uint64_t start)
{
	size_t count = COUNT_UP_TO(&namesakes->functions, start);

	return count && namesakes->functions.items[count - 1].start == start
		       ? &namesakes->functions.items[count - 1]
		       : NULL;
}
