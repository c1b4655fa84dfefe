// SPDX-License-Identifier: BSD-3-Clause
#include "util/strings.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define POOL_BLOCK 4096

const char *tcsi_strings_add(struct strings *list, const char *text)
{
	char *copy = strdup(text);

	if (copy && ARRAY_PUSH(list, copy))
		return copy;
	free(copy);
	return NULL;
}

void tcsi_strings_clear(struct strings *list)
{
	while (list->count)
		free(list->items[--list->count]);
	free(list->items);
	*list = (struct strings){ 0 };
}

const char *tcsi_pool_add(struct string_pool *pool, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy;

	if (size > pool->size - pool->used) {
		size_t block_size = MAX(size, POOL_BLOCK);
		char *block = ARRAY_RESERVE(&pool->blocks, 1) ? malloc(block_size) : NULL;

		if (!block)
			return NULL;
		pool->blocks.items[pool->blocks.count++] = block;
		pool->size = block_size;
		pool->used = 0;
	}
	copy = pool->blocks.items[pool->blocks.count - 1] + pool->used;
	pool->used += size;
	return memcpy(copy, text, size);
}

void tcsi_pool_clear(struct string_pool *pool)
{
	tcsi_strings_clear(&pool->blocks);
	*pool = (struct string_pool){ 0 };
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *tcsi_intern(struct string_set *set, char *text)
{
	char **known = text ? tsearch(text, &set->tree, compare_texts) : NULL;

	if (!known || *known != text)
		free(text);
	return known ? *known : NULL;
}

void tcsi_string_set_clear(struct string_set *set)
{
	tdestroy(set->tree, free);
	set->tree = NULL;
}
