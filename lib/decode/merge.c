// SPDX-License-Identifier: BSD-3-Clause
#include "decode/merge.h"

#include <stdlib.h>

#include "decode/verify.h"

void tcsi_merge_init(struct merge *merge, const struct survey *survey,
		     const struct track_setup *setup, bool verify)
{
	*merge = (struct merge){ .survey = survey,
				 .setup = *setup,
				 .verify = verify,
				 .reference_findings = FINDINGS_EMPTY };
}

static void lane_free(struct lane *lane)
{
	tcsi_track_free(lane->track);
	tcsi_track_free(lane->reference);
}

void tcsi_merge_clear(struct merge *merge)
{
	for (size_t i = 0; i < merge->lanes.count; i++)
		lane_free(&merge->lanes.items[i]);
	free(merge->lanes.items);
	tcsi_table_clear(&merge->reference_findings.suspect_images);
	*merge = (struct merge){ 0 };
}

static struct tcs_error *open_lane(struct merge *merge, struct source *source)
{
	struct track_setup reference = merge->setup;
	struct tcs_error *error;
	struct lane *lane;

	if (!ARRAY_PUSH(&merge->lanes, (struct lane){ .source = source }))
		return tcsi_error_memory();
	lane = &merge->lanes.items[merge->lanes.count - 1];
	error = tcsi_track_new(source, &merge->setup, &lane->track);
	if (error || !merge->verify)
		return error;
	reference.policy = POLICY_OPENCSD_ONLY;
	reference.findings = &merge->reference_findings;
	return tcsi_track_new(source, &reference, &lane->reference);
}

/* Counts have no order, so for them one source at a time is enough. */
static struct tcs_error *open_lanes(struct merge *merge)
{
	struct source *const *sources = merge->survey->sources.items;
	const struct frame_index *index = sources[merge->next_source]->index;
	struct tcs_error *error;

	do
		error = open_lane(merge, sources[merge->next_source++]);
	while (!error && merge->setup.mode == SINK_EVENTS &&
	       merge->next_source < merge->survey->sources.count &&
	       sources[merge->next_source]->index == index);
	return error;
}

static struct tcs_error *close_lane(struct merge *merge, struct lane *lane)
{
	struct tcs_error *error = lane->reference ? tcsi_verify_end(lane->reference) : NULL;

	lane->source->unsynchronised = !lane->track->synchronised;
	merge->hand_overs += lane->track->run.hand_overs;
	lane_free(lane);
	*lane = merge->lanes.items[--merge->lanes.count];
	return error;
}

/* The lane whose next event comes first, and the offset up to which it stays first. */
static struct tcs_error *find_first(struct merge *merge, struct lane **first, uint64_t *until)
{
	uint64_t lowest = UINT64_MAX;

	*first = NULL;
	*until = UINT64_MAX;
	for (size_t i = 0; i < merge->lanes.count;) {
		struct lane *lane = &merge->lanes.items[i];
		const struct tcs_event *next;
		size_t count;
		struct tcs_error *error = tcsi_track_peek(lane->track, &next, &count);

		if (!error && !count)
			error = close_lane(merge, lane);
		if (error)
			return error;
		if (!count)
			continue;
		*until = MIN(*until, MAX(lowest, next->offset));
		if (next->offset < lowest) {
			lowest = next->offset;
			*first = lane;
		}
		i++;
	}
	return NULL;
}

struct tcs_error *tcsi_merge_next(struct merge *merge, size_t limit,
				  const struct tcs_event **events, size_t *count)
{
	struct tcs_error *error;
	struct lane *lane;
	uint64_t until;

	*count = 0;
	while (!(error = find_first(merge, &lane, &until)) && !lane) {
		if (merge->next_source == merge->survey->sources.count)
			return NULL;
		error = open_lanes(merge);
		if (error)
			return error;
	}
	if (!error)
		error = tcsi_track_peek(lane->track, events, count);
	if (error)
		return error;
	limit = MIN(limit, *count);
	for (*count = until == UINT64_MAX ? limit : 0;
	     *count < limit && (*events)[*count].offset <= until;)
		++*count;
	track_take(lane->track, *count);
	return lane->reference ? tcsi_verify_events(lane->reference, *events, *count) : NULL;
}
