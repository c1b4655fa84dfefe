/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_FIND_SEGMENTS_H
#define TCS_IMAGE_FIND_SEGMENTS_H

#include "image/elf/file.h"
#include "image/find/finder.h"

/*
 * Appends the code of a program or library that a mapping holds. `shift` turns a recorded offset
 * into one in this copy of the file. A mapping of a whole segment sets it, for later ones of a
 * part. False when memory runs out.
 */
bool tcsi_place_segments(struct tcs_image *image, const struct wanted_code *wanted, uint64_t *shift,
			 struct placements *placements);

/* Whether a mapping has just the offset and size of a segment of code in an archive's member. */
bool tcsi_is_whole_segment(const struct elf_file *member, const struct wanted_code *wanted);

#endif
