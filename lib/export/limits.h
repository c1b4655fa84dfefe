/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_LIMITS_H
#define TCS_EXPORT_LIMITS_H

/* Which rows of a report are shown, and what it says of the others. */

#include <tracecs/export.h>

#include "util/writer.h"

struct row_limit {
	size_t most; /* SIZE_MAX for all */
	uint64_t least; /* the cost of a row that is shown */
	uint64_t whole;
	bool hides_stubs;

	size_t shown, left_out, stubs; /* the last are among those left out */
	uint64_t left_out_self;
};

/* `whole` is the cost that shares are of, and `brief` the number of rows for a terminal. */
struct row_limit tcsi_row_limit(const struct tcs_output *output, uint64_t whole, size_t brief);

/* For each row, the costliest first. `name` is its function's, or NULL. */
bool tcsi_limit_admits(struct row_limit *limit, const char *name, uint64_t cost, uint64_t self);

/* If rows were left out: a line of text, or the JSON member "omitted". */
void tcsi_put_left_out(struct writer *out, const struct row_limit *limit);

#endif
