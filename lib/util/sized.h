/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_SIZED_H
#define TCS_UTIL_SIZED_H

#include <string.h>

#include "util/array.h"
#include "util/error.h"

/*
 * Copies a caller's struct that begins with its own size into a zeroed one of ours, of `size`
 * bytes. `smallest` is its size in the first release.
 */
static inline struct tcs_error *tcsi_copy_sized(void *to, size_t size, const void *from,
						size_t smallest, const char *name)
{
	size_t given = *(const size_t *)from;

	if (given < smallest)
		return tcsi_error(TCS_ERROR_ARGUMENT, "set the size of struct %s to its sizeof",
				  name);
	for (size_t i = size; i < given; i++)
		if (((const char *)from)[i])
			return tcsi_error(
				TCS_ERROR_UNSUPPORTED,
				"a setting in struct %s needs a later version of libtracecs", name);
	memcpy(to, from, MIN(given, size));
	return NULL;
}

/* `name` is the struct or the function that was given them. */
static inline struct tcs_error *tcsi_check_flags(unsigned flags, unsigned known, const char *name)
{
	if (flags & ~known)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"%s takes no flags 0x%x; leave them out, or use a later libtracecs", name,
			flags & ~known);
	return NULL;
}

#endif
