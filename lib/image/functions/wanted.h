/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_WANTED_H
#define TCS_IMAGE_FUNCTIONS_WANTED_H

/* The functions that the user names: a pattern on each line of a text. */

#include <tracecs/image.h>

#include "util/notes.h"
#include "util/strings.h"
#include "util/table.h"
#include "util/writer.h"

struct wanted {
	const char *text; /* NULL if the user named none */
	struct notes *notes;
	struct strings patterns;
	bool *matched; /* for each */
	struct table known; /* the names that have been asked about */
	struct table resolvers; /* for each image, its indirect functions that match */
	struct writer scratch;
};

static inline struct wanted wanted_of(const char *text, struct notes *notes)
{
	return (struct wanted){ .text = text, .notes = notes };
}

void tcsi_wanted_clear(struct wanted *wanted);

/*
 * Whether the code that is shown as `name` is wanted. The name must outlive `wanted`. If it is a
 * function of an image, every symbol at its start names it too; otherwise `function` is NULL.
 */
bool tcsi_is_wanted(struct wanted *wanted, const char *name, const struct tcs_image *image,
		    const struct tcs_function *function);

bool tcsi_wanted_all_matched(const struct wanted *wanted);

/* After all that ran has been asked about: an error if no pattern matched, else warnings. */
struct tcs_error *tcsi_wanted_check(struct wanted *wanted);

#endif
