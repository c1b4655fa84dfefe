/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_STRINGS_H
#define TCS_UTIL_STRINGS_H

#include "util/array.h"

/* A list that owns its strings. All zeros is an empty one. */
struct strings {
	char **items;
	size_t count;
	size_t capacity;
};

/* Returns the list's copy, or NULL when memory runs out. */
const char *tcsi_strings_add(struct strings *list, const char *text);
void tcsi_strings_clear(struct strings *list);

/* Strings that are each kept once, so that equal ones are one pointer. All zeros is empty. */
struct string_set {
	void *tree;
};

/* Takes `text` over, and returns the set's own. NULL if `text` is, or when memory runs out. */
const char *tcsi_intern(struct string_set *set, char *text);
void tcsi_string_set_clear(struct string_set *set);

#endif
