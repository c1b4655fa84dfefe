// SPDX-License-Identifier: BSD-3-Clause
/*
 * Counts with several threads. Each source is cut into segments, which are joined at their seams
 * when all have been counted. A thread that runs out of work halves what another has left.
 */
#include "pass/workers.h"

#include <stdlib.h>

#include "pass/decoder.h"
#include "flow/count_table.h"
#include "pass/seam.h"

/* In windows: what a segment must have left to be halved. Learning blocks again has its cost. */
#define SHORTEST_ON_OPENCSD 4
#define SHORTEST_ON_BLOCKS 64

struct segment {
	struct source *source;
	size_t window; /* where it starts; 0 for a source's first */

	/* Under the lock. */
	struct segment *next; /* in this source or the next */
	size_t reached, end; /* windows */
	size_t shortest; /* 0 until it has shown which engine it needs */
	bool claimed;

	struct table count_table;
	struct counters counters;
	struct diagnostics diagnostics;
	struct source_decoder *track; /* until it has ended, or been taken over from */
	struct seam seam;
	bool counts; /* it is a source's first, or has reached its seam */
	struct tcs_error *error;
};

struct worker {
	struct contexts contexts;
	struct table *block_cache;
	struct table own_cache;
};

struct team {
	struct tcs_decoder *decoder;
	struct gate gate;
	pthread_mutex_t lock;
	pthread_cond_t shown;
	struct segment *segments;
	struct worker *workers;
	size_t started;
};

static struct segment *add_segment(struct segment **link, struct source *source, size_t window,
				   size_t end)
{
	struct segment *segment = malloc(sizeof(*segment));

	if (!segment)
		return NULL;
	*segment = (struct segment){ .source = source,
				     .window = window,
				     .next = *link,
				     .reached = window,
				     .end = end,
				     .count_table = COUNT_TABLE_EMPTY,
				     .diagnostics = DIAGNOSTICS_EMPTY };
	return *link = segment;
}

/* Makes a segment of the second half of the most that any has left, if that is worth it. */
static struct segment *halve(struct team *team)
{
	struct segment *longest = NULL, *half;
	uint64_t most = 0;

	for (struct segment *segment = team->segments; segment; segment = segment->next) {
		const struct source *source = segment->source;
		size_t left = segment->end - MIN(segment->reached, segment->end);
		uint64_t bytes = left * (source->public.bytes / source->index->windows.count);

		if (segment->shortest && left >= segment->shortest && bytes > most &&
		    tcsi_source_can_be_cut(source)) {
			longest = segment;
			most = bytes;
		}
	}
	half = longest ? add_segment(&longest->next, longest->source,
				     longest->end - (longest->end - longest->reached) / 2,
				     longest->end)
		       : NULL;
	if (half) {
		longest->end = half->window;
		half->shortest = longest->shortest;
	}
	return half;
}

/* `may_come` tells of a segment that cannot be halved yet. */
static struct segment *find_work(struct team *team, bool *may_come)
{
	*may_come = false;
	for (struct segment *segment = team->segments; segment; segment = segment->next) {
		if (!segment->claimed)
			return segment;
		*may_come |= !segment->shortest;
	}
	return halve(team);
}

static struct segment *claim(struct team *team)
{
	struct segment *segment;
	bool may_come;

	pthread_mutex_lock(&team->lock);
	while (!(segment = find_work(team, &may_come)) && may_come)
		pthread_cond_wait(&team->shown, &team->lock);
	if (segment)
		segment->claimed = true;
	pthread_mutex_unlock(&team->lock);
	return segment;
}

/* Tells how far it has come, and learns the window at which it is to end. */
static size_t report(struct team *team, struct segment *segment, size_t reached)
{
	size_t end;

	pthread_mutex_lock(&team->lock);
	if (!segment->shortest && reached > segment->window + 1) {
		segment->shortest = segment->track && segment->track->run.on_opencsd
					    ? SHORTEST_ON_OPENCSD
					    : SHORTEST_ON_BLOCKS;
		pthread_cond_broadcast(&team->shown);
	}
	segment->reached = reached;
	end = segment->end;
	pthread_mutex_unlock(&team->lock);
	return end;
}

static bool is_going(const struct segment *segment)
{
	return !segment->error && segment->track && !segment->track->ended;
}

static void drain(struct segment *segment)
{
	if (!tcsi_counters_drain(&segment->counters) && !segment->error)
		segment->error = tcsi_error_memory();
}

/* Keeps the results, and frees all else. */
static void close_segment(struct segment *segment)
{
	if (!segment->track)
		return;
	tcsi_source_decoder_account(segment->track);
	drain(segment);
	tcsi_source_decoder_free(segment->track);
	tcsi_counters_clear(&segment->counters);
	segment->track = NULL;
}

static void count_to_end(struct team *team, struct segment *segment)
{
	const struct stream *stream = segment->track->run.stream;
	size_t reached = SIZE_MAX, end = 0;

	while (is_going(segment)) {
		if (stream->window != reached)
			end = report(team, segment, reached = stream->window);
		if (end < segment->source->index->windows.count &&
		    !place_is_before(track_place(segment->track),
				     window_place(segment->source, end)))
			break;
		segment->error = tcsi_source_decoder_step(segment->track);
	}
}

