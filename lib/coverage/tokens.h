/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_TOKENS_H
#define TCS_COVERAGE_TOKENS_H

/* As much of C's and C++'s lexical grammar as it takes to find where statements begin and end. */

#include <ctype.h>

#include "image/source/text.h"
#include "util/strings.h"

struct position {
	const char *file; /* NULL if unknown */
	unsigned line, column;
};

struct scanner {
	struct source_text *sources;
	struct position at;
	const char *line, *next; /* `next` is NULL where the source ends */
	unsigned conditionals; /* how many lines such as #if and #endif it has passed */
	int brackets; /* that are open */
	int brackets_at_if; /* the latest */
};

struct scanner tcsi_scanner_at(struct source_text *sources, struct position at);

/* A word, a literal or one other character, whose place is left in `at`. NULL at the end. */
const char *tcsi_next_token(struct scanner *scanner);

static inline bool is_word_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

static inline bool is_word(const char *token, const char *word)
{
	return token && starts_with(token, word) && !is_word_letter(token[strlen(word)]);
}

#endif
