/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_DIFF_MATCH_H
#define TCS_ANALYSIS_DIFF_MATCH_H

/* Matches the functions of two sides by name, since a rebuild changes every address. */

#include "analysis/diff/diff.h"

/* A row of a profile, or a frame of a call graph. */
struct diff_item {
	const char *name;
	const struct tcs_image *image; /* NULL if it is no code */
	const struct tcs_function *function; /* NULL unless it is a function */
	uint64_t self, suspect;
	size_t row; /* the result */
};

struct diff_items {
	struct tcs_decoder *decoder;
	ARRAY(struct diff_item) list;
};

/* Adds rows and renamings to the diff. `sides` has one for each. */
struct tcs_error *tcsi_diff_match(struct tcs_diff *diff, struct diff_items *sides);

#endif
