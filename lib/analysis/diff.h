/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_DIFF_H
#define TCS_ANALYSIS_DIFF_H

#include <tracecs/profile.h>

#include "util/array.h"

struct diff_side {
	const struct tcs_decoder *decoder;
	uint64_t instructions;
};

/* Two programs that were compared although their names differ. */
struct renaming {
	const char *baseline;
	const char *current;
};

struct tcs_diff {
	struct diff_side baseline, current;
	ARRAY(struct tcs_diff_row) rows;
	ARRAY(struct renaming) renamings;
	ARRAY(char *) names; /* behind those of the rows */
};

static inline uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

#endif
