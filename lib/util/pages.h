/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_PAGES_H
#define TCS_UTIL_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>

#define CACHE_LINE 64
#define HUGE_PAGE ((size_t)2 << 20)

/*
 * As malloc(), for a table that is filled fast and read all over. With small pages, page faults and
 * misses in the TLB would be much of its cost. The size is a power of two.
 */
static inline void *allocate_pages(size_t size)
{
	void *memory = aligned_alloc(size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, size);

	if (memory && size >= HUGE_PAGE)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

#endif
