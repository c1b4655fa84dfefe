/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_ROWS_H
#define TCS_IMAGE_SOURCE_ROWS_H

#include <elfutils/libdw.h>

#include <tracecs/image.h>

/* A row of a line table. An empty one marks a statement that begins here, with no code yet. */
struct source_row {
	uint64_t start;
	uint64_t end;
	const char *file; /* as in struct image_line; NULL if the code belongs to no line */
	Dwarf_Die *unit; /* lives as long as the image */
	unsigned line;
	uint16_t column; /* in bytes, from 1; 0 if unknown */
	bool statement; /* is_stmt */
};

struct source_rows {
	struct source_row *items;
	size_t count;
	size_t capacity;
};

/*
 * Appends the rows of the code from `start` to `end`, in order and cut to fit. Empty rows come
 * before the one that has the code at their address. False when memory runs out.
 */
bool tcsi_image_rows(struct tcs_image *image, uint64_t start, uint64_t end,
		     struct source_rows *rows);

/* For the unit of a row: whether is_stmt is set on only some of its rows. */
bool tcsi_unit_singles_out_statements(const Dwarf_Die *die);

/* For a walk through all the code: now and then, frees the tables of the units that it has left. */
void tcsi_image_trim_rows(struct tcs_image *image);

/* Whether any of its code is described by a line table. */
bool tcsi_image_has_lines(struct tcs_image *image);

#endif
