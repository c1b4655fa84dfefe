// SPDX-License-Identifier: BSD-3-Clause
#include "pass/merge.h"

#include <stdlib.h>
#include <string.h>

#include "flow/scratch.h"
#include "pass/verify.h"

/* Hardware gives a timestamp at every sync, so these few events show whether it gives any. */
#define PROBE_EVENTS 16384
/* Events. The stacks follow longer batches faster. */
#define LONG_BATCH 768
/* Each source that is decoded ahead has its own events and blocks in memory. */
#define MOST_SOURCES_AHEAD 16
/* In windows: less is decoded before a thread has started. */
#define SHORTEST_AHEAD 2
/* One reader of events can use no more, and each costs memory. */
#define MOST_THREADS_FOR_EVENTS 8
#define MOST_COUNTED_TOGETHER 128
/* Sources in a window. Threads deformat it once for each, and this many cost what one gains. */
#define SHARING_FOR_A_THREAD 8
/* Few enough to stay in the second-level cache while each source takes its bytes. */
#define WINDOWS_IN_A_TURN 6
/* Readers cannot move, so a stream's get their room at the start. */
#define MOST_LIVE_SOURCES 1024

void tcsi_merge_init(struct merge *merge, const struct source_list *source_list,
		     const struct decode_setup *setup)
{
	*merge = (struct merge){ .source_list = source_list, .setup = *setup };
}

static struct source *source_at(const struct merge *merge, size_t index)
{
	return merge->source_list->sources.items[merge->next_source - merge->source_count + index];
}

static void close_reader(struct merge *merge, struct source_reader *reader)
{
	struct source_decoder *decoder = tcsi_source_reader_close(reader, &merge->previewer);

	if (decoder && merge->keeps_decoders)
		merge->kept.items[reader->source->public.index] = decoder;
	else
		tcsi_source_decoder_free(decoder);
}

/* Diagnostics are added in the order of the sources, which does not depend on who decoded when. */
static struct tcs_error *close_readers(struct merge *merge)
{
	bool ok = true;

	for (size_t i = 0; i < merge->readers.count; i++) {
		struct source_reader *reader = &merge->readers.items[i];
		bool counts = i % 2 == 0 && reader->source && merge->setup.diagnostics;

		if (counts && !reader->decoder && !reader->scheduled)
			source_at(merge, i / 2)->unsynchronised =
				!reader->diagnostics.synchronised && !source_is_itm(reader->source);
		close_reader(merge, reader);
		if (counts)
			ok &= tcsi_diagnostics_add(merge->setup.diagnostics, &reader->diagnostics);
		diagnostics_clear(&reader->diagnostics);
	}
	merge->readers.count = merge->source_count = merge->lanes.count = 0;
	merge->side_by_side = false;
	return ok ? NULL : tcsi_error_memory();
}

struct tcs_error *tcsi_merge_stop(struct merge *merge)
{
	tcsi_scheduler_stop(merge->scheduler);
	return close_readers(merge);
}

void tcsi_merge_clear(struct merge *merge)
{
	tcs_error_free(tcsi_merge_stop(merge));
	tcsi_scheduler_free(merge->scheduler);
	for (size_t i = 0; i < merge->kept.count; i++)
		tcsi_source_decoder_free(merge->kept.items[i]);
	free(merge->kept.items);
	free(merge->readers.items);
	free(merge->lanes.items);
	*merge = (struct merge){ 0 };
}

static struct tcs_error *probe_for_time(struct merge *merge, const struct source *source)
{
	struct scratch scratch;

	tcsi_scratch_open(&scratch, source, merge->setup.opencsd_only, merge->setup.contexts,
			  merge->setup.counters->paths);
	tcsi_scratch_next(&scratch, PROBE_EVENTS);
	for (size_t i = 0; i < MIN(scratch.count, PROBE_EVENTS); i++)
		merge->has_time |= tells_time(&scratch.events[i]);
	return tcsi_scratch_close(&scratch);
}

