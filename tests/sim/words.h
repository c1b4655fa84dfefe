/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_WORDS_H
#define SIM_WORDS_H

/*
 * The instruction that QEMU translated for each block of one. A kernel changes its code, and has
 * different code at one address in each process, so no file can say what ran.
 */

#include "translations.h"

/* All zeros is empty. */
struct words {
	struct translations table; /* by the address of QEMU's own code for the block */
	bool listed; /* a block has been translated, and runs next */
	uint32_t word;
};

/* False if the line of the log is not part of a listing. */
bool words_read(struct words *words, const char *line);

/* The instruction of the block that is about to run. */
uint32_t words_find(struct words *words, uint64_t host);
void words_free(struct words *words);

#endif
