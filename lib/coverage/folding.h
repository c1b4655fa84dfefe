/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_FOLDING_H
#define TCS_COVERAGE_FOLDING_H

/*
 * Compilers and linkers fold equal functions into one, which keeps its lines. The others become
 * further symbols at its address, or a jump to it. Calls of those prove nothing about it.
 */

#include "coverage/body.h"

/* What DWARF says of a function by its symbol. */
struct named_function {
	const char *symbol;
	uint64_t start; /* of a definition; 0 if it has no code */
	unsigned line;
	uint64_t calls; /* from a call site that names it */
};

struct named_functions {
	struct named_function *items;
	size_t count;
	size_t capacity;
	bool listed; /* they are, by symbol, once they are needed */
};

struct folding {
	struct binary *object;
	struct named_functions definitions, call_sites;
	struct table starts; /* of the definitions */
	struct table
		jumps; /* struct taken_branch: how often folded functions jumped to an address */
};

/* These are false when memory runs out. The first reads functions into `body`. */
bool tcsi_folding_begin(struct folding *folding, struct binary *object, struct body *body,
			const struct code_marks *marks);

struct own_calls {
	uint64_t count;
	bool proves_lines; /* its code ran for no other function, and has its lines */
};

/* Lowers the count, which begins as the entries into the code, to what is certain. */
bool tcsi_folding_own_calls(struct folding *folding, const struct tcs_function *function,
			    const struct inline_scope *source, struct own_calls *own);

void tcsi_folding_clear(struct folding *folding);

#endif