static void count_segment(struct team *team, struct worker *worker, struct segment *segment)
{
	struct tcs_decoder *decoder = team->decoder;
	struct decode_setup setup = { .mode = EMIT_COUNTS,
				     .policy = decoder->policy,
				     .contexts = &worker->contexts,
				     .counters = &segment->counters,
				     .diagnostics = &segment->diagnostics,
				     .progress = &decoder->progress };
	size_t end = report(team, segment, segment->window);

	tcsi_counters_init(&segment->counters, worker->block_cache, &segment->count_table);
	segment->error = tcsi_source_decoder_new(segment->source, &setup, &segment->track);
	segment->counts = !segment->error &&
			  (!segment->window ||
			   tcsi_seam_reach(segment->track, segment->window, end, &segment->seam));
	if (segment->counts)
		count_to_end(team, segment);
	report(team, segment, SIZE_MAX);
	if (segment->counts && is_going(segment))
		drain(segment);
	else
		close_segment(segment);
}

static void *work(void *data)
{
	struct team *team = data;
	struct worker *worker;

	pthread_mutex_lock(&team->lock);
	worker = &team->workers[team->started++];
	pthread_mutex_unlock(&team->lock);
	for (struct segment *segment; (segment = claim(team));)
		count_segment(team, worker, segment);
	return NULL;
}

/* Its counts were drained, and other segments may have added to the blocks that it counts. */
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
	if (!later->counts || later->error)
		return false;
	while (is_going(segment) && place_is_before(track_place(segment->track), later->seam.place))
		segment->error = tcsi_source_decoder_step(segment->track);
	return is_going(segment) && tcsi_seam_fits(&later->seam, segment->track);
}

static struct tcs_error *collect(struct tcs_decoder *decoder, struct segment *segment)
{
	struct tcs_error *error;
	bool ok;

	close_segment(segment);
	error = segment->error;
	segment->error = NULL;
	segment->source->unsynchronised &= !segment->diagnostics.synchronised;
	ok = tcsi_diagnostics_add(&decoder->diagnostics, &segment->diagnostics);
	if (!decoder->count_table.count) {
		tcsi_table_clear(&decoder->count_table);
		decoder->count_table = segment->count_table;
		segment->count_table = COUNT_TABLE_EMPTY;
	}
	for (size_t i = 0; ok && i < segment->count_table.count; i++) {
		const struct tcs_count *count = table_entry(&segment->count_table, i);

		ok = tcsi_count_table_add(&decoder->count_table, count->context, &count->range, count->times);
	}
	tcsi_table_clear(&segment->count_table);
	return error || ok ? error : tcsi_error_memory();
}

/* Moves `*next` past the segments of one source. */
static struct tcs_error *join_source(struct tcs_decoder *decoder, struct segment **next)
{
	struct segment *current = resume(*next);
	struct tcs_error *error = NULL;

	current->source->unsynchronised = true;
	for (*next = current->next; !error && *next && (*next)->window; *next = (*next)->next) {
		if (hands_over(current, *next)) {
			error = collect(decoder, current);
			current = resume(*next);
			decoder->division.joined++;
		} else {
			decoder->division.redone++;
		}
	}
	while (!error && is_going(current))
		current->error = tcsi_source_decoder_step(current->track);
	return error ? error : collect(decoder, current);
}

static void free_segments(struct team *team)
{
	for (struct segment *segment; (segment = team->segments); free(segment)) {
		team->segments = segment->next;
		tcsi_source_decoder_free(segment->track);
		tcsi_counters_clear(&segment->counters);
		tcsi_table_clear(&segment->count_table);
		diagnostics_clear(&segment->diagnostics);
		tcs_error_free(segment->error);
	}
}

static struct tcs_error *run_team(struct team *team, size_t count)
{
	struct tcs_decoder *decoder = team->decoder;
	struct worker *workers = calloc(count, sizeof(*workers));
	struct tcs_error *error = NULL;
	struct threads threads;

	if (!workers)
		return tcsi_error_memory();
	for (size_t i = 0; i < count; i++) {
		workers[i].own_cache = BLOCK_CACHE_EMPTY;
		workers[i].block_cache = i ? &workers[i].own_cache : &decoder->block_cache;
		tcsi_contexts_borrow(&workers[i].contexts, &decoder->contexts, &team->gate);
	}
	team->workers = workers;
	tcsi_gate_open(&team->gate);
	tcsi_threads_start(&threads, count - 1, work, team);
	work(team);
	tcsi_threads_join(&threads);
	for (struct segment *next = team->segments; !error && next;)
		error = join_source(decoder, &next);
	free_segments(team);
	for (size_t i = 0; i < count; i++) {
		tcsi_contexts_clear(&workers[i].contexts);
		tcsi_block_cache_clear(&workers[i].own_cache);
	}
	free(workers);
	return error;
}

struct tcs_error *tcsi_workers_count(struct tcs_decoder *decoder)
{
	struct team team = { .decoder = decoder,
			     .gate = GATE_CLOSED,
			     .lock = PTHREAD_MUTEX_INITIALIZER,
			     .shown = PTHREAD_COND_INITIALIZER };
	size_t most = 0;
	struct tcs_error *error = NULL;

	for (size_t i = decoder->source_list.sources.count; !error && i--;) {
		struct source *source = decoder->source_list.sources.items[i];

		if (!add_segment(&team.segments, source, 0, source->index->windows.count))
			error = tcsi_error_memory();
		else if (decoder->division.eager)
			team.segments->shortest = SHORTEST_ON_OPENCSD;
		most += 1 + source->index->windows.count / SHORTEST_ON_OPENCSD;
	}
	for (size_t i = 1; decoder->division.eager && i < decoder->threads; i++)
		halve(&team);
	if (!error)
		error = run_team(&team, MAX(MIN(most, decoder->threads), 1));
	free_segments(&team);
	tcsi_gate_destroy(&team.gate);
	pthread_cond_destroy(&team.shown);
	pthread_mutex_destroy(&team.lock);
	return error;
}
