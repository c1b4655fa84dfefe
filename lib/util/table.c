// SPDX-License-Identifier: BSD-3-Clause
#include "util/table.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/bytes.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static size_t hash_key(const uint8_t *key, size_t size)
{
	uint64_t hash = 0;

	for (; size >= 8; size -= 8, key += 8)
		hash = mix(hash, load64(key));
	while (size--)
		hash = mix(hash, *key++);
	return (size_t)mix(hash, 0);
}

/* The slot that holds key, or the free one where it belongs. */
static uint32_t *probe(const struct table *table, const void *key)
{
	size_t mask = table->slot_count - 1;
	size_t i = hash_key(key, table->key_size) & mask;

	while (table->slots[i] &&
	       memcmp(table_entry(table, table->slots[i] - 1), key, table->key_size) != 0)
		i = (i + 1) & mask;
	return &table->slots[i];
}

static bool grow_slots(struct table *table)
{
	size_t count = table->slot_count ? table->slot_count * 2 : 16;
	uint32_t *slots = count <= UINT32_MAX / 2 ? calloc(count, sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
	for (size_t i = 0; i < table->count; i++)
		*probe(table, table_entry(table, i)) = (uint32_t)i + 1;
	return true;
}

void *tcsi_table_find(const struct table *table, const void *key)
{
	uint32_t slot = table->count ? *probe(table, key) : 0;

	return slot ? table_entry(table, slot - 1) : NULL;
}

void *tcsi_table_get(struct table *table, const void *key)
{
	void *entry = tcsi_table_find(table, key);

	if (entry)
		return entry;
	if (table->count * 2 >= table->slot_count && !grow_slots(table))
		return NULL;
	if (table->count == table->capacity &&
	    !tcsi_array_grow(&table->entries, &table->capacity, table->count + 1,
			     table->entry_size))
		return NULL;
	entry = table_entry(table, table->count);
	memset(entry, 0, table->entry_size);
	memcpy(entry, key, table->key_size);
	table->count++;
	*probe(table, key) = (uint32_t)table->count;
	return entry;
}

void tcsi_table_clear(struct table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct table){ .key_size = table->key_size, .entry_size = table->entry_size };
}
