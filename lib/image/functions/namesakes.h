/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_NAMESAKES_H
#define TCS_IMAGE_FUNCTIONS_NAMESAKES_H

/* Tells apart functions of one name, and joins the copies that a compiler makes of one function. */
#include "image/image.h"
#include "util/array.h"

/* The length of a name without suffixes such as ".constprop.0" or " [clone .cold]". */
size_t tcsi_uncloned_length(const char *name);

struct named_function {
	uint64_t start;
	const char *name; /* as in the symbol table */
	const char *unit; /* the source file of a static function; else NULL */
	bool is_local;
	bool has_namesake; /* a different function of the image has its name */
};

/* All zeros is an empty list. Texts live as long as the image. */
struct namesakes {
	ARRAY(struct named_function) functions;
	bool has_units; /* the symbol table names source files */
};

/* False when memory runs out. Free functions.items either way. */
bool tcsi_namesakes_read(struct namesakes *namesakes, struct tcs_image *image);

/* The same for an image whose names have been read, but unsorted and without `has_namesake`. */
bool tcsi_namesakes_list(struct namesakes *namesakes, const struct tcs_image *image);

/* NULL if no symbol begins there. */
const struct named_function *tcsi_namesakes_at(const struct namesakes *namesakes, uint64_t start);

#endif
