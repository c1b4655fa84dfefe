/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_PASSES_H
#define TCS_TESTS_PASSES_H

#include <tracecs/capture.h>

#include "../unit/suite.h"

/* It owns its strings. */
typedef word_list text_list;

void text_list_free(text_list *list);
void text_list_sort(text_list *list);

/* NULL if they are equal; otherwise the first difference, which the caller frees. */
char *text_list_difference(const char *left_name, const text_list *left, const char *right_name,
			   const text_list *right);

/*
 * Decodes a capture in every way that there is, and compares the results. Returns NULL or a
 * difference. `events` gets those of the default engine, in the words of README.md.
 */
char *compare_passes(struct tcs_capture *capture, text_list *events);

#endif
