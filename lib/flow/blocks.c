// SPDX-License-Identifier: BSD-3-Clause
#include "flow/blocks.h"

#include <stdlib.h>
#include <string.h>

#include "image/instructions/isa.h"
#include "util/bytes.h"

static size_t page_count(const struct block_table *table)
{
	return (size_t)(table->span.words / DIRECTORY_PAGE_WORDS) + 1;
}

static void table_free(struct block_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; table->directory && i < page_count(table); i++)
		free(table->directory[i]);
	free(table->directory);
	free(table->blocks.items);
	free(table->links.items);
	free(table);
}

static bool add_block(struct block_table *table, struct block block)
{
	return table->blocks.count < LINK_PUSH / 2 && ARRAY_RESERVE(&table->links, 2) &&
	       ARRAY_PUSH(&table->blocks, block) && ARRAY_PUSH(&table->links, LINK_NONE) &&
	       ARRAY_PUSH(&table->links, LINK_NONE);
}

static struct block_table *table_new(struct code_span span)
{
	struct block_table *table = calloc(1, sizeof(*table));
	bool ok;

	if (!table)
		return NULL;
	table->span = span;
	table->directory = calloc(page_count(table), sizeof(*table->directory));
	ok = table->directory != NULL;
	/* Unlinked dummies, so that "no block" needs no test of its own on the fast path. */
	while (ok && table->blocks.count < FIRST_BLOCK)
		ok = add_block(table, (struct block){ 0 });
	if (!ok) {
		table_free(table);
		return NULL;
	}
	return table;
}

struct block_table *tcsi_block_table(struct table *cache, struct code_span span)
{
	struct block_cache_entry *entry = tcsi_table_get(cache, &span);

	if (entry && !entry->table)
		entry->table = table_new(span);
	return entry ? entry->table : NULL;
}

bool tcsi_block_table_cover_joins(struct block_table *table)
{
	size_t before = table->joins.count;

	if (!ARRAY_RESERVE(&table->joins, table->links.count - before))
		return false;
	table->joins.count = table->joins.capacity;
	memset(table->joins.items + before, 0, (table->joins.count - before) * sizeof(struct join));
	return true;
}

void tcsi_block_cache_forget_joins(struct table *cache)
{
	for (size_t i = 0; i < cache->count; i++) {
		struct block_table *table =
			((struct block_cache_entry *)table_entry(cache, i))->table;

		if (!table)
			continue;
		free(table->joins.items);
		memset(&table->joins, 0, sizeof(table->joins));
	}
}

void tcsi_block_cache_clear(struct table *cache)
{
	tcsi_block_cache_forget_joins(cache);
	for (size_t i = 0; i < cache->count; i++)
		table_free(((struct block_cache_entry *)table_entry(cache, i))->table);
	tcsi_table_clear(cache);
}

static bool is_blank(const struct code_span *span, uint32_t word)
{
	uint32_t piece = word - word % (BLANK_SIZE / 4);

	return span->words - piece >= BLANK_SIZE / 4 &&
	       piece_is_blank(span->bytes + 4 * (size_t)piece);
}

/* A block has at least one word, even in a blank piece. */
static struct block classify(const struct code_span *span, uint32_t first)
{
	bool blank = is_blank(span, first), data = false;
	struct instruction last;
	struct block block = { .first = first };
	uint32_t word = first;
	uint8_t doubt;

	do {
		uint32_t bits = load32(span->bytes + 4 * (size_t)word++);

		last = tcsi_a64_classify(bits, 0, span->waits_are_branches);
		data |= a64_is_data(bits);
		if (word % (BLANK_SIZE / 4) == 0)
			blank |= is_blank(span, word);
	} while (!last.branch && word < span->words && !blank);
	block.count = word - first;
	doubt = data || block.count > LONGEST_RANGE / 4 ? TCS_RANGE_SUSPECT : 0;
	for (unsigned taken = 0; taken < 2; taken++)
		block.endings[taken] =
			(struct block_ending){ TCS_ISA_A64, (uint8_t)last.branch,
					       range_flags(&last, taken) | doubt, 4 };
	return block;
}

uint32_t tcsi_block_get(struct block_table *table, uint32_t word)
{
	uint32_t **page = &table->directory[word / DIRECTORY_PAGE_WORDS];
	uint32_t *number;

	if (!*page)
		*page = calloc(DIRECTORY_PAGE_WORDS, sizeof(**page));
	if (!*page)
		return 0;
	number = &(*page)[word % DIRECTORY_PAGE_WORDS];
	if (!*number && add_block(table, classify(&table->span, word)))
		*number = (uint32_t)table->blocks.count - 1;
	return *number;
}
