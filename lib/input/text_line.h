/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_TEXT_LINE_H
#define TCS_INPUT_TEXT_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LONGEST_TEXT_LINE 4096
/* In an address that od prints in octal or decimal. */
#define OD_DIGITS 7

enum line_kind {
	LINE_BLANK, /* or a prompt, or a comment */
	LINE_OTHER,
	LINE_BROKEN, /* it begins as data does */
	LINE_OCTAL, /* data, as od prints it by default */
	LINE_REPEAT,
	LINE_DATA,
};

/* One line of a hex dump. */
struct text_line {
	enum line_kind kind;
	bool has_address;
	bool prefixed; /* something has 0x, so it shows numbers and not a row of bytes */
	const char *address_digits; /* od prints them in octal or decimal too */
	size_t bare_digits; /* how many they are, if neither 0x nor a colon marks them */
	uint64_t address; /* left for the caller to fill in */
	size_t width; /* bytes in each group */
	size_t size; /* only the last group can be shorter */
	const char *column; /* the same bytes as characters, or NULL */
	uint8_t bytes[LONGEST_TEXT_LINE / 2]; /* in the order written */
};

/*
 * `text` has no space at its end, and is shorter than LONGEST_TEXT_LINE. After a line with a bare
 * address, one is expected even if it is as long as the words that follow it.
 */
void tcsi_text_line_parse(const char *text, bool after_bare_address, struct text_line *line);

/* Reverses each group. */
void tcsi_text_line_swap(struct text_line *line);
bool tcsi_text_line_matches_column(const struct text_line *line);

#endif
