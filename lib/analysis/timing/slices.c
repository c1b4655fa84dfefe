// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/slices.h"

#include <stdlib.h>

#define MOST_DIGITS 20

/* A round number has two significant digits at most, so counting by those replaces a sort. */
uint64_t tcsi_least_duration(const uint64_t *durations, size_t count, size_t most)
{
	size_t counts[MOST_DIGITS * 100] = { 0 }, index = COUNT_OF(counts);
	uint64_t least;

	for (size_t i = 0; i < count; i++) {
		uint64_t leading = durations[i];
		size_t zeros = 0;

		for (; leading >= 100; leading /= 10)
			zeros++;
		counts[zeros * 100 + leading]++;
	}
	while (counts[--index] <= most)
		most -= counts[index];
	least = index % 100 + 1;
	for (size_t zeros = index / 100; zeros--;)
		least = least > UINT64_MAX / 10 ? UINT64_MAX : 10 * least;
	return least;
}

static uint64_t duration_of(const struct timeline *timeline, const struct slice *slice)
{
	return timeline->min_duration.unit == TCS_UNIT_NANOSECONDS ? slice->end - slice->start
								   : slice->elapsed;
}

static bool is_long_enough(const struct timeline *timeline, const struct slice *slice)
{
	return timeline->min_duration.value <= duration_of(timeline, slice);
}

bool tcsi_timeline_thin_out(struct timeline *timeline, size_t most_slices)
{
	size_t count = timeline->slices.count, kept = 0;
	struct slice *slices = timeline->slices.items;
	uint64_t *durations;

	if (!most_slices || count <= most_slices)
		return true;
	durations = calloc(count, sizeof(*durations));
	if (!durations)
		return false;
	if (!timeline->min_duration.value)
		timeline->min_duration.unit = timeline->unit;
	for (size_t i = 0; i < count; i++)
		durations[i] = duration_of(timeline, &slices[i]);
	timeline->min_duration.value = tcsi_least_duration(durations, count, most_slices);
	free(durations);
	for (size_t i = 0; i < count; i++)
		if (is_long_enough(timeline, &slices[i]))
			slices[kept++] = slices[i];
	timeline->left_out += count - kept;
	timeline->slices.count = kept;
	return true;
}

bool tcsi_timeline_add(struct timeline *timeline, const struct slice *slice, size_t most_slices)
{
	if (!is_long_enough(timeline, slice)) {
		timeline->left_out++;
		return true;
	}
	return ARRAY_PUSH(&timeline->slices, *slice) &&
	       (timeline->slices.count <= most_slices + most_slices / 2 ||
		tcsi_timeline_thin_out(timeline, most_slices));
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	if (a->track != b->track)
		return COMPARE(a->track, b->track);
	return a->opened != b->opened ? COMPARE(a->opened, b->opened)
				      : COMPARE(b->closed, a->closed);
}

static void confine(struct slice *slice, uint64_t start, uint64_t end)
{
	slice->measured &= slice->start >= start && slice->end <= end;
	slice->start = MIN(MAX(slice->start, start), end);
	slice->end = MIN(MAX(slice->end, slice->start), end);
}

/* Viewers drop slices that overlap, as the guessed ends of two threads on one CPU may. */
static bool nest(struct slice *slices, struct timeline_track *track)
{
	ARRAY(const struct slice *) callers = { 0 };
	uint64_t reached = 0;
	bool ok = true;

	for (struct slice *slice = slices; ok && slice < slices + track->count; slice++) {
		while (callers.count && callers.items[callers.count - 1]->closed < slice->closed)
			reached = callers.items[--callers.count]->end;
		confine(slice, reached,
			callers.count ? callers.items[callers.count - 1]->end : UINT64_MAX);
		reached = slice->start;
		slice->depth = (uint32_t)callers.count;
		track->depth = MAX(track->depth, slice->depth + 1);
		ok = ARRAY_PUSH(&callers, slice);
	}
	free(callers.items);
	return ok;
}

/* Runs on a CPU follow one another, and never nest. */
static void order_runs(struct timeline *timeline)
{
	struct slice *slices = timeline->slices.items;

	for (size_t i = 0; i < timeline->slices.count; i++)
		if (!slices[i].name)
			slices[i].opened = slices[i].closed = i;
}

bool tcsi_timeline_finish(struct timeline *timeline)
{
	struct slice *slices = timeline->slices.items;

	for (size_t i = 0; i < timeline->slices.count; i++) {
		slices[i].start -= timeline->origin;
		slices[i].end -= timeline->origin;
		if (!slices[i].name) {
			slices[i].opened = slices[i].start;
			slices[i].closed = slices[i].end;
		}
		timeline->tracks.items[slices[i].track].count++;
	}
	if (timeline->slices.count)
		qsort(slices, timeline->slices.count, sizeof(*slices), compare_slices);
	order_runs(timeline);
	for (size_t i = 0, first = 0; i < timeline->tracks.count; i++) {
		struct timeline_track *track = &timeline->tracks.items[i];

		track->first = first;
		first += track->count;
		if (track->count && !nest(slices + track->first, track))
			return false;
	}
	return true;
}

void tcsi_timeline_clear(struct timeline *timeline)
{
	free(timeline->tracks.items);
	free(timeline->slices.items);
	*timeline = (struct timeline){ 0 };
}
