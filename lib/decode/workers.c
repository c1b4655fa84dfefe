// SPDX-License-Identifier: BSD-3-Clause
/*
 * Counts with several threads. Each source is cut into segments. A segment's track starts cold,
 * and its counts begin at a later cut point, its seam. The track before it then goes on to that
 * place, and only if both are in the same state there does one take over from the other.
 */
#include "decode/workers.h"

#include <stdlib.h>
#include <string.h>

#include "decode/decoder.h"
#include "decode/seam.h"
#include "decode/tally.h"

/* At the first cut point a cold track has not yet seen a timestamp, or what came before a gap. */
#define SEAM_CUT 3
#define FEWEST_WINDOWS 2

struct segment {
	struct source *source;
	size_t window; /* where it starts; 0 for a source's first */
	const struct window *next; /* where the next starts; NULL for a source's last */

	struct table tally;
	struct counters counters;
	struct findings findings;
	struct track *track; /* until it has ended, or been taken over from */
	struct seam seam;
	bool counts; /* it is a source's first, or has reached its seam */
	bool synchronised;
	struct tcs_error *error;
};

struct worker {
	struct crew *crew;
	pthread_t thread;
	struct contexts contexts;
	struct table *block_cache;
	struct table own_cache;
};

struct crew {
	struct tcs_decoder *decoder;
	pthread_mutex_t lock; /* for the decoder's contexts and code */
	ARRAY(struct segment) segments;
	atomic_size_t next;
};

static size_t count_windows(const struct source *source)
{
	size_t count = 0;

	for (size_t i = 0; i < source->index->windows.count; i++)
		count += window_has_id(&source->index->windows.items[i], source->stream_id);
	return count;
}

/* The others have no cut points. */
static bool can_be_cut(const struct source *source)
{
	struct etm4_parser parser;

	if (!config_is_etm4(&source->config))
		return false;
	tcsi_etm4_parser_init(&parser, &source->config);
	return !parser.speculation_depth;
}

/* Cuts it into pieces of no more than `share` bytes, if it is long enough. */
static bool add_segments(struct crew *crew, struct source *source, uint64_t share)
{
	const struct window *windows = source->index->windows.items;
	size_t count = count_windows(source), seen = 0, made = 1;
	uint64_t pieces = MIN((source->public.bytes + share - 1) / share, count / FEWEST_WINDOWS);

	if (!ARRAY_PUSH(&crew->segments, (struct segment){ .source = source }))
		return false;
	for (size_t i = 0; made < pieces && can_be_cut(source); i++) {
		if (!window_has_id(&windows[i], source->stream_id) ||
		    seen++ < (uint64_t)count * made / pieces)
			continue;
		crew->segments.items[crew->segments.count - 1].next = &windows[i];
		if (!ARRAY_PUSH(&crew->segments, (struct segment){ .source = source, .window = i }))
			return false;
		made++;
	}
	return true;
}

static bool is_going(const struct segment *segment)
{
	return !segment->error && segment->track && !segment->track->ended;
}

static bool is_inside(const struct segment *segment)
{
	return is_going(segment) &&
	       (!segment->next ||
		place_is_before(track_place(segment->track),
				(struct place){ segment->next->fragment, segment->next->offset }));
}

/* Keeps the results, and frees all else. */
static void close_segment(struct segment *segment)
{
	if (!segment->track)
		return;
	tcsi_track_account(segment->track);
	segment->synchronised = segment->track->synchronised;
	if (!tcsi_counters_drain(&segment->counters) && !segment->error)
		segment->error = tcsi_error_memory();
	tcsi_track_free(segment->track);
	tcsi_counters_clear(&segment->counters);
	segment->track = NULL;
}

static void reach_seam(struct segment *segment)
{
	struct track *track = segment->track;

	track->run.stream->window = segment->window;
	while (is_inside(segment) && track->run.cuts < SEAM_CUT)
		segment->error = tcsi_track_step(track);
	if (!is_inside(segment))
		return;
	tcsi_seam_take(&segment->seam, track);
	tcsi_track_account(track);
	tcsi_counters_zero(&segment->counters);
	tcsi_table_clear(&segment->tally);
	findings_clear(&segment->findings);
	/* The sink has to learn again that code runs. */
	track->sink.watching = true;
	segment->counts = true;
}

static void count_segment(struct worker *worker, struct segment *segment)
{
	struct tcs_decoder *decoder = worker->crew->decoder;
	struct track_setup setup = { SINK_COUNTS,        decoder->policy,    &worker->contexts,
				     &segment->counters, &segment->findings, &decoder->progress };

	segment->tally = TALLY_EMPTY;
	segment->findings = FINDINGS_EMPTY;
	segment->counts = !segment->window;
	tcsi_counters_init(&segment->counters, worker->block_cache, &segment->tally);
	segment->error = tcsi_track_new(segment->source, &setup, &segment->track);
	if (!segment->error && segment->window)
		reach_seam(segment);
	while (is_inside(segment))
		segment->error = tcsi_track_step(segment->track);
	if (!is_going(segment))
		close_segment(segment);
}

static void *work(void *data)
{
	struct worker *worker = data;
	struct crew *crew = worker->crew;

	for (size_t i; (i = atomic_fetch_add(&crew->next, 1)) < crew->segments.count;)
		count_segment(worker, &crew->segments.items[i]);
	return NULL;
}

