/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_PATTERNS_H
#define TCS_IMAGE_FUNCTIONS_PATTERNS_H

/* How a name that the user types is compared with that of a function. */

#include "util/writer.h"

/*
 * The pattern may leave out what tcsi_put_bare() does and a clone's suffix, be folded as reports
 * show names, or be a glob. `scratch` is for the caller to free.
 */
bool tcsi_name_matches(const char *name, const char *pattern, struct writer *scratch);

#define UNLIKE SIZE_MAX

/* For suggestions: the less, the more likely it is that the user meant this name. */
size_t tcsi_name_distance(const char *bare_name, const char *pattern);

#endif
