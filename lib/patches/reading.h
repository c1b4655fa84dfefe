/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_READING_H
#define TCS_PATCHES_READING_H

/* One reading of an input's trace for evidence. A stretch that has been met before is only looked
 * up. */

#include "patches/settle.h"

#define LOOSEST_REGIME                                                                   \
	((struct regime){ .has_tracer = true,                                            \
			  .changing = 1U << PATCH_ALTERNATIVE | 1U << PATCH_STATIC_KEY | \
				      1U << PATCH_TRACER })

struct reading {
	uint64_t failures, explicable; /* its limits */
	struct epochs *epochs; /* if set, they are worked out too */
};

/* The two variables of each source follow those of the code. */
struct unit_variables tcsi_unit_variables(const struct settlement *settlement, size_t source);

/*
 * Stops early at either limit, and where a static key is seen to be written although the regime has
 * them constant. `whole` tells whether it did not.
 */
struct tcs_error *tcsi_read_evidence(const struct settlement *settlement, struct evidence *evidence,
				     struct walks *walks, struct reading reading, bool *whole);

#endif