/* While the track stood still, other segments may have added to the blocks that it counts. */
static struct segment *resume(struct segment *segment)
{
	const struct run *run = is_going(segment) ? &segment->track->run : NULL;

	if (run && run->blocks.binding &&
	    !tcsi_counters_cover(&segment->counters, run->blocks.binding))
		segment->error = tcsi_error_memory();
	return segment;
}

/* Takes a track on to the seam of a later segment, and says whether that can take over. */
static bool hands_over(struct segment *segment, const struct segment *later)
{
	uint64_t cuts = 0;
	struct seam seam;

	if (!later->counts || later->error)
		return false;
	while (is_going(segment) &&
	       place_is_before(track_place(segment->track), later->seam.place)) {
		cuts = segment->track->run.cuts;
		segment->error = tcsi_track_step(segment->track);
	}
	if (!is_going(segment) || !segment->track->running || segment->track->run.cuts == cuts)
		return false;
	tcsi_seam_take(&seam, segment->track);
	return tcsi_seams_match(&seam, &later->seam);
}

static struct tcs_error *collect(struct tcs_decoder *decoder, struct segment *segment)
{
	struct tcs_error *error;
	bool ok;

	close_segment(segment);
	error = segment->error;
	segment->error = NULL;
	segment->source->unsynchronised &= !segment->synchronised;
	ok = tcsi_findings_add(&decoder->findings, &segment->findings);
	if (!decoder->tally.count) {
		tcsi_table_clear(&decoder->tally);
		decoder->tally = segment->tally;
		segment->tally = TALLY_EMPTY;
	}
	for (size_t i = 0; ok && i < segment->tally.count; i++) {
		const struct tcs_count *count = table_entry(&segment->tally, i);

		ok = tcsi_tally_add(&decoder->tally, count->context, &count->range, count->times);
	}
	tcsi_table_clear(&segment->tally);
	return error || ok ? error : tcsi_error_memory();
}

/* Moves `*next` past the segments of one source. */
static struct tcs_error *join_source(struct crew *crew, size_t *next)
{
	struct segment *segments = crew->segments.items, *current = resume(&segments[(*next)++]);
	struct tcs_error *error = NULL;

	current->source->unsynchronised = true;
	for (; !error && *next < crew->segments.count && segments[*next].window; ++*next) {
		if (hands_over(current, &segments[*next])) {
			error = collect(crew->decoder, current);
			current = resume(&segments[*next]);
		} else {
			crew->decoder->division.redone++;
		}
	}
	while (!error && is_going(current))
		current->error = tcsi_track_step(current->track);
	return error ? error : collect(crew->decoder, current);
}

static struct tcs_error *run_crew(struct crew *crew, struct worker *workers, size_t count)
{
	struct tcs_decoder *decoder = crew->decoder;
	struct tcs_error *error = NULL;
	size_t started = 1;

	for (size_t i = 0; i < count; i++) {
		workers[i].crew = crew;
		workers[i].own_cache = BLOCK_CACHE_EMPTY;
		workers[i].block_cache = i ? &workers[i].own_cache : &decoder->block_cache;
		tcsi_contexts_init(&workers[i].contexts, &decoder->code, &decoder->selection);
		workers[i].contexts.owner = &decoder->contexts;
	}
	decoder->code.lock = &crew->lock;
	/* Threads that cannot be started leave their share to the others. */
	while (started < count &&
	       !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
		started++;
	work(&workers[0]);
	while (--started)
		pthread_join(workers[started].thread, NULL);
	decoder->code.lock = NULL;
	for (size_t next = 0; !error && next < crew->segments.count;)
		error = join_source(crew, &next);
	for (size_t i = 0; i < crew->segments.count; i++) {
		struct segment *segment = &crew->segments.items[i];

		tcsi_track_free(segment->track);
		tcsi_counters_clear(&segment->counters);
		tcsi_table_clear(&segment->tally);
		findings_clear(&segment->findings);
		tcs_error_free(segment->error);
	}
	for (size_t i = 0; i < count; i++) {
		tcsi_contexts_clear(&workers[i].contexts);
		tcsi_block_cache_clear(&workers[i].own_cache);
	}
	return error;
}

struct tcs_error *tcsi_workers_count(struct tcs_decoder *decoder)
{
	struct crew crew = { .decoder = decoder, .lock = PTHREAD_MUTEX_INITIALIZER };
	struct worker *workers = calloc(decoder->threads, sizeof(*workers));
	/* Several sources seldom divide evenly, and smaller pieces make up for that. */
	uint64_t pieces = (uint64_t)decoder->threads * (decoder->survey.sources.count > 1 ? 4 : 1);
	uint64_t share = decoder->progress.total / pieces + 1;
	struct tcs_error *error;
	bool ok = workers != NULL;

	for (size_t i = 0; ok && i < decoder->survey.sources.count; i++)
		ok = add_segments(&crew, decoder->survey.sources.items[i], share);
	decoder->division = (struct division){ crew.segments.count, 0 };
	error = ok ? run_crew(&crew, workers, MAX(MIN(decoder->threads, crew.segments.count), 1))
		   : tcsi_error_memory();
	pthread_mutex_destroy(&crew.lock);
	free(crew.segments.items);
	free(workers);
	return error;
}
