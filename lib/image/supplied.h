/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SUPPLIED_H
#define TCS_IMAGE_SUPPLIED_H

/* Code that the library's caller supplies when a space has none at an address. */

#include <tracecs/code.h>

#include "util/table.h"

/* A capture's. */
struct code_supplier {
	tcs_code_function supply;
	void *data;
	struct table images; /* one for each piece of code that it has given */
	struct tcs_error *error; /* the first, for the pass to take */
};

/* What one space has been given, and where it asked in vain. */
struct supplied;

/* These two return NULL when memory runs out. `context` is the one that the callback is told of. */
struct code_supplier *tcsi_code_supplier_new(void);
struct supplied *tcsi_supplied_new(struct code_supplier *supplier,
				   const struct tcs_context *context);

void tcsi_code_supplier_free(struct code_supplier *supplier);
void tcsi_supplied_free(struct supplied *supplied);

/* For an address in a hole of the space, which goes from `start` up to `end`. */
const struct tcs_mapping *tcsi_supplied_find(struct supplied *supplied, uint64_t address,
					     uint64_t start, uint64_t end);

#endif
