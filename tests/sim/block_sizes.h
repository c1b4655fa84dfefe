/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_BLOCK_SIZES_H
#define SIM_BLOCK_SIZES_H

#include "step.h"
#include "translations.h"

/* The blocks that QEMU has translated, from its in_asm log. All zeros is an empty table. */
struct block_sizes {
	struct translations table;
	struct translation *open; /* the one that is being listed */
};

/* False if the line is no part of a block's listing. */
bool block_sizes_read(struct block_sizes *sizes, const char *line);

/* What comes before its last instruction. `has_it` is set if an IT instruction does. */
struct lead block_sizes_find(const struct block_sizes *sizes, uint64_t address, bool *has_it);
void block_sizes_free(struct block_sizes *sizes);

#endif
