/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_ARRAY_H
#define TCS_UTIL_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A growing array. All zeros is an empty one; free(array.items) releases it. */
#define ARRAY(type)                                                           \
	struct {                                                              \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type */ \
		size_t count;                                                 \
		size_t capacity;                                              \
	}

/* Makes room for `more` further items. False when memory runs out; the array is then unchanged. */
#define ARRAY_RESERVE(array, more)                                                     \
	((array)->capacity - (array)->count >= (more) ||                               \
	 tcsi_array_grow(&(array)->items, &(array)->capacity, (array)->count + (more), \
			 sizeof(*(array)->items)))

/* Appends a value, which may be a compound literal. False when memory runs out. */
#define ARRAY_PUSH(array, ...) \
	(ARRAY_RESERVE(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

bool tcsi_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