/* Counts have no order, so their sources go together only to give the threads enough work. */
static bool goes_with(const struct merge *merge, struct source *const *sources, size_t index)
{
	const struct recording *recording = sources[0]->index->buffer->recording;

	if (merge->setup.mode == EMIT_COUNTS && merge->side_by_side)
		return sources[0]->index == sources[index]->index;
	if (merge->setup.mode == EMIT_COUNTS)
		return merge->threads > 1 && index < MOST_COUNTED_TOGETHER;
	return sources[0]->index == sources[index]->index ||
	       (recording && recording == sources[index]->index->buffer->recording);
}

static struct tcs_error *choose_order(struct merge *merge)
{
	bool several = merge->event_sources > 1 && merge->setup.mode == EMIT_EVENTS;
	struct tcs_error *error = NULL;

	merge->has_time = false;
	for (size_t i = 0; !error && !merge->has_time && several && i < merge->source_count; i++)
		error = probe_for_time(merge, source_at(merge, i));
	merge->by_time = merge->has_time || (merge->needs_time && merge->event_sources <= 1);
	/* One thread cannot run in two places at once, so its fragments are in the order of time.
	 */
	if (several && !merge->by_time && merge->setup.diagnostics)
		merge->setup.diagnostics->unordered |=
			source_at(merge, 0)->index->buffer->fragments.items[0].tid < 0;
	return error;
}

/* For events, only the longest sources are. */
static bool is_decoded_ahead(const struct merge *merge, size_t index)
{
	const struct source *source = source_at(merge, index);
	bool is_short =
		source->public.bytes < SHORTEST_AHEAD * layout_window_size(&source->index->layout);
	size_t longer = 0;

	if (merge->threads < 2 || merge->side_by_side)
		return false;
	if (merge->setup.mode == EMIT_COUNTS)
		return !is_short || merge->source_count > 1;
	for (size_t i = 0; longer < MOST_SOURCES_AHEAD && i < merge->source_count; i++)
		longer += source_at(merge, i)->public.bytes + (i < index) > source->public.bytes;
	return !is_short && longer < MOST_SOURCES_AHEAD;
}

static struct tcs_error *schedule(struct merge *merge, struct source_reader *reader,
				  const struct decode_setup *setup)
{
	bool events = setup->mode != EMIT_COUNTS;

	if (!merge->scheduler)
		merge->scheduler = tcsi_scheduler_new(
			events ? MIN(merge->threads, MOST_THREADS_FOR_EVENTS) : merge->threads,
			setup->contexts, merge->division, merge->previewer);
	if (merge->scheduler)
		reader->scheduled = tcsi_scheduler_add(
			merge->scheduler, reader->source, setup,
			events && !merge->by_time && merge->event_sources > 1, merge->by_time);
	return reader->scheduled ? NULL : tcsi_error_memory();
}

static struct tcs_error *open_reader(struct merge *merge, struct source_reader *reader,
				     size_t index, struct decode_setup setup)
{
	const struct source *source = source_at(merge, index);

	*reader = (struct source_reader){ .source = source,
					  .keeps_positions = setup.keeps_positions,
					  .diagnostics = DIAGNOSTICS_EMPTY };
	setup.diagnostics = &reader->diagnostics;
	if (is_decoded_ahead(merge, index))
		return schedule(merge, reader, &setup);
	while (merge->keeps_decoders && merge->kept.count <= source->public.index)
		if (!ARRAY_PUSH(&merge->kept, NULL))
			return tcsi_error_memory();
	if (!merge->keeps_decoders || !merge->kept.items[source->public.index])
		return tcsi_source_decoder_open(source, &setup, &reader->decoder);
	reader->decoder = merge->kept.items[source->public.index];
	merge->kept.items[source->public.index] = NULL;
	return tcsi_source_decoder_rewind(reader->decoder, &setup);
}

