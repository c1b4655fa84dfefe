/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_TRANSLATIONS_H
#define SIM_TRANSLATIONS_H

/* A number for each block that QEMU has translated. The newest translation is the one that runs. */

#include "support.h"

struct translation {
	uint64_t address;
	uint32_t value;
};

typedef LIST(struct translation) translation_list;

/* All zeros is empty. */
struct translations {
	translation_list *buckets;
};

/* The result is valid until the next call. */
struct translation *translations_add(struct translations *table, uint64_t address, uint32_t value);

/* Fails if there is none. */
uint32_t translations_find(const struct translations *table, uint64_t address);
void translations_free(struct translations *table);

#endif
