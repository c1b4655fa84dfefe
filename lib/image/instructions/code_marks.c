// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/code_marks.h"

#include <stdlib.h>

#include "image/elf/tables.h"
#include "image/image_private.h"

static enum code_mark_kind kind_of(const char *name)
{
	static const char letters[] = { [MARK_A64] = 'x',
					[MARK_A32] = 'a',
					[MARK_T32] = 't',
					[MARK_DATA] = 'd',
					[MARK_NONE] = '\0' };
	const char *letter = name[0] == '$' && name[1] ? strchr(letters, name[1]) : NULL;

	return letter && (!name[2] || name[2] == '.') ? (enum code_mark_kind)(letter - letters)
						      : MARK_NONE;
}

/* Where two marks share an address, the data that the first announces is empty. */
static int compare_marks(const void *left, const void *right)
{
	const struct code_mark *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->kind, a->kind);
}

static bool read_symbols(const struct elf_file *file, struct code_marks *marks)
{
	struct elf_symbols table = tcsi_elf_symbols(file, SHT_SYMTAB);
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 0; (name = tcsi_elf_symbol(&table, i, &symbol)); i++) {
		struct code_mark mark = { symbol.st_value, 0, kind_of(name) };
		const struct elf_section *section;

		if (mark.kind == MARK_NONE ||
		    symbol.st_shndx >= MIN(file->section_count, SHN_LORESERVE))
			continue;
		section = &file->sections[symbol.st_shndx];
		if (file->header.e_type == ET_REL)
			mark.start += section->header.sh_addr;
		mark.end = saturating_end(section->header.sh_addr, section->header.sh_size);
		if (section_is_code(section) && mark.start < mark.end &&
		    !ARRAY_PUSH(&marks->list, mark))
			return false;
	}
	return true;
}

bool tcsi_code_marks_read(struct tcs_image *image, struct code_marks *marks)
{
	struct code_mark *items;

	if (!image->code)
		return true;
	tcsi_image_need_names(image, NEED_SYMBOLS);
	if (!read_symbols(tcsi_elf_has_symbols(image->names) ? image->names : image->code, marks))
		return false;
	items = marks->list.items;
	if (items)
		qsort(items, marks->list.count, sizeof(*items), compare_marks);
	for (size_t i = 1; items && i < marks->list.count; i++)
		items[i - 1].end = MIN(items[i - 1].end, items[i].start);
	return true;
}

struct code_mark tcsi_code_mark_at(const struct code_marks *marks, uint64_t address)
{
	size_t count = COUNT_UP_TO(&marks->list, address);

	if (count && address < marks->list.items[count - 1].end)
		return marks->list.items[count - 1];
	return (struct code_mark){ address,
				   count < marks->list.count ? marks->list.items[count].start
							     : UINT64_MAX,
				   MARK_NONE };
}
