/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_ARRAY_H
#define TCS_UTIL_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int first_order(const int *orders, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (orders[i])
			return orders[i];
	return 0;
}

/* The first of several comparisons that is no tie. All are made. */
#define FIRST_ORDER(...) \
	first_order((const int[]){ __VA_ARGS__ }, COUNT_OF(((const int[]){ __VA_ARGS__ })))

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

/* For an array of pointers: appends a new item of zeros, and gives it. NULL without memory. */
#define ARRAY_ADD_NEW(array)                                                                    \
	(ARRAY_RESERVE(array, 1) &&                                                             \
			 ((array)->items[(array)->count] = calloc(1, sizeof(**(array)->items))) \
		 ? (array)->items[(array)->count++]                                             \
		 : NULL)

bool tcsi_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/*
 * How many items are at or below an address or a time. Each item begins with that, as a uint64_t,
 * and they are sorted by it.
 */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
				 uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

void tcsi_sort_by_address(void *items, size_t count, size_t item_size);

#define COUNT_UP_TO(array, address) \
	count_up_to((array)->items, (array)->count, sizeof(*(array)->items), address)
#define SORT_BY_ADDRESS(array) \
	tcsi_sort_by_address((array)->items, (array)->count, sizeof(*(array)->items))

#endif
