/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_PAGES_H
#define TCS_UTIL_PAGES_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* The same advice for a block from malloc(), if it is large enough to gain by it. */
static inline void advise_huge_pages(void *memory, size_t size)
{
	size_t before;

	if (size < 2 * HUGE_PAGE)
		return;
	/* It covers all of the block's own mapping, which realloc() can move only in one piece. */
	before = (uintptr_t)memory % (size_t)getpagesize();
	madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
}

#endif
