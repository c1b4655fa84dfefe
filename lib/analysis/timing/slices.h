/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_SLICES_H
#define TCS_ANALYSIS_TIMING_SLICES_H

#include "analysis/timing/timeline.h"

/* Keeps the longest of the slices that are added to a timeline, and puts them in order. */

/* The least round number that at most `most` of them reach. There must be more. */
uint64_t tcsi_least_duration(const uint64_t *durations, size_t count, size_t most);

/*
 * The first counts a slice as left out if it is too short. It lets more than the limit gather, so
 * call the second at the end. Both are false when memory runs out.
 */
bool tcsi_timeline_add(struct timeline *timeline, const struct slice *slice, size_t most_slices);
bool tcsi_timeline_thin_out(struct timeline *timeline, size_t most_slices);

/* Once all slices and tracks are there. False when memory runs out. */
bool tcsi_timeline_finish(struct timeline *timeline);

#endif