struct tcs_error *tcsi_merge_open_lane(struct merge *merge, size_t index)
{
	struct source_reader *readers = &merge->readers.items[2 * index];
	struct decode_setup setup = merge->setup;
	struct tcs_error *error;

	if (!ARRAY_PUSH(&merge->lanes,
			(struct lane){ .reader = readers,
				       .reference = merge->verify ? readers + 1 : NULL }))
		return tcsi_error_memory();
	if (setup.mode == EMIT_EVENTS && merge->takes_paths &&
	    (merge->by_time || merge->event_sources == 1))
		setup.mode = EMIT_PATHS;
	/* Merging by time would have to move the extra events, and merging by fragment goes by the
	 * decoder's place. */
	setup.reads_ahead &= !merge->by_time && merge->event_sources == 1;
	error = open_reader(merge, readers, index, setup);
	if (error || !merge->verify)
		return error;
	setup.opencsd_only = true;
	setup.progress = NULL;
	return open_reader(merge, readers + 1, index, setup);
}

struct tcs_error *tcsi_merge_make_readers(struct merge *merge, size_t source_count)
{
	if (!ARRAY_RESERVE(&merge->readers, 2 * source_count + 1))
		return tcsi_error_memory();
	merge->source_count = source_count;
	merge->event_sources = 0;
	for (size_t i = 0; i < source_count; i++)
		merge->event_sources +=
			merge->setup.takes_itm || !source_is_itm(source_at(merge, i));
	merge->readers.count = 2 * source_count;
	memset(merge->readers.items, 0, merge->readers.count * sizeof(*merge->readers.items));
	return NULL;
}

static bool gains_by_sharing(const struct merge *merge, const struct frame_index *index)
{
	return index->shared &&
	       index->sources_per_window >= SHARING_FOR_A_THREAD * (MAX(merge->threads, 1) - 1);
}

/* A source that is counted would otherwise run to its end before the next began. */
static struct tcs_error *count_side_by_side(const struct merge *merge)
{
	size_t windows = source_at(merge, 0)->index->windows.count;
	struct tcs_error *error = NULL;

	for (size_t end = WINDOWS_IN_A_TURN; !error && end < windows; end += WINDOWS_IN_A_TURN) {
		for (size_t i = 0; !error && i < merge->lanes.count; i++) {
			struct source_decoder *decoder = merge->lanes.items[i].reader->decoder;

			while (!error && !decoder->ended && decoder->run.stream->window < end)
				error = tcsi_source_decoder_step(decoder);
		}
	}
	return error;
}

static struct tcs_error *open_next_sources(struct merge *merge)
{
	struct source *const *sources = merge->source_list->sources.items + merge->next_source;
	size_t left = merge->source_list->sources.count - merge->next_source, count = 1;
	struct tcs_error *error;

	merge->side_by_side = gains_by_sharing(merge, sources[0]->index);
	while (count < left && goes_with(merge, sources, count))
		count++;
	merge->next_source += count;
	error = tcsi_merge_make_readers(merge, count);
	if (!error)
		error = choose_order(merge);
	/* A source that is counted again may have no bytes this time. */
	for (size_t i = 0; !error && i < count; i++)
		if (sources[i]->public.bytes)
			error = tcsi_merge_open_lane(merge, i);
	return !error && merge->side_by_side && merge->setup.mode == EMIT_COUNTS
		       ? count_side_by_side(merge)
		       : error;
}

static struct tcs_error *add_live_source(struct merge *merge)
{
	const struct source *source = merge->source_list->sources.items[merge->next_source];
	bool events = merge->setup.mode == EMIT_EVENTS;
	struct tcs_error *error;

