/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_ELF_GO_TABLE_H
#define TCS_IMAGE_ELF_GO_TABLE_H

/*
 * The table of functions and lines that Go's runtime needs for its stack traces, and that stripping
 * therefore keeps. Go describes it in runtime/symtab.go and debug/gosym.
 */
#include "image/elf/file.h"

struct go_table {
	const struct elf_file *file;
	unsigned version; /* the release that introduced its layout: 2 for Go 1.2, 16 or 18 */
	unsigned entry_size;
	size_t count; /* of functions */
	uint64_t text; /* what their addresses count from */
	struct cursor index, functions, names, unit_files, files, values;
};

struct go_function {
	uint64_t start, end;
	const char *name; /* NULL if it is damaged; lives as long as the file */
	struct cursor file_numbers, lines; /* for tcsi_go_next_value() */
	uint64_t unit;
};

/* False if the file has none. */
bool tcsi_go_table_open(struct go_table *table, const struct elf_file *file);

/* How many functions start at or below an address. */
size_t tcsi_go_functions_up_to(const struct go_table *table, uint64_t address);
struct go_function tcsi_go_function(const struct go_table *table, size_t number);

/* A value that changes along a function's code. It begins as -1, with `end` at the start. */
struct go_value {
	struct cursor changes;
	uint64_t end; /* the value holds up to this address */
	uint32_t value;
	bool begun;
};

/* False after the last. */
bool tcsi_go_next_value(struct go_value *value);

/* NULL if there is none of that number. */
const char *tcsi_go_file(const struct go_table *table, const struct go_function *function,
			 uint32_t number);

#endif
