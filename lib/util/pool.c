// SPDX-License-Identifier: BSD-3-Clause
#include "util/pool.h"

#include <string.h>

#include "util/pages.h"

#define FIRST_BLOCK 4096
#define LARGEST_SMALL_BLOCK 65536
/* From this size on, a pool takes huge pages. */
#define SMALL_POOL ((size_t)384 << 10)

bool tcsi_pool_add_block(struct pool *pool, size_t needed)
{
	size_t size = pool->size < SMALL_POOL ? FIRST_BLOCK : HUGE_PAGE;
	uint8_t *block;

	if (needed > SIZE_MAX / 2 || !ARRAY_RESERVE(&pool->blocks, 1))
		return false;
	while (size < needed || size < MIN(pool->size, LARGEST_SMALL_BLOCK))
		size *= 2;
	block = allocate_pages(size);
	if (!block)
		return false;
	pool->blocks.items[pool->blocks.count++] = block;
	pool->end = block + size;
	pool->left = size;
	pool->size += size;
	return true;
}

const char *tcsi_pool_add(struct pool *pool, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = pool_take(pool, size, 1);

	return copy ? memcpy(copy, text, size) : NULL;
}

void tcsi_pool_clear(struct pool *pool)
{
	for (size_t i = 0; i < pool->blocks.count; i++)
		free(pool->blocks.items[i]);
	free(pool->blocks.items);
	*pool = (struct pool){ 0 };
}