	if (merge->source_count == MOST_LIVE_SOURCES)
		return tcsi_error(TCS_ERROR_UNSUPPORTED,
				  "%s: a stream can have %d sources at most; select fewer, or save "
				  "it to a file first",
				  source_file_name(source), MOST_LIVE_SOURCES);
	if (!merge->source_count && !ARRAY_RESERVE(&merge->readers, 2 * (size_t)MOST_LIVE_SOURCES))
		return tcsi_error_memory();
	memset(merge->readers.items + merge->readers.count, 0, 2 * sizeof(*merge->readers.items));
	merge->readers.count += 2;
	merge->event_sources = ++merge->source_count;
	merge->next_source++;
	error = events && !merge->has_time ? probe_for_time(merge, source) : NULL;
	merge->by_time = merge->source_count > 1 ? merge->has_time : merge->needs_time;
	merge->setup.diagnostics->unordered = events && merge->source_count > 1 &&
					      !merge->by_time &&
					      source->index->buffer->fragments.items[0].tid < 0;
	return error ? error : tcsi_merge_open_lane(merge, merge->source_count - 1);
}

static struct tcs_error *close_lane(struct merge *merge, struct lane *lane)
{
	struct tcs_error *error = lane->reference ? tcsi_verify_end(lane->reference) : NULL;

	close_reader(merge, lane->reader);
	*lane = merge->lanes.items[--merge->lanes.count];
	return error;
}

/* Lanes take their turns in the order of these. */
struct rank {
	uint64_t major; /* ticks, or the fragment's place in the recording */
	uint64_t offset;
};

static bool comes_before(struct rank a, struct rank b)
{
	return a.major != b.major ? a.major < b.major : a.offset < b.offset;
}

enum lane_status {
	LANE_READY,
	LANE_ENDED,
	LANE_QUIET, /* it waits for more of a stream */
	LANE_AWAITED, /* and its next events may belong before those of the others */
};

static struct tcs_error *find_rank(const struct merge *merge, struct lane *lane, struct rank *rank,
				   enum lane_status *status)
{
	struct tcs_error *error = merge->by_time && (!lane->segment.events || lane->segment.open)
					  ? tcsi_segment_find(&lane->segment, lane->reader, 0)
					  : NULL;
	/* Where code must have its time, a segment waits for its timestamp even in a hurry. */
	bool waits = merge->by_time && lane->segment.open && (!merge->hurry || merge->needs_time);
	const struct tcs_event *next = NULL;
	size_t count = 0;

	if (!error && !waits)
		error = source_reader_peek(lane->reader, 1, &next, &count);
	if (count) {
		*status = LANE_READY;
		*rank = (struct rank){ merge->by_time ? lane->segment.ticks
						      : source_reader_fragment(lane->reader)->order,
				       next->offset };
	} else if (!source_reader_is_starved(lane->reader)) {
		*status = LANE_ENDED;
	} else {
		*status = merge->setup.mode == EMIT_EVENTS && !merge->hurry &&
					  (merge->by_time ||
					   source_decoder_holds_back(lane->reader->decoder))
				  ? LANE_AWAITED
				  : LANE_QUIET;
	}
	return error;
}

/* The lane whose turn it is, and the last rank with which it stays so. */
static struct tcs_error *find_first(struct merge *merge, struct lane **first, struct rank *until)
{
	struct rank best = { UINT64_MAX, UINT64_MAX }, second = best;
	bool second_wins_ties = false, awaits = false;

	*first = NULL;
	for (size_t i = 0; i < merge->lanes.count;) {
		struct lane *lane = &merge->lanes.items[i];
		struct rank rank = best;
		enum lane_status status;
		struct tcs_error *error = find_rank(merge, lane, &rank, &status);

		if (!error && status == LANE_ENDED)
			error = close_lane(merge, lane);
		if (error)
			return error;
		i += status != LANE_ENDED;
		awaits |= status == LANE_AWAITED;
		if (status != LANE_READY)
			continue;
		if (comes_before(rank, best)) {
			second = best;
			second_wins_ties = true;
			best = rank;
			*first = lane;
		} else if (comes_before(rank, second)) {
			second = rank;
			second_wins_ties = false;
		}
	}
	*first = awaits ? NULL : *first;
	if (merge->by_time)
		*until = second;
	else
		until->offset =
			second.major == best.major ? second.offset - second_wins_ties : UINT64_MAX;
	return NULL;
}

