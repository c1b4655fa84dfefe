// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/histogram.h"

#include <string.h>

#define MOST_EQUAL_BINS 12

/* A mask of all but a value's leading bits. */
static uint64_t low_bits(uint64_t value, unsigned kept)
{
	return UINT64_MAX >> __builtin_clzll(value | 1) >> kept;
}

/* Adds the value's bucket if need be. NULL when memory runs out. */
static struct bucket *find_bucket(struct histogram *histogram, uint64_t value, uint64_t ignored)
{
	size_t low = 0, high = histogram->buckets.count;
	struct bucket *bucket;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (histogram->buckets.items[middle].most < (value & ~ignored))
			low = middle + 1;
		else
			high = middle;
	}
	if (low < histogram->buckets.count &&
	    histogram->buckets.items[low].least <= (value | ignored))
		return &histogram->buckets.items[low];
	if (!ARRAY_RESERVE(&histogram->buckets, 1))
		return NULL;
	bucket = &histogram->buckets.items[low];
	memmove(bucket + 1, bucket, (histogram->buckets.count++ - low) * sizeof(*bucket));
	*bucket = (struct bucket){ value, value, 0 };
	return bucket;
}

bool tcsi_histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	uint64_t ignored = low_bits(value, 8);
	uint16_t *recent =
		&histogram->recent[(value | ignored) * UINT64_C(0x9e3779b97f4a7c15) >> 60];
	struct bucket *bucket =
		histogram->buckets.count ? &histogram->buckets.items[*recent] : NULL;

	if (!bucket || (bucket->least | ignored) != (value | ignored)) {
		bucket = find_bucket(histogram, value, ignored);
		if (!bucket)
			return false;
		*recent = (uint16_t)(bucket - histogram->buckets.items);
	}
	bucket->least = MIN(bucket->least, value);
	bucket->most = MAX(bucket->most, value);
	bucket->count += times;
	histogram->count += times;
	histogram->sum += (double)value * (double)times;
	return true;
}

struct bucket tcsi_histogram_rank(const struct histogram *histogram, uint64_t above)
{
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

size_t tcsi_histogram_bins(const struct histogram *histogram, struct bucket *bins)
{
	const struct bucket *bucket = histogram->buckets.items;
	const struct bucket *end = bucket + histogram->buckets.count;
	uint64_t least = bucket->least, most = end[-1].most, step = low_bits(most, 8);
	bool equal_steps = most / 8 <= least;
	size_t count = 0;

	while ((most - least) / MOST_EQUAL_BINS > step)
		step = 2 * step + 1;
	for (uint64_t value = least; bucket < end; value = bins[count++].most + 1) {
		uint64_t bits = equal_steps ? step : low_bits(value, 1);

		bins[count] = (struct bucket){ value & ~bits, value | bits, 0 };
		for (; bucket < end && bucket->most <= bins[count].most; bucket++)
			bins[count].count += bucket->count;
	}
	return count;
}
