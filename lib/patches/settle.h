/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_SETTLE_H
#define TCS_PATCHES_SETTLE_H

/* Works out from one input's trace how its kernel had patched itself. */

#include "patches/epochs.h"

struct settlement {
	/* Set these. */
	const struct tcs_capture *capture;
	struct source *const *sources; /* of ETMv4 or ETE */
	size_t source_count;
	struct kernel_code code;

	struct evidence evidence;
	struct epochs epochs; /* their list is empty if no site was switched */
	uint64_t explorations; /* under all regimes */
	bool has_given_hints; /* pins, or the name of a CPU */
};

/* Also tells the sources what their trace showed of their registers. Clear it after. */
struct tcs_error *tcsi_settle(struct settlement *settlement);
void tcsi_settlement_clear(struct settlement *settlement);

#endif
