/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TABLE_H
#define TCS_UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

static inline size_t table_index(const struct table *table, const void *entry)
{
	return (size_t)((const uint8_t *)entry - table->entries) / table->entry_size;
}

/* Removes the entries and keeps their memory. */
void tcsi_table_empty(struct table *table);

/* Frees the entries and leaves the table empty and usable. */
void tcsi_table_clear(struct table *table);

#endif
