// SPDX-License-Identifier: BSD-3-Clause
#include "block_sizes.h"

#include <stdlib.h>
#include <string.h>

/* A listing is a run of lines like "0x00400680:  d503201f  nop". */
bool block_sizes_read(struct block_sizes *sizes, const char *line)
{
	if (strncmp(line, "OBJD-T", strlen("OBJD-T")) == 0)
		fail("--fast needs a QEMU that was built with Capstone");
	if (strncmp(line, "0x", 2) != 0) {
		sizes->open = NULL;
		return false;
	}
	if (!sizes->open)
		sizes->open = translations_add(&sizes->table, strtoull(line, NULL, 16), 0);
	sizes->open->value++;
	return true;
}

uint16_t block_sizes_find(const struct block_sizes *sizes, uint64_t address)
{
	return (uint16_t)translations_find(&sizes->table, address);
}

void block_sizes_free(struct block_sizes *sizes)
{
	translations_free(&sizes->table);
}
