/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_SLICES_H
#define TCS_ANALYSIS_TIMING_SLICES_H

#include "analysis/timing/timeline.h"

/* Keeps the longest of the slices that are added to a timeline, and puts them in order. */

/* The next that has two significant digits at most. */
uint64_t tcsi_next_round_number(uint64_t value);

/* Counts it as left out if it is too short. False when memory runs out. */
bool tcsi_timeline_add(struct timeline *timeline, const struct slice *slice, size_t most_slices);

/* Once all slices and tracks are there. False when memory runs out. */
bool tcsi_timeline_finish(struct timeline *timeline);

#endif
