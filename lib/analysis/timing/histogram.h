/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_HISTOGRAM_H
#define TCS_ANALYSIS_TIMING_HISTOGRAM_H

#include <stdint.h>

#include "util/array.h"

/* Values that agree in their eight leading bits, and so differ by less than 1%. */
struct bucket {
	uint64_t least, most; /* of those that were added */
	uint64_t count;
};

/* At most 7,424 buckets, however many values. All zeros is an empty one. */
struct histogram {
	ARRAY(struct bucket) buckets; /* a hash table until they are sorted; free the items */
	uint64_t count;
	double sum;
};

/* False when memory runs out. */
bool tcsi_histogram_add(struct histogram *histogram, uint64_t value, uint64_t times);

/* After the last value, and before the functions below. False when memory runs out. */
bool tcsi_histogram_sort(struct histogram *histogram);

/* Bounds for the least value that only so many exceed. There must be more than those. */
struct bucket tcsi_histogram_rank(const struct histogram *histogram, uint64_t above);

/* For drawing: values from `least` to `most`, both included. */
#define MOST_BINS 65

/* Powers of two, or equal steps if the values lie close. Returns how many. It must not be empty. */
size_t tcsi_histogram_bins(const struct histogram *histogram, struct bucket *bins);

#endif
