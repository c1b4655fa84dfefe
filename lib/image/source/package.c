// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/package.h"

#include <dwarf.h>

#include "image/source/sections.h"

struct unit_index {
	const struct elf_file *file;
	bool standard; /* version 5, in which some sections have other numbers */
	uint64_t columns, slots;
	struct cursor ids, rows, offsets, sizes; /* the first row of `offsets` names the columns */
};

static bool read_index(const struct elf_file *file, struct unit_index *index)
{
	struct cursor bytes = tcsi_debug_section(file, ".debug_cu_index"), start = bytes;
	uint64_t version = tcsi_elf_number(file, &bytes, 4), units;

	index->file = file;
	index->standard = tcsi_elf_number(file, &start, 2) == 5;
	index->columns = tcsi_elf_number(file, &bytes, 4);
	units = tcsi_elf_number(file, &bytes, 4);
	index->slots = tcsi_elf_number(file, &bytes, 4);
	if (index->columns > UINT8_MAX)
		return false;
	index->ids = tcsi_read_block(&bytes, 8 * index->slots);
	index->rows = tcsi_read_block(&bytes, 4 * index->slots);
	index->offsets = tcsi_read_block(&bytes, 4 * index->columns * (units + 1));
	index->sizes = tcsi_read_block(&bytes, 4 * index->columns * units);
	return !bytes.overrun && (index->standard || version == 2);
}

static uint64_t entry(const struct unit_index *index, struct cursor table, uint64_t number,
		      unsigned size)
{
	tcsi_read_block(&table, number * size);
	return table.overrun ? 0 : tcsi_elf_number(index->file, &table, size);
}

/* From 1; 0 if there is none. */
static uint64_t find_row(const struct unit_index *index, uint64_t id)
{
	uint64_t mask = index->slots - 1, step = (id >> 32 & mask) | 1;

	for (uint64_t i = 0; i < index->slots; i++) {
		uint64_t slot = (id + i * step) & mask;
		uint64_t row = entry(index, index->rows, slot, 4);

		if (!row || entry(index, index->ids, slot, 8) == id)
			return row;
	}
	return 0;
}

static struct cursor contribution(const struct unit_index *index, uint64_t row, unsigned kind,
				  const char *name)
{
	struct cursor section = tcsi_debug_section(index->file, name);

	for (uint64_t i = 0; i < index->columns; i++) {
		if (entry(index, index->offsets, i, 4) != kind)
			continue;
		tcsi_read_block(&section,
				entry(index, index->offsets, row * index->columns + i, 4));
		return tcsi_read_block(
			&section, entry(index, index->sizes, (row - 1) * index->columns + i, 4));
	}
	return (struct cursor){ 0 };
}

bool tcsi_package_find(const struct elf_file *file, uint64_t id, struct contributions *unit)
{
	struct unit_index index;
	uint64_t row = read_index(file, &index) ? find_row(&index, id) : 0;

	if (!row)
		return false;
	*unit = (struct contributions){
		.info = contribution(&index, row, DW_SECT_INFO, ".debug_info.dwo"),
		.abbreviations = contribution(&index, row, DW_SECT_ABBREV, ".debug_abbrev.dwo"),
		.string_offsets =
			contribution(&index, row, DW_SECT_STR_OFFSETS, ".debug_str_offsets.dwo"),
	};
	if (index.standard)
		unit->range_lists =
			contribution(&index, row, DW_SECT_RNGLISTS, ".debug_rnglists.dwo");
	return true;
}
