/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_EXPORT_NAMES_H
#define TCS_EXPORT_NAMES_H

/*
 * Function names for people to read. Template arguments and parameters are folded, except where
 * they tell two functions of one output apart.
 */

#include <tracecs/image.h>

#include "util/strings.h"
#include "util/table.h"
#include "util/writer.h"

/* A writer that points to one of these folds names. All zeros is an empty one. */
struct short_names {
	struct table functions; /* by a digest of the full name */
	struct table spellings; /* how many of them can be folded to each text */
	struct strings texts;
	struct writer scratch;
};

void tcsi_short_names_clear(struct short_names *names);

/*
 * Says that a name will be written. A report that knows its names says so for all first, so that
 * none of two alike gets the shorter form only for coming first.
 */
void tcsi_expect_name(struct writer *out, const char *name);

/* The name as the writer would show it. It lasts as long as both. */
const char *tcsi_shown_name(struct writer *out, const char *name);

void tcsi_put_function_name(struct writer *out, const char *name);

/* What --function was given, on one line. */
void tcsi_put_patterns(struct writer *out, const char *lines);

static inline bool name_is_address(const char *name)
{
	return name[0] == '0' && name[1] == 'x';
}

/* The same where no object is shown beside it: code without a name is then "libfoo.so+0x1a40". */
void tcsi_put_frame_name(struct writer *out, const char *name, const struct tcs_image *image);

#endif
