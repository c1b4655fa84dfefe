// SPDX-License-Identifier: BSD-3-Clause
#include "pass/merge.h"

#include <stdlib.h>

#include "pass/verify.h"

/* Hardware gives a timestamp at every sync, so these few events show whether it gives any. */
#define PROBE_EVENTS 16384
/* The most events to hold while waiting for the timestamp that follows them. */
#define LONGEST_SEGMENT 262144
/* Each source that is decoded ahead has its own events and blocks in memory. */
#define MOST_RELAYS 16
/* In windows: less is decoded before a thread has started. */
#define SHORTEST_RELAY 2

void tcsi_merge_init(struct merge *merge, const struct source_list *source_list,
		     const struct decode_setup *setup, bool verify)
{
	*merge = (struct merge){ .source_list = source_list, .setup = *setup, .verify = verify };
}

static struct source *source_at(const struct merge *merge, size_t index)
{
	return merge->source_list->sources.items[merge->next_source - merge->source_count + index];
}

/* Findings are added in the order of the sources, which does not depend on who decoded when. */
struct tcs_error *tcsi_merge_stop(struct merge *merge)
{
	bool ok = true;

	tcsi_crew_free(merge->crew);
	merge->crew = NULL;
	for (size_t i = 0; merge->feeds && i < 2 * merge->source_count; i++) {
		struct feed *feed = &merge->feeds[i];
		bool own = i % 2 == 0 && feed->source;

		if (own && !feed->track && !feed->relay)
			source_at(merge, i / 2)->unsynchronised = !feed->diagnostics.synchronised;
		tcsi_feed_close(feed);
		if (own)
			ok &= tcsi_diagnostics_add(merge->setup.diagnostics, &feed->diagnostics);
		diagnostics_clear(&feed->diagnostics);
	}
	free(merge->feeds);
	merge->feeds = NULL;
	merge->source_count = merge->lanes.count = 0;
	return ok ? NULL : tcsi_error_memory();
}

void tcsi_merge_clear(struct merge *merge)
{
	tcs_error_free(tcsi_merge_stop(merge));
	free(merge->lanes.items);
	*merge = (struct merge){ 0 };
}

static struct tcs_error *probe_for_time(struct merge *merge, const struct source *source)
{
	struct diagnostics diagnostics = DIAGNOSTICS_EMPTY;
	struct decode_setup setup = merge->setup;
	const struct tcs_event *events;
	struct source_decoder *track = NULL;
	struct tcs_error *error;
	size_t count = 0;

	setup.diagnostics = &diagnostics;
	setup.progress = NULL;
	error = tcsi_source_decoder_new(source, &setup, &track);
	if (!error)
		error = tcsi_source_decoder_peek(track, PROBE_EVENTS, &events, &count);
	for (size_t i = 0; i < MIN(count, PROBE_EVENTS); i++)
		merge->by_time |= tells_time(&events[i]);
	tcsi_source_decoder_free(track);
	diagnostics_clear(&diagnostics);
	return error;
}

static bool belong_together(const struct source *a, const struct source *b)
{
	const struct recording *recording = a->index->buffer->recording;

	return a->index == b->index || (recording && recording == b->index->buffer->recording);
}

/* Counts have no order, so for them one source at a time is enough. */
static struct tcs_error *choose_sources(struct merge *merge)
{
	struct source *const *sources = merge->source_list->sources.items + merge->next_source;
	size_t left = merge->source_list->sources.count - merge->next_source, count = 1;
	struct tcs_error *error = NULL;

	while (merge->setup.mode == EMIT_EVENTS && count < left &&
	       belong_together(sources[0], sources[count]))
		count++;
	merge->next_source += count;
	merge->source_count = count;
	merge->by_time = merge->needs_time && count == 1;
	for (size_t i = 0; !error && !merge->by_time && count > 1 && i < count; i++)
		error = probe_for_time(merge, sources[i]);
	/* One thread cannot run in two places at once, so its fragments are in the order of time.
	 */
	merge->setup.diagnostics->unordered |= !merge->by_time && count > 1 &&
					    sources[0]->index->buffer->fragments.items[0].tid < 0;
	return error;
}

/* The longest sources are decoded ahead. */
static bool deserves_relay(const struct merge *merge, size_t index)
{
	const struct source *source = source_at(merge, index);
	size_t longer = 0;

	if (merge->threads < 2 || merge->setup.mode != EMIT_EVENTS ||
	    source->public.bytes < SHORTEST_RELAY * layout_window_size(&source->index->layout))
		return false;
	for (size_t i = 0; longer < MOST_RELAYS && i < merge->source_count; i++)
		longer += source_at(merge, i)->public.bytes + (i < index) > source->public.bytes;
	return longer < MOST_RELAYS;
}

static struct tcs_error *open_lane(struct merge *merge, size_t index, struct decode_setup setup)
{
	struct feed *feeds = &merge->feeds[2 * index];
	const struct source *source = source_at(merge, index);
	bool ahead = deserves_relay(merge, index);
	struct tcs_error *error;

	if (ahead && !merge->crew)
		merge->crew = tcsi_crew_new(&(struct crew_setup){
			merge->threads, setup, merge->joiner,
			!merge->by_time && merge->source_count > 1, merge->division });
	if (!ARRAY_PUSH(
		    &merge->lanes,
		    (struct lane){ .feed = feeds, .reference = merge->verify ? feeds + 1 : NULL }))
		return tcsi_error_memory();
	error = tcsi_feed_open(feeds, source, &setup, ahead ? merge->crew : NULL);
	if (error || !merge->verify)
		return error;
	setup.policy = POLICY_OPENCSD_ONLY;
	setup.progress = NULL;
	return tcsi_feed_open(feeds + 1, source, &setup, ahead ? merge->crew : NULL);
}

