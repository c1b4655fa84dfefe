/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FUNCTIONS_GUESS_H
#define TCS_IMAGE_FUNCTIONS_GUESS_H

#include "image/functions/claims.h"

/* Finds likely function starts in A64 code that nothing describes. */
struct guesser;

struct addresses {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/* Reads all of the image's code once, for the targets of calls. NULL when memory runs out. */
struct guesser *tcsi_guesser_new(const struct tcs_image *image);
void tcsi_guesser_free(struct guesser *guesser);

/*
 * These fill an empty list with `start` and later starts below `end`, in order: the targets of
 * calls within one segment, and the likely starts between two of those. False when memory runs out.
 */
bool tcsi_called_starts(const struct guesser *guesser, uint64_t start, uint64_t end,
			struct addresses *starts);
bool tcsi_guess_starts(const struct guesser *guesser, uint64_t start, uint64_t end,
		       struct addresses *starts);

/*
 * Fills an empty list with the likely starts in all of an image's A32 and T32 code, in order.
 * False when memory runs out.
 */
bool tcsi_guess_aarch32_starts(const struct tcs_image *image, const struct tiles *tiles,
			       struct addresses *starts);

#endif
