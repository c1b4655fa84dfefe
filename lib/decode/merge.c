// SPDX-License-Identifier: BSD-3-Clause
#include "decode/merge.h"

#include <stdlib.h>

#include "decode/verify.h"

/* Hardware gives a timestamp at every sync, so these few events show whether it gives any. */
#define PROBE_EVENTS 16384
/* The most events to hold while waiting for the timestamp that follows them. */
#define LONGEST_SEGMENT 262144

void tcsi_merge_init(struct merge *merge, const struct survey *survey,
		     const struct track_setup *setup, bool verify)
{
	*merge = (struct merge){ .survey = survey,
				 .setup = *setup,
				 .verify = verify,
				 .scratch_findings = FINDINGS_EMPTY };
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
	findings_clear(&merge->scratch_findings);
	*merge = (struct merge){ 0 };
}

static struct tcs_error *open_scratch_track(struct merge *merge, const struct source *source,
					    enum engine_policy policy, struct track **track)
{
	struct track_setup setup = merge->setup;

	setup.policy = policy;
	setup.findings = &merge->scratch_findings;
	setup.progress = NULL;
	return tcsi_track_new(source, &setup, track);
}

static struct tcs_error *open_lane(struct merge *merge, struct source *source)
{
	struct tcs_error *error;
	struct lane *lane;

	if (!ARRAY_PUSH(&merge->lanes, (struct lane){ .source = source }))
		return tcsi_error_memory();
	lane = &merge->lanes.items[merge->lanes.count - 1];
	error = tcsi_track_new(source, &merge->setup, &lane->track);
	if (error || !merge->verify)
		return error;
	return open_scratch_track(merge, source, POLICY_OPENCSD_ONLY, &lane->reference);
}

static struct tcs_error *probe_for_time(struct merge *merge, const struct source *source)
{
	const struct tcs_event *events;
	struct track *track = NULL;
	size_t count = 0;
	struct tcs_error *error = open_scratch_track(merge, source, merge->setup.policy, &track);

	if (!error)
		error = tcsi_track_peek(track, PROBE_EVENTS, &events, &count);
	for (size_t i = 0; i < MIN(count, PROBE_EVENTS); i++)
		merge->by_time |= tells_time(&events[i]);
	tcsi_track_free(track);
	return error;
}

static bool belong_together(const struct source *a, const struct source *b)
{
	const struct recording *recording = a->index->buffer->recording;

	return a->index == b->index || (recording && recording == b->index->buffer->recording);
}

/* One thread cannot run in two places at once, so the order of its fragments is that of time. */
static bool has_several_cpus(const struct merge *merge)
{
	return merge->lanes.count > 1 &&
	       merge->lanes.items[0].source->index->buffer->fragments.items[0].tid < 0;
}

/* Counts have no order, so for them one source at a time is enough. */
static struct tcs_error *open_lanes(struct merge *merge)
{
	struct source *const *sources = merge->survey->sources.items;
	const struct source *first = sources[merge->next_source];
	struct tcs_error *error;

	do
		error = open_lane(merge, sources[merge->next_source++]);
	while (!error && merge->setup.mode == SINK_EVENTS &&
	       merge->next_source < merge->survey->sources.count &&
	       belong_together(first, sources[merge->next_source]));
	merge->by_time = merge->needs_time && merge->lanes.count == 1;
	for (size_t i = 0;
	     !error && !merge->by_time && merge->lanes.count > 1 && i < merge->lanes.count; i++)
		error = probe_for_time(merge, merge->lanes.items[i].source);
	merge->setup.findings->unordered |= !merge->by_time && has_several_cpus(merge);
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

static bool stops_tracing(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_GAP && event->gap.reason != TCS_GAP_MISSING_CODE &&
	       event->gap.reason != TCS_GAP_NO_PATH;
}

/*
 * A timestamp follows the code that it times. But what runs between the last one and a stop in
 * tracing is nearer to that than to the next, which may come much later.
 */
static struct tcs_error *find_segment(struct lane *lane)
{
	const struct tcs_event *events = NULL;
	size_t count = 0;

	for (; lane->segment < LONGEST_SEGMENT; lane->segment++) {
		const struct tcs_event *event;

		if (lane->segment == count) {
			struct tcs_error *error =
				tcsi_track_peek(lane->track, count + 1, &events, &count);

			if (error || lane->segment >= count)
				return error;
		}
		event = &events[lane->segment];
		if (tells_time(event)) {
			lane->ticks = event->timestamp.ticks;
			lane->timed = true;
			lane->segment++;
			break;
		}
		if (lane->timed && stops_tracing(event)) {
			lane->timed = false;
			if (lane->segment)
				break;
		}
	}
	return NULL;
}

/* Lanes take their turns in the order of these. */
struct turn {
	uint64_t major; /* ticks, or the fragment's place in the recording */
	uint64_t offset;
};

static bool comes_before(struct turn a, struct turn b)
{
	return a.major != b.major ? a.major < b.major : a.offset < b.offset;
}

/* `ended` is set if the lane has no more events. */
static struct tcs_error *find_turn(const struct merge *merge, struct lane *lane, struct turn *turn,
				   bool *ended)
{
	struct tcs_error *error = merge->by_time && !lane->segment ? find_segment(lane) : NULL;
	const struct tcs_event *next = NULL;
	size_t count = 0;

	if (!error)
		error = tcsi_track_peek(lane->track, 1, &next, &count);
	*ended = !count;
	if (count)
		*turn = (struct turn){ merge->by_time ? lane->ticks
						      : lane->track->run.stream->fragment->order,
				       next->offset };
	return error;
}

/* The lane whose turn it is, and the offset up to which it stays so when bytes decide. */
static struct tcs_error *find_first(struct merge *merge, struct lane **first, uint64_t *until)
{
	struct turn best = { UINT64_MAX, UINT64_MAX }, second = best;

	*first = NULL;
	for (size_t i = 0; i < merge->lanes.count;) {
		struct lane *lane = &merge->lanes.items[i];
		struct turn turn;
		bool ended;
		struct tcs_error *error = find_turn(merge, lane, &turn, &ended);

		if (!error && ended)
			error = close_lane(merge, lane);
		if (error)
			return error;
		if (ended)
			continue;
		if (comes_before(turn, best)) {
			second = best;
			best = turn;
			*first = lane;
		} else if (comes_before(turn, second)) {
			second = turn;
		}
		i++;
	}
	*until = !merge->by_time && second.major == best.major ? second.offset : UINT64_MAX;
	return NULL;
}

struct tcs_error *tcsi_merge_next(struct merge *merge, size_t limit,
				  const struct tcs_event **events, size_t *count)
{
	struct tcs_error *error;
	struct lane *lane;
	uint64_t until = 0;

	*count = 0;
	while (!(error = find_first(merge, &lane, &until)) && !lane) {
		if (merge->next_source == merge->survey->sources.count)
			return NULL;
		error = open_lanes(merge);
		if (error)
			return error;
	}
	if (!error && !merge->verify && (merge->by_time || merge->lanes.count == 1))
		lane->track->sink.joiner = merge->joiner;
	if (!error)
		error = tcsi_track_peek(lane->track, 1, events, count);
	if (error)
		return error;
	limit = MIN(limit, merge->by_time ? lane->segment : *count);
	for (*count = until == UINT64_MAX ? limit : 0;
	     *count < limit && (*events)[*count].offset <= until;)
		++*count;
	if (merge->by_time)
		lane->segment -= *count;
	merge->ticks = lane->ticks;
	track_take(lane->track, *count);
	return lane->reference ? tcsi_verify_events(lane->reference, *events, *count) : NULL;
}
