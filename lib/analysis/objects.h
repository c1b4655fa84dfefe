/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_OBJECTS_H
#define TCS_ANALYSIS_OBJECTS_H

#include <tracecs/error.h>
#include <tracecs/image.h>

#include "util/array.h"
#include "util/table.h"

struct object {
	struct tcs_image *image;
	uint64_t instructions;
};

/* The binaries that ran, from which the user chooses. Free `list.items`. */
struct objects {
	ARRAY(struct object) list;
};

/* Several inputs may each bring a copy of one file. */
bool tcsi_same_object(const struct tcs_image *a, const struct tcs_image *b);

/* By its name, or by its path on this machine or on the board. Commas or lines part `names`. */
bool tcsi_object_is_named(const struct tcs_image *image, const char *names);

/* False when memory runs out. */
bool tcsi_objects_add(struct objects *objects, struct tcs_image *image, uint64_t instructions);

/* An error that lists what ran, unless something of each name did. */
struct tcs_error *tcsi_objects_check(struct objects *objects, const char *names);

/* Keeps the rows of the named binaries. Set `names`, which may be NULL for all, and zero the rest.
 */
struct object_filter {
	const char *names;
	struct table images;
	bool failed;
};

/* `image` is NULL for what is no code. */
bool tcsi_filter_takes(struct object_filter *filter, const struct tcs_image *image,
		       uint64_t instructions);

/* Frees it. Passes `error` on, or else checks the names against all that was offered. */
struct tcs_error *tcsi_filter_finish(struct object_filter *filter, struct tcs_error *error);

/* The only one of this name; without a name, the only ELF file. */
struct tcs_error *tcsi_objects_choose(struct objects *objects, const char *name,
				      struct tcs_image **image);

#endif
