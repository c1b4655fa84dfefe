/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_ASSEMBLY_H
#define TCS_TESTS_ASSEMBLY_H

#include "passes.h"

struct label {
	char *name;
	uint64_t address;
};

struct assembly {
	uint64_t address;
	byte_list bytes;
	LIST(struct label) labels;
};

/* The first line is the instruction set and the address, as in "a64 0x1000". */
struct assembly assemble(const text_list *lines);
void assembly_free(struct assembly *assembly);

/* Turns each word that is "label" or "label+N" into an address. */
void resolve_labels(const struct assembly *assembly, text_list *statements);

#endif
