/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_BLOCKS_H
#define TCS_FLOW_BLOCKS_H

#include <tracecs/event.h>

#include "code/walk.h"
#include "util/array.h"
#include "util/table.h"

/* A64 instructions up to and including the next branch, counted in words from a span's start. */
struct block {
	uint32_t first;
	uint32_t count;
	/* The last members of its range, when the branch is not taken and taken. */
	struct block_ending {
		uint8_t isa;
		uint8_t branch; /* TCS_BRANCH_NONE if the code ends first */
		uint8_t flags; /* suspect if it holds data or is too long: the emitter must see it
				*/
		uint8_t last_size;
	} endings[2];
};

/* Where each outcome of a block's branch leads. Values from FIRST_BLOCK on are block numbers. */
enum {
	LINK_NONE, /* not linked yet, or one that must always be looked at */
	LINK_INDIRECT,
	FIRST_BLOCK,
};

/* With this bit, following the link also pushes the return stack. */
#define LINK_PUSH UINT32_C(0x80000000)

/* The same bytes are the same span wherever they were loaded. */
struct code_span {
	const uint8_t *bytes;
	const struct patching *patching; /* whose doubts keep some blocks from being linked */
	uint32_t words;
	uint16_t waits_are_branches;
	uint16_t return_stack;
};

/* All that the fast path needs of an edge when ranges are joined. */
struct join {
	uint32_t link; /* LINK_NONE until the edge has been linked in this pass */
	uint16_t count;
	uint16_t ends; /* 0 if its range is only counted into the next */
};

#define DIRECTORY_PAGE_WORDS 1024

/* The blocks of one span of code under one set of branch rules. */
struct block_table {
	struct code_span span;
	ARRAY(struct block) blocks;
	ARRAY(uint32_t) links; /* for block b and outcome o, at the edge 2 * b + o */
	ARRAY(struct join) joins; /* by edge, for one pass */
	uint32_t **directory; /* pages of block numbers by first word, made as needed */
};

struct block_cache_entry {
	struct code_span span;
	struct block_table *table;
};

#define BLOCK_CACHE_EMPTY TABLE_OF(struct block_cache_entry, struct code_span)

/* NULL when memory runs out. */
struct block_table *tcsi_block_table(struct table *cache, struct code_span span);
void tcsi_block_cache_clear(struct table *cache);
void tcsi_block_cache_forget_joins(struct table *cache);

/* The number of the block that starts at a word of the span, or 0 if there is none yet. */
static inline uint32_t block_find(const struct block_table *table, uint32_t word)
{
	const uint32_t *page = table->directory[word / DIRECTORY_PAGE_WORDS];

	return page ? page[word % DIRECTORY_PAGE_WORDS] : 0;
}

bool tcsi_block_table_cover_joins(struct block_table *table);

/* Gives every edge a join. False when memory runs out. */
static inline bool cover_joins(struct block_table *table)
{
	return table->joins.count >= table->links.count || tcsi_block_table_cover_joins(table);
}

/* Finds a block as block_find() does, classifying the code if need be. 0 when memory runs out. */
uint32_t tcsi_block_get(struct block_table *table, uint32_t word);

static inline void fill_range(struct tcs_range *range, const struct block *blocks, uint32_t edge,
			      const struct tcs_mapping *mapping, uint64_t base)
{
	const struct block *block = &blocks[edge / 2];
	uint64_t start = base + 4 * (uint64_t)block->first;
	uint32_t count = block->count;

	range->start = start;
	range->end = start + 4 * (uint64_t)count;
	range->mapping = mapping;
	range->count = count;
	memcpy((uint8_t *)range + offsetof(struct tcs_range, isa), &block->endings[edge % 2],
	       sizeof(struct block_ending));
}

static inline struct tcs_range edge_range(const struct block_table *table, uint32_t edge,
					  const struct tcs_mapping *mapping)
{
	struct tcs_range range;

	fill_range(&range, table->blocks.items, edge, mapping, span_base(mapping));
	return range;
}

#endif
