/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_LINE_FILES_H
#define TCS_IMAGE_SOURCE_LINE_FILES_H

#include "image/source/line_program.h"
#include "image/source/sections.h"

/*
 * The table of files of a line program. Asked for that, libdw before 0.192 also reads and keeps all
 * the rows, which for a kernel take 250 MiB. So it is shown a copy of the header alone.
 */
struct line_files {
	Dwarf_Files *files;
	size_t count;
	struct dwarf_view view;
	uint8_t *header;
};

/* For a program that has just been opened. Close the table even if this fails. */
bool tcsi_line_files_open(struct line_files *table, const struct line_program *program);
void tcsi_line_files_close(struct line_files *table);

#endif
