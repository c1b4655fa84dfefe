// SPDX-License-Identifier: BSD-3-Clause
#include "block_sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static size_t bucket_of(uint64_t address)
{
	return (size_t)(address / 4 % BLOCK_BUCKETS);
}

/* A listing is a run of lines like "0x00400680:  d503201f  nop". */
bool block_sizes_read(struct block_sizes *sizes, const char *line)
{
	if (strncmp(line, "OBJD-T", strlen("OBJD-T")) == 0)
		fail("--fast needs a QEMU that was built with Capstone");
	if (strncmp(line, "0x", 2) != 0) {
		sizes->open = NULL;
		return false;
	}
	if (!sizes->open) {
		uint64_t address = strtoull(line, NULL, 16);

		APPEND(&sizes->buckets[bucket_of(address)], (struct block_size){ address, 0 });
		sizes->open = LAST(&sizes->buckets[bucket_of(address)]);
	}
	sizes->open->instructions++;
	return true;
}

/* The newest translation is the one that runs. */
uint16_t block_sizes_find(const struct block_sizes *sizes, uint64_t address)
{
	size_t bucket = bucket_of(address);

	for (size_t i = sizes->buckets[bucket].count; i > 0; i--)
		if (sizes->buckets[bucket].items[i - 1].address == address)
			return sizes->buckets[bucket].items[i - 1].instructions;
	fail("QEMU ran a block at %#" PRIx64 " that it has not listed", address);
}

void block_sizes_free(struct block_sizes *sizes)
{
	for (size_t i = 0; i < BLOCK_BUCKETS; i++)
		free(sizes->buckets[i].items);
}
