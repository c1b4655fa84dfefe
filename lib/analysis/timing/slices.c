// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/slices.h"

#include <stdlib.h>

uint64_t tcsi_next_round_number(uint64_t value)
{
	uint64_t step = 1;

	while (value / step >= 100)
		step *= 10;
	return value < UINT64_MAX - step ? (value / step + 1) * step : UINT64_MAX;
}

static bool is_long_enough(const struct timeline *timeline, const struct slice *slice)
{
	const struct tcs_amount *least = &timeline->min_duration;

	return least->value <=
	       (least->unit == TCS_UNIT_NANOSECONDS ? slice->end - slice->start : slice->elapsed);
}

static void thin_out(struct timeline *timeline, size_t most_slices)
{
	struct tcs_amount *least = &timeline->min_duration;

	while (most_slices && timeline->slices.count > most_slices && least->value < UINT64_MAX) {
		size_t kept = 0;

		if (!least->value)
			least->unit = timeline->unit;
		least->value = tcsi_next_round_number(least->value);
		for (size_t i = 0; i < timeline->slices.count; i++)
			if (is_long_enough(timeline, &timeline->slices.items[i]))
				timeline->slices.items[kept++] = timeline->slices.items[i];
		timeline->left_out += timeline->slices.count - kept;
		timeline->slices.count = kept;
	}
}

bool tcsi_timeline_add(struct timeline *timeline, const struct slice *slice, size_t most_slices)
{
	if (!is_long_enough(timeline, slice)) {
		timeline->left_out++;
		return true;
	}
	if (!ARRAY_PUSH(&timeline->slices, *slice))
		return false;
	thin_out(timeline, most_slices);
	return true;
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
