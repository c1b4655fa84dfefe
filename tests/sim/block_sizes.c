// SPDX-License-Identifier: BSD-3-Clause
#include "block_sizes.h"

#include <stdlib.h>
#include <string.h>

/* The parts of a translation's value. */
#define BYTES 0xffffU
#define INSTRUCTION 0x10000U
#define HAS_IT 0x80000000U

/* A listing is a run of lines like "0x00400680:  d503201f  nop". */
bool block_sizes_read(struct block_sizes *sizes, const char *line)
{
	uint64_t address;

	if (strncmp(line, "OBJD-T", strlen("OBJD-T")) == 0)
		fail("--fast needs a QEMU that was built with Capstone");
	if (strncmp(line, "0x", 2) != 0) {
		sizes->open = NULL;
		return false;
	}
	address = strtoull(line, NULL, 16);
	if (!sizes->open)
		sizes->open = translations_add(&sizes->table, address, 0);
	else
		sizes->open->value = ((sizes->open->value & ~BYTES) + INSTRUCTION) |
				     (uint32_t)(address - sizes->open->address);
	if (strstr(line, "  it"))
		sizes->open->value |= HAS_IT;
	return true;
}

struct lead block_sizes_find(const struct block_sizes *sizes, uint64_t address, bool *has_it)
{
	uint32_t value = translations_find(&sizes->table, address);

	*has_it |= value >= HAS_IT;
	return (struct lead){ (uint16_t)((value & ~HAS_IT) / INSTRUCTION), value & BYTES };
}

void block_sizes_free(struct block_sizes *sizes)
{
	translations_free(&sizes->table);
}
