// SPDX-License-Identifier: BSD-3-Clause
#include "translations.h"

#include <inttypes.h>
#include <stdlib.h>

#define BUCKET_BITS 16
#define BUCKETS ((size_t)1 << BUCKET_BITS)

static translation_list *bucket_of(const struct translations *table, uint64_t address)
{
	return &table->buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

struct translation *translations_add(struct translations *table, uint64_t address, uint32_t value)
{
	translation_list *bucket;

	if (!table->buckets)
		table->buckets = calloc(BUCKETS, sizeof(*table->buckets));
	if (!table->buckets)
		fail("out of memory");
	bucket = bucket_of(table, address);
	APPEND(bucket, (struct translation){ address, value });
	return LAST(bucket);
}

uint32_t translations_find(const struct translations *table, uint64_t address)
{
	const translation_list *bucket = table->buckets ? bucket_of(table, address) : NULL;

	for (size_t i = bucket ? bucket->count : 0; i > 0; i--)
		if (bucket->items[i - 1].address == address)
			return bucket->items[i - 1].value;
	fail("QEMU ran a block at %#" PRIx64 " that it has not listed", address);
}

void translations_free(struct translations *table)
{
	for (size_t i = 0; table->buckets && i < BUCKETS; i++)
		free(table->buckets[i].items);
	free(table->buckets);
}
