/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_CHANGES_H
#define TCS_COVERAGE_CHANGES_H

#include <tracecs/coverage.h>

#include "util/array.h"

struct added_line {
	unsigned number;
	const char *text;
};

struct changed_file {
	char *name; /* without a prefix such as b/ */
	ARRAY(struct added_line) lines;
	bool is_binary; /* the diff does not show its lines, and `name` has no folder */
};

struct tcs_changes {
	char *text; /* of the diff, cut into lines */
	ARRAY(struct changed_file) files;
};

#endif
