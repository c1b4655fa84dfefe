// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/histogram.h"

#include <string.h>

bool tcsi_histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	uint64_t ignored = value ? UINT64_MAX >> __builtin_clzll(value) >> 8 : 0;
	size_t low = 0, high = histogram->buckets.count;
	struct bucket *bucket;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (histogram->buckets.items[middle].most < (value & ~ignored))
			low = middle + 1;
		else
			high = middle;
	}
	if (low == histogram->buckets.count ||
	    histogram->buckets.items[low].least > (value | ignored)) {
		if (!ARRAY_RESERVE(&histogram->buckets, 1))
			return false;
		bucket = &histogram->buckets.items[low];
		memmove(bucket + 1, bucket, (histogram->buckets.count++ - low) * sizeof(*bucket));
		*bucket = (struct bucket){ value, value, 0 };
	}
	bucket = &histogram->buckets.items[low];
	bucket->least = MIN(bucket->least, value);
	bucket->most = MAX(bucket->most, value);
	bucket->count += times;
	histogram->count += times;
	histogram->sum += (double)value * (double)times;
	return true;
}

struct bucket tcsi_histogram_p99(const struct histogram *histogram)
{
	uint64_t above = histogram->count / 100;
	size_t index = histogram->buckets.count - 1;
	struct bucket bucket;

	for (; histogram->buckets.items[index].count <= above; index--)
		above -= histogram->buckets.items[index].count;
	bucket = histogram->buckets.items[index];
	if (!above)
		bucket.least = bucket.most;
	else if (above == bucket.count - 1)
		bucket.most = bucket.least;
	return bucket;
}
