/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_READING_H
#define TCS_PATCHES_READING_H

/* One reading of an input's trace for evidence. A stretch that has been met before is only looked
 * up. */

#include "patches/epochs.h"

#define LOOSEST_REGIME                                                                   \
	((struct regime){ .has_tracer = true,                                            \
			  .changing = 1U << PATCH_ALTERNATIVE | 1U << PATCH_STATIC_KEY | \
				      1U << PATCH_TRACER })

struct reading {
	struct source *const *sources;
	size_t source_count;
	const struct tcs_capture *capture;
	struct reading_limits {
		uint64_t failures;
		uint64_t explicable;
	} limits;
	struct epochs *epochs; /* if set, they are worked out too */
};

/* The two variables of each source follow those of the code. */
struct unit_variables tcsi_unit_variables(const struct kernel_code *code,
					  struct source *const *sources, size_t index,
					  const struct tcs_capture *capture);

/*
 * Stops early at either limit, and where a static key is seen to be written although the regime has
 * them constant. `whole` tells whether it did not.
 */
struct tcs_error *tcsi_read_evidence(struct evidence *evidence, struct walks *walks,
				     const struct reading *reading, bool *whole);

#endif