void tcsi_merge_health(const struct merge *merge, struct tcs_health *health)
{
	*health = (struct tcs_health){ .complete = true };
	for (size_t i = 0; i < merge->readers.count; i += 2)
		tcsi_health_add(health, &merge->readers.items[i].diagnostics.health);
}

/* `lane` gets NULL at the end, and when it is starved. */
static struct tcs_error *next_lane(struct merge *merge, struct lane **lane, struct rank *until)
{
	struct tcs_error *error = NULL;

	while (!error && merge->is_live && merge->next_source < merge->source_list->sources.count)
		error = add_live_source(merge);
	while (!error && !(error = find_first(merge, lane, until)) && !*lane && !merge->is_open) {
		error = close_readers(merge);
		if (error || merge->next_source == merge->source_list->sources.count)
			return error;
		error = open_next_sources(merge);
	}
	merge->starved = !error && !*lane;
	return error;
}

/* To look beyond a batch of another thread's would take a copy. */
static bool joins_batches(const struct merge *merge, const struct lane *lane)
{
	return merge->joins_batches && !lane->reader->scheduled;
}

/* The lane's segment; and if batches are joined, those after it that come before `second`. */
static struct tcs_error *take_segments(struct merge *merge, struct lane *lane, struct rank second,
				       const struct tcs_event **events, size_t *count)
{
	struct segment *segment = &lane->segment;
	size_t taken = 0, ready;
	struct tcs_error *error = source_reader_peek(lane->reader, 1, events, &ready);

	while (!error && segment->events &&
	       (!taken ||
		comes_before((struct rank){ segment->ticks, (*events)[taken].offset }, second))) {
		merge->cut_by_length |= segment_is_cut_by_length(segment) &&
					(segment->ticks || merge->lanes.count > 1);
		taken += segment->events;
		segment->events = segment->ranges = 0;
		if (!joins_batches(merge, lane) || taken >= LONG_BATCH)
			break;
		error = tcsi_segment_find(&lane->segment, lane->reader, taken);
		if (!error)
			error = source_reader_peek(lane->reader, 1, events, &ready);
	}
	*count = error ? 0 : taken;
	return error;
}

static struct tcs_error *take_up_to(const struct merge *merge, struct lane *lane, uint64_t offset,
				    const struct tcs_event **events, size_t *count)
{
	bool joins = joins_batches(merge, lane) && merge->event_sources == 1;
	size_t ready;
	struct tcs_error *error =
		source_reader_peek(lane->reader, joins ? LONG_BATCH : 1, events, &ready);

	for (*count = offset == UINT64_MAX ? ready : 0;
	     *count < ready && (*events)[*count].offset <= offset;)
		++*count;
	return error;
}

struct tcs_error *tcsi_merge_next(struct merge *merge, const struct tcs_event **events,
				  size_t *count)
{
	struct tcs_error *error;
	struct lane *lane = NULL;
	struct rank until = { 0 };

	*count = 0;
	merge->starved = false;
	error = next_lane(merge, &lane, &until);
	if (error || !lane)
		return error;

	merge->ticks = lane->segment.ticks;
	error = merge->by_time ? take_segments(merge, lane, until, events, count)
			       : take_up_to(merge, lane, until.offset, events, count);
	if (error)
		return error;
	merge->preview = source_reader_preview(lane->reader);
	if (merge->is_live && merge->by_time && merge->lanes.count > 1 &&
	    tells_time(&(*events)[*count - 1])) {
		merge->out_of_order |= merge->ticks < merge->latest_ticks;
		merge->latest_ticks = MAX(merge->latest_ticks, merge->ticks);
	}
	source_reader_take(lane->reader, *count);
	return lane->reference ? tcsi_verify_events(lane->reference, *events, *count) : NULL;
}
