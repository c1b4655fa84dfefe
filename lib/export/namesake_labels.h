/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_NAMESAKE_LABELS_H
#define TCS_EXPORT_NAMESAKE_LABELS_H

/* Tells apart the functions of a text report that have one name and one object. */

#include <tracecs/image.h>

#include "util/table.h"
#include "util/writer.h"

/* Functions get labels only if their writer points to one of these. All zeros is an empty one. */
struct namesake_labels {
	struct table functions; /* by image and start */
	struct table names; /* how many of them have each name, and each name with a source file */
	bool has_units;
};

void tcsi_namesake_labels_clear(struct namesake_labels *labels);

/* As tcsi_expect_name(), and needed for all before the first label. `function` may be NULL. */
void tcsi_expect_function(struct writer *out, const char *name, const struct tcs_image *image,
			  const struct tcs_function *function);

/* After the name of a function with a namesake: its source file, or else its address. */
void tcsi_put_namesake_label(struct writer *out, const struct tcs_image *image,
			     const struct tcs_function *function);

#endif
