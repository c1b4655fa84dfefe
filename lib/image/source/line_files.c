// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/line_files.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* A length of eight bytes follows four that say so. */
static void end_after_header(uint8_t *header, size_t size, const struct line_program *program)
{
	size_t width = program->offset_size, start = width == 8 ? 4 : 0;
	bool big_endian = program->file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	uint64_t length = size - start - width;

	for (size_t i = 0; i < width; i++)
		header[start + (big_endian ? width - 1 - i : i)] = (uint8_t)(length >> 8 * i);
}

bool tcsi_line_files_open(struct line_files *table, const struct line_program *program)
{
	size_t size = (size_t)(program->code.next - program->start);
	struct view_section sections[] = {
		{ .name = ".debug_line" },
		{ ".debug_line_str", tcsi_debug_section(program->file, ".debug_line_str") },
		{ ".debug_str", tcsi_debug_section(program->file, ".debug_str") },
	};
	Dwarf_CU *hint = NULL;
	Dwarf_Off next;

	*table = (struct line_files){ .header = malloc(size) };
	if (!table->header)
		return false;
	end_after_header(memcpy(table->header, program->start, size), size, program);
	sections[0].bytes = (struct cursor){ table->header, table->header + size, false };
	return tcsi_dwarf_view_open(&table->view, program->file, sections, COUNT_OF(sections)) &&
	       !dwarf_next_lines(table->view.dwarf, 0, &next, &hint, &table->files, &table->count,
				 NULL, NULL);
}

void tcsi_line_files_close(struct line_files *table)
{
	tcsi_dwarf_view_close(&table->view);
	free(table->header);
}
