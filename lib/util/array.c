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
