/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_CODE_USES_H
#define TCS_CODE_USES_H

#include "image/likeness.h"
#include "input/capture.h"
#include "util/table.h"

/* How one of the user's files fitted the inputs, so that none is passed over in silence. */
struct use {
	const struct tcs_image *image;
	bool placed; /* in some input */
	bool copied; /* only anonymous pages have it */
	bool compared;
	struct likeness best; /* among the snapshots' memories */
};

#define USES_EMPTY TABLE_OF(struct use, const void *)

/*
 * Whether a file may name the code in a snapshot's memory. That would decode without fault, so
 * nothing else would show the wrong names.
 */
bool tcsi_uses_compare(struct table *uses, const struct placement *file,
		       const struct space *memory);

/* At the end of a pass. */
void tcsi_uses_note(const struct table *uses, const struct tcs_capture *capture,
		    struct notes *notes);

/* These are false when memory runs out. */

/* Notes that the user's file is in use, if that is this image or can give it its names. */
bool tcsi_uses_mark(struct table *uses, const struct tcs_capture *capture,
		    const struct tcs_image *placed);

/* Fills an anonymous mapping from a file that is linked for its addresses, and that no other names.
 */
bool tcsi_uses_place_copy(struct table *uses, const struct tcs_capture *capture,
			  const struct wanted_code *map, struct placements *placements,
			  struct notes *notes);

#endif
