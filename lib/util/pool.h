/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_POOL_H
#define TCS_UTIL_POOL_H

/* Memory for many small things that are freed together. */

#include "util/array.h"

/* All zeros is an empty one. */
struct pool {
	ARRAY(uint8_t *) blocks;
	uint8_t *end; /* of the last block */
	size_t left; /* in that */
	size_t size; /* of all blocks */
};

bool tcsi_pool_add_block(struct pool *pool, size_t needed);

/* The alignment is at most a cache line. NULL when memory runs out. */
static inline void *pool_take(struct pool *pool, size_t size, size_t alignment)
{
	size = (size + alignment - 1) & ~(alignment - 1);
	if (size > pool->left && !tcsi_pool_add_block(pool, size))
		return NULL;
	pool->left = (pool->left & ~(alignment - 1)) - size;
	return pool->end - pool->left - size;
}

/* Returns the pool's copy, or NULL when memory runs out. */
const char *tcsi_pool_add(struct pool *pool, const char *text);

void tcsi_pool_clear(struct pool *pool);

#endif