static struct tcs_error *open_lanes(struct merge *merge)
{
	struct tcs_error *error = choose_sources(merge);
	struct decode_setup setup = merge->setup;

	setup.joins = merge->joins =
		merge->joiner && !merge->verify && (merge->by_time || merge->source_count == 1);
	merge->feeds = error ? NULL : calloc(2 * merge->source_count, sizeof(*merge->feeds));
	if (!merge->feeds)
		return error ? error : tcsi_error_memory();
	for (size_t i = 0; !error && i < merge->source_count; i++)
		error = open_lane(merge, i, setup);
	return error;
}

static struct tcs_error *close_lane(struct merge *merge, struct lane *lane)
{
	struct tcs_error *error = lane->reference ? tcsi_verify_end(lane->reference) : NULL;

	tcsi_feed_close(lane->feed);
	*lane = merge->lanes.items[--merge->lanes.count];
	return error;
}

static bool stops_tracing(const struct tcs_event *event)
{
	return event->type == TCS_EVENT_GAP && event->gap.reason != TCS_GAP_MISSING_CODE &&
	       event->gap.reason != TCS_GAP_NO_PATH;
}

/*
 * Returns the first event before `last` that may end a segment, or else `last`. How many events
 * joined ranges make depends on timing, so those are limited by instructions, and end where
 * none is ever joined.
 */
static const struct tcs_event *pass_ranges(const struct tcs_event *event,
					   const struct tcs_event *last, uint64_t *room)
{
	if (!room) {
		while (event < last && event->type == TCS_EVENT_RANGE)
			event++;
		return event;
	}
	for (; event->type == TCS_EVENT_RANGE; event++) {
		*room -= MIN(*room, event->range.count);
		if (event == last || (!*room && event->range.branch != TCS_BRANCH_JUMP))
			break;
	}
	return event;
}

/*
 * A timestamp follows the code that it times. But what runs between the last one and a stop in
 * tracing is nearer to that than to the next, which may come much later.
 */
static struct tcs_error *find_segment(struct lane *lane, bool joined)
{
	const struct tcs_event *events = NULL;
	uint64_t room = 2 * (uint64_t)LONGEST_SEGMENT;
	size_t count = 0;

	for (; lane->segment < LONGEST_SEGMENT; lane->segment++) {
		const struct tcs_event *event;

		if (lane->segment == count) {
			struct tcs_error *error =
				tcsi_feed_peek(lane->feed, count + 1, &events, &count);

			if (error || lane->segment >= count)
				return error;
		}
		event = pass_ranges(events + lane->segment,
				    events + MIN(count, LONGEST_SEGMENT) - 1,
				    joined ? &room : NULL);
		lane->segment = (size_t)(event - events);
		if (!room && event->type == TCS_EVENT_RANGE &&
		    event->range.branch != TCS_BRANCH_JUMP) {
			lane->segment++;
			break;
		}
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
	struct tcs_error *error =
		merge->by_time && !lane->segment ? find_segment(lane, merge->joins) : NULL;
	const struct tcs_event *next = NULL;
	size_t count = 0;

	if (!error)
		error = tcsi_feed_peek(lane->feed, 1, &next, &count);
	*ended = !count;
	if (count)
		*turn = (struct turn){ merge->by_time ? lane->ticks
						      : feed_fragment(lane->feed)->order,
				       next->offset };
	return error;
}

/* The lane whose turn it is, and the offset up to which it stays so when bytes decide. */
static struct tcs_error *find_first(struct merge *merge, struct lane **first, uint64_t *until)
{
	struct turn best = { UINT64_MAX, UINT64_MAX }, second = best;
	bool second_wins_ties = false;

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
			second_wins_ties = true;
			best = turn;
			*first = lane;
		} else if (comes_before(turn, second)) {
			second = turn;
			second_wins_ties = false;
		}
		i++;
	}
	*until = !merge->by_time && second.major == best.major ? second.offset - second_wins_ties
							       : UINT64_MAX;
	return NULL;
}

struct tcs_error *tcsi_merge_next(struct merge *merge, const struct tcs_event **events,
				  size_t *count)
{
	struct tcs_error *error;
	struct lane *lane;
	uint64_t until = 0;
	size_t limit;

	*count = 0;
	while (!(error = find_first(merge, &lane, &until)) && !lane) {
		error = tcsi_merge_stop(merge);
		if (error || merge->next_source == merge->source_list->sources.count)
			return error;
		error = open_lanes(merge);
		if (error)
			return error;
	}
	tcsi_counters_join(merge->setup.counters, merge->joiner);
	if (!error)
		error = tcsi_feed_peek(lane->feed, 1, events, &limit);
	if (error)
		return error;
	if (merge->by_time)
		limit = lane->segment;
	for (*count = until == UINT64_MAX ? limit : 0;
	     *count < limit && (*events)[*count].offset <= until;)
		++*count;
	lane->segment = 0;
	merge->ticks = lane->ticks;
	feed_take(lane->feed, *count);
	return lane->reference ? tcsi_verify_events(lane->reference, *events, *count) : NULL;
}
