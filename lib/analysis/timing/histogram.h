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

/* Values for many histograms, whose cache misses overlap if they are added together. */
struct histogram_queue {
	size_t count;
	struct queued_value {
		struct histogram *histogram;
		uint64_t value, times;
	} values[1024];
};

/* Adds the values and empties the queue. False when memory runs out. */
bool tcsi_histograms_flush(struct histogram_queue *queue);

/* As tcsi_histogram_add(), but it may take effect only at the next flush. */
static inline bool histogram_queue_add(struct histogram_queue *queue, struct histogram *histogram,
				       uint64_t value, uint64_t times)
{
	queue->values[queue->count++] = (struct queued_value){ histogram, value, times };
	return queue->count < COUNT_OF(queue->values) || tcsi_histograms_flush(queue);
}

/* After the last value, and before the functions below. False when memory runs out. */
bool tcsi_histogram_sort(struct histogram *histogram);

/* Bounds for the least value that only so many exceed. There must be more than those. */
struct bucket tcsi_histogram_rank(const struct histogram *histogram, uint64_t above);

/* For drawing: values from `least` to `most`, both included. */
#define MOST_BINS 65

/* Powers of two, or equal steps if the values lie close. Returns how many. It must not be empty. */
size_t tcsi_histogram_bins(const struct histogram *histogram, struct bucket *bins);

#endif
