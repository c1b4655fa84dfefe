// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/histogram.h"

#include <stdlib.h>

#include "util/hints.h"

#define MOST_EQUAL_BINS 12
/* A queued value's bucket is fetched so many values ahead, and its histogram twice as many. */
#define VALUES_AHEAD 16

/* A mask of all but a value's leading bits. */
static uint64_t low_bits(uint64_t value, unsigned kept)
{
	return UINT64_MAX >> __builtin_clzll(value | 1) >> kept;
}

static size_t hash_of(uint64_t value)
{
	return (size_t)((value | low_bits(value, 8)) * UINT64_C(0x9e3779b97f4a7c15) >> 50);
}

/* The value's own, or the empty one where that belongs. */
static inline struct bucket *find_bucket(const struct histogram *histogram, uint64_t value)
{
	uint64_t ignored = low_bits(value, 8);

	for (size_t i = hash_of(value);; i++) {
		struct bucket *bucket =
			&histogram->buckets.items[i & (histogram->buckets.capacity - 1)];

		if ((bucket->least | ignored) == (value | ignored) || !bucket->count)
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

static NEVER_INLINE bool add_bucket(struct histogram *histogram, uint64_t value, uint64_t times)
{
	if (2 * histogram->buckets.count >= histogram->buckets.capacity && !grow(histogram))
		return false;
	histogram->buckets.count++;
	*find_bucket(histogram, value) = (struct bucket){ value, value, times };
	return true;
}

/* Most lower bounds are 0, so those get their bucket only at the end. */
static ALWAYS_INLINE bool add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	struct bucket *bucket;

	histogram->count += times;
	if (!value)
		return true;
	histogram->sum += (double)value * (double)times;
	bucket = histogram->buckets.count ? find_bucket(histogram, value) : NULL;
	if (UNLIKELY(!bucket || !bucket->count))
		return add_bucket(histogram, value, times);
	bucket->least = MIN(bucket->least, value);
	bucket->most = MAX(bucket->most, value);
	bucket->count += times;
	return true;
}

bool tcsi_histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	return add(histogram, value, times);
}

static ALWAYS_INLINE void prefetch_bucket(const struct queued_value *queued)
{
	const struct histogram *histogram = queued->histogram;
	const struct bucket *bucket = histogram->buckets.items;

	if (!bucket)
		return;
	bucket += hash_of(queued->value) & (histogram->buckets.capacity - 1);
	prefetch(bucket);
	/* It may end in the next cache line. */
	prefetch(bucket + 1);
}

bool tcsi_histograms_flush(struct histogram_queue *queue)
{
	const struct queued_value *values = queue->values;
	size_t count = queue->count;

	queue->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)VALUES_AHEAD < count)
			prefetch(values[i + 2 * (size_t)VALUES_AHEAD].histogram);
		if (i + VALUES_AHEAD < count)
			prefetch_bucket(&values[i + VALUES_AHEAD]);
		if (!add(values[i].histogram, values[i].value, values[i].times))
			return false;
	}
	return true;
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
	SORT_BY_ADDRESS(&histogram->buckets);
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
