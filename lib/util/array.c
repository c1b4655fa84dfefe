// SPDX-License-Identifier: BSD-3-Clause
#include "util/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool tcsi_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX(needed, *capacity ? *capacity * 2 : 8);
	void *items;

	if (wanted > SIZE_MAX / 2 / item_size)
		return false;
	memcpy(&items, items_pointer, sizeof(items));
	items = realloc(items, wanted * item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void tcsi_sort_by_address(void *items, size_t count, size_t item_size)
{
	if (count)
		qsort(items, count, item_size, compare_addresses);
}
