/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TABLE_H
#define TCS_UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * A hash table of fixed-size entries, each of which begins with its key. Keys are compared as
 * bytes, so they must have no padding, or be cleared first. Entries stay in the order in which
 * they were added, and move when the table grows.
 */
struct table {
	size_t key_size;
	size_t entry_size;
	size_t count;
	size_t capacity;
	uint8_t *entries;
	uint32_t *slots; /* zero is free */
	size_t slot_count;
};

#define TABLE_OF(entry_type, key_type) \
	((struct table){ .key_size = sizeof(key_type), .entry_size = sizeof(entry_type) })

void *tcsi_table_find(const struct table *table, const void *key);

/* The entry for key, added with all else zero if it was not there. NULL when memory runs out. */
void *tcsi_table_get(struct table *table, const void *key);

static inline void *table_entry(const struct table *table, size_t index)
{
	return table->entries + index * table->entry_size;
}

/* No multiplication but the last waits for another. */
static inline uint64_t table_mix(uint64_t hash, uint64_t word)
{
	return (hash << 23 | hash >> 41) + word * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint32_t table_hash(const void *key, size_t size)
{
	const uint8_t *bytes = key;
	uint64_t hash = 0, word;

#pragma GCC unroll 4
	for (size_t i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		memcpy(&word, bytes + i, sizeof(word));
		hash = table_mix(hash, word);
	}
	for (size_t i = size - size % sizeof(word); i < size; i++)
		hash = table_mix(hash, bytes[i]);
	return (uint32_t)((hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32);
}

/* The key's entry, if that has the slot where its hash leads; or else NULL. */
static inline void *table_first_try(const struct table *table, const void *key, size_t key_size)
{
	uint32_t mask = (uint32_t)table->slot_count - 1, hash = table_hash(key, key_size);
	uint32_t index = table->count ? (table->slots[hash & mask] ^ (hash & ~mask)) - 1 : mask;

	return index < table->count && !memcmp(table_entry(table, index), key, key_size)
		       ? table_entry(table, index)
		       : NULL;
}

/* As tcsi_table_get(), for inner loops: with a constant `key_size`, the first try needs no call. */
static inline void *table_get_sized(struct table *table, const void *key, size_t key_size)
{
	void *entry = table_first_try(table, key, key_size);

	return entry ? entry : tcsi_table_get(table, key);
}

/* Likewise tcsi_table_find(). */
static inline void *table_find_sized(const struct table *table, const void *key, size_t key_size)
{
	void *entry = table_first_try(table, key, key_size);

	return entry ? entry : tcsi_table_find(table, key);
}

/* For a key that will be sought soon, in a table too large for the cache. */
static inline void table_prefetch(const struct table *table, const void *key, size_t key_size)
{
	if (table->slots)
		__builtin_prefetch(
			&table->slots[table_hash(key, key_size) & (table->slot_count - 1)]);
}

/* How many keys ahead that pays. */
#define TABLE_AHEAD 16

static inline size_t table_index(const struct table *table, const void *entry)
{
	return (size_t)((const uint8_t *)entry - table->entries) / table->entry_size;
}

/* Makes room for further entries at once, which is quicker than growing. False without memory. */
bool tcsi_table_reserve(struct table *table, size_t more);

/* Removes the entries and keeps their memory. */
void tcsi_table_empty(struct table *table);

/* Frees the entries and leaves the table empty and usable. */
void tcsi_table_clear(struct table *table);

#endif
