/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_CODE_OVERLAYS_H
#define TCS_CODE_OVERLAYS_H

/*
 * Overlays are ELF files of the user's that have different code at one address: pieces that are
 * loaded in turn, a boot loader and an application that both fill an ITCM, or two cores' programs.
 * settle/overlays.h decides which of them a source ran.
 */

#include "image/space.h"
#include "trace/source.h"

/* A choice has a bit for each of this many. Further ones are never chosen, so they stay disputed.
 */
#define MOST_CHOSEN_OVERLAYS 64

static inline uint64_t overlay_bit(size_t number)
{
	return number < MOST_CHOSEN_OVERLAYS ? UINT64_C(1) << number : 0;
}

/* Whether they have different code at some address. */
bool tcsi_files_clash(const struct placement *a, const struct placement *b);

/* These return false when memory runs out. */

/* Adds those of the files that clash with another. */
bool tcsi_overlays_find(struct placements *overlays, const struct placements *files);

/* Repeats the files that the choice raises at the end, where they hide the others. */
bool tcsi_overlays_raise(const struct placements *overlays, struct overlay_choice choice,
			 struct placements *files);

/* If this file of the space is an overlay, the space is told so. */
bool tcsi_overlays_add(const struct placements *overlays, struct overlay_choice choice,
		       const struct placement *file, struct space *space);

/* Where the space shows one overlay, and another has other code and is not ruled out. */
struct dispute {
	const struct tcs_image *shown, *hidden; /* NULL if there is no dispute */
	uint64_t address;
	bool refuted; /* the trace contradicts the one shown */
	enum memory_verdict {
		MEMORY_UNKNOWN,
		MEMORY_AGREES, /* a copy of it equals the one shown, which settles the dispute */
		MEMORY_DIFFERS,
	} memory;
};

struct dispute tcsi_overlays_dispute(const struct space *space, uint64_t start, uint64_t end);

#endif
