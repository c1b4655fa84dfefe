// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/histogram.h"

#include <stdlib.h>

#define MOST_EQUAL_BINS 12

/* A mask of all but a value's leading bits. */
static uint64_t low_bits(uint64_t value, unsigned kept)
{
	return UINT64_MAX >> __builtin_clzll(value | 1) >> kept;
}

/* The value's own, or the empty one where that belongs. */
static struct bucket *find_bucket(const struct histogram *histogram, uint64_t value)
{
	uint64_t ignored = low_bits(value, 8);

	for (size_t i = (size_t)((value | ignored) * UINT64_C(0x9e3779b97f4a7c15) >> 50);; i++) {
		struct bucket *bucket =
			&histogram->buckets.items[i & (histogram->buckets.capacity - 1)];

		if (!bucket->count || (bucket->least | ignored) == (value | ignored))
			return bucket;
	}
}

static bool grow(struct histogram *histogram)
{
	struct histogram grown = *histogram;

	grown.buckets.capacity = MAX(2 * histogram->buckets.capacity, 2);
	grown.buckets.items = calloc(grown.buckets.capacity, sizeof(struct bucket));
	if (!grown.buckets.items)
		return false;
	for (size_t i = 0; i < histogram->buckets.capacity; i++)
		if (histogram->buckets.items[i].count)
			*find_bucket(&grown, histogram->buckets.items[i].least) =
				histogram->buckets.items[i];
	free(histogram->buckets.items);
	*histogram = grown;
	return true;
}

static bool add_to_bucket(struct histogram *histogram, uint64_t value, uint64_t times)
{
	struct bucket *bucket = histogram->buckets.count ? find_bucket(histogram, value) : NULL;

	if (!bucket || !bucket->count) {
		if (2 * histogram->buckets.count >= histogram->buckets.capacity && !grow(histogram))
			return false;
		histogram->buckets.count++;
		bucket = find_bucket(histogram, value);
		bucket->least = value;
	}
	bucket->least = MIN(bucket->least, value);
	bucket->most = MAX(bucket->most, value);
	bucket->count += times;
	return true;
}

/* Most lower bounds are 0, so those get their bucket only at the end. */
bool tcsi_histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	histogram->count += times;
	histogram->sum += (double)value * (double)times;
	return !value || add_to_bucket(histogram, value, times);
}

static int compare_buckets(const void *left, const void *right)
{
	return COMPARE(((const struct bucket *)left)->least, ((const struct bucket *)right)->least);
}

bool tcsi_histogram_sort(struct histogram *histogram)
{
	uint64_t zeros = histogram->count;
	size_t count = 0;

	for (size_t i = 0; i < histogram->buckets.capacity; i++) {
		zeros -= histogram->buckets.items[i].count;
		if (histogram->buckets.items[i].count)
			histogram->buckets.items[count++] = histogram->buckets.items[i];
	}
	if (zeros && !ARRAY_PUSH(&histogram->buckets, (struct bucket){ .count = zeros }))
		return false;
	if (histogram->count)
		qsort(histogram->buckets.items, histogram->buckets.count, sizeof(struct bucket),
		      compare_buckets);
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
