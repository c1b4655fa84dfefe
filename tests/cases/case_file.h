/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_CASE_FILE_H
#define TCS_TESTS_CASE_FILE_H

#include "passes.h"

/* Statements have single spaces between their words. */
struct test_case {
	char *name;
	text_list settings;
	text_list trace;
	text_list expected;
};

struct case_file {
	text_list settings; /* for every case */
	text_list assembly; /* the "code" statement, then the lines as they were written */
	LIST(struct test_case) cases;
};

struct case_file case_file_read(const char *path);
void case_file_free(struct case_file *file);

/* Removes the first word from `*text` if it is `word`. */
bool take_word(const char **text, const char *word);

/* Removes the first word, and fails the test unless it is a number. */
uint64_t take_number(const char **text);

#endif
