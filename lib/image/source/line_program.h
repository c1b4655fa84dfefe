/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_LINE_PROGRAM_H
#define TCS_IMAGE_SOURCE_LINE_PROGRAM_H

#include "image/elf/file.h"

struct line_row {
	uint64_t start;
	uint64_t end;
	uint32_t file; /* an index in the unit's file table */
	uint32_t line; /* 0 for code that belongs to no line */
	uint32_t order; /* in the program, which matters among the marks at one address */
	uint16_t column; /* in bytes, from 1; 0 if unknown */
	bool statement;
};

struct line_rows {
	struct line_row *items;
	size_t count;
	size_t capacity;
};

/*
 * A DWARF line program, read a sequence at a time. libdw sorts all of a unit's rows together,
 * which mixes those of discarded code, left at address 0, with those of code that is really there.
 */
struct line_program {
	const struct elf_file *file;
	const uint8_t *start; /* of its header */
	struct cursor code;
	const uint8_t *operand_counts;
	uint8_t offset_size;
	uint8_t instruction_size;
	uint8_t line_range;
	uint8_t opcode_base;
	int line_base;
	bool statement; /* what is_stmt starts as */
};

/* Reads the header at `offset` of .debug_line. False if it is damaged or of an unknown version. */
bool tcsi_line_program_open(struct line_program *program, const struct elf_file *file,
			    const Elf_Data *section, uint64_t offset);

/*
 * Appends the next sequence's rows. An empty one marks a statement, and is followed by a row with
 * code at its address. False at the end or without memory.
 */
bool tcsi_line_program_next(struct line_program *program, struct line_rows *rows);

#endif
