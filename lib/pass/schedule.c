// SPDX-License-Identifier: BSD-3-Clause
#include "pass/schedule.h"

#include "flow/count_table.h"

/* Lengths of chunks, in windows. Each thread has to learn the blocks for itself, and each chunk's
 * counts are added up apart. */
#define SHORTEST_FOR_EVENTS 2
#define LONGEST_FOR_EVENTS 256
#define SHORTEST_COUNTED_BY_OPENCSD 2
#define SHORTEST_COUNTED_BY_BLOCKS 128
#define SHORTEST_COUNTED_PER_THREAD 20
/*
 * Decoding is behind while the reader waits through more than one turn in WAIT_WEIGHT. Where much
 * of the code is new, that passes after about 256 turns.
 */
#define WAIT_WEIGHT 4
#define MOST_WAITING ((size_t)256 * WAIT_WEIGHT)
/* To match so many events takes the reader about as long as to learn another thread's paths. */
#define MOST_UNPREVIEWED (1 << 23)

static bool has_paths(const struct scheduled_source *source)
{
	return !source->setup.opencsd_only && config_is_etm4(&source->source->config);
}

/*
 * Each thread that decodes events learns the paths for itself, and the reader's consumer then
 * learns every thread's paths. The reader mostly sets the pace, so a further thread can make a pass
 * slower.
 */
static bool prefers_few_threads(const struct scheduled_source *source)
{
	return !source_is_counted(source) && has_paths(source) &&
	       !source->scheduler->division->eager;
}

/* The longer the threads have kept up, the longer a shortage must last to matter. */
static bool has_waited_enough(const struct shortage *shortage)
{
	return shortage->waiting >= MOST_WAITING + shortage->batches / 2;
}

void tcsi_note_waiting(struct scheduler *scheduler)
{
	scheduler->shortage.waiting += WAIT_WEIGHT;
}

bool tcsi_is_worth_waiting(const struct scheduled_source *source)
{
	const struct scheduler *scheduler = source->scheduler;

	return prefers_few_threads(source) && scheduler->threads.count &&
	       !has_waited_enough(&scheduler->shortage);
}

/* A reader that has begun to decode has learnt the paths, and so does not go back to waiting. */
void tcsi_note_reading(const struct scheduled_source *source, const struct event_batch *batch)
{
	struct shortage *shortage = &source->scheduler->shortage;

	if (tcsi_is_worth_waiting(source)) {
		shortage->waiting -= shortage->waiting != 0;
		shortage->batches++;
	}
	if (batch->has_preview)
		shortage->unpreviewed -= MIN(batch->events.count, shortage->unpreviewed);
	else if (source->previewer.data && source->setup.mode == EMIT_PATHS)
		shortage->unpreviewed =
			MIN(shortage->unpreviewed + batch->events.count, MOST_UNPREVIEWED);
}

size_t tcsi_threads_needed(const struct scheduled_source *source)
{
	const struct scheduler *scheduler = source->scheduler;
	size_t most = scheduler->thread_count - 1, started = MAX(scheduler->threads.count, 1);
	bool is_behind = has_waited_enough(&scheduler->shortage) ||
			 scheduler->shortage.unpreviewed >= MOST_UNPREVIEWED;

	return prefers_few_threads(source) ? MIN(started << is_behind, most) : most;
}

/*
 * A preview lacks the paths that its consumer has yet to meet, so it should not be far ahead. But
 * where several threads decode, short queues and turns would cost them more.
 */
static bool stays_close(const struct scheduled_source *source)
{
	return source->previewer.data && source->scheduler->threads.count == 1 &&
	       tcsi_is_worth_waiting(source);
}

size_t tcsi_front_room(const struct scheduled_source *source)
{
	return stays_close(source) ? source->unit / 2 : source->unit;
}

size_t tcsi_turn_length(const struct scheduled_source *source)
{
	return MAX(source->unit / (stays_close(source) ? 40 : 16), 1);
}

/* A reader that is about to run out of events had better do that work itself than wait for it. */
bool tcsi_has_time_for_preview(const struct scheduled_source *source, const struct chunk *chunk)
{
	return chunk != source->front || chunk->queued >= source->unit / 4 ||
	       has_spare_thread(source->scheduler) || source->scheduler->division->eager;
}

struct chunk *tcsi_chunk_insert(struct chunk **link, size_t window)
{
	struct chunk *chunk = malloc(sizeof(*chunk));

	if (!chunk)
		return NULL;
	*chunk = (struct chunk){ .diagnostics = DIAGNOSTICS_EMPTY,
				 .count_table = COUNT_TABLE_EMPTY,
				 .next = *link,
				 .window = window,
				 .reached = window };
	return *link = chunk;
}

bool tcsi_chunk_can_run(const struct scheduled_source *source, const struct chunk *chunk)
{
	return !chunk->ended && !chunk->busy && !chunk_is_full(source, chunk) &&
	       !(chunk->waiting && chunk->next && !chunk->next->started);
}

/*
 * Events take memory until they are read. So a chunk is added only for a reader that has had to
 * wait, and it has about as many events as it may hold.
 */
static struct chunk *cut_for_events(struct scheduled_source *source)
{
	const struct scheduler *scheduler = source->scheduler;
	uint64_t length = 3 * source->unit * source->windows / (2 * source->events + 1);
	struct chunk *last = source->front;
	size_t window;

	if (!(source->starved || scheduler->division->eager) ||
	    scheduler->later_chunks > scheduler->threads.count)
		return NULL;
	while (last->next)
		last = last->next;
	length = MIN(MAX(length, SHORTEST_FOR_EVENTS), LONGEST_FOR_EVENTS);
	window = MAX(source_window_after(source->source, last->window, length), source->next_cut);
	window = MAX(window, source_window_after(source->source, last->reached, 1));
	if (last->ended || !last->started ||
	    source_window_after(source->source, window, 1) >= source->source->index->windows.count)
		return NULL;
	return tcsi_chunk_insert(&last->next, window);
}

static size_t windows_left(const struct scheduled_source *source, const struct chunk *chunk)
{
	size_t end = chunk->next ? chunk->next->window : source->source->index->windows.count;

	return chunk->ended || !chunk->started ? 0 : end - MIN(chunk->reached, end);
}

/* One thread adds up the counts of all chunks, so many threads must not cut many short ones. */
static size_t shortest_counted(const struct scheduled_source *source)
{
	const struct scheduler *scheduler = source->scheduler;

	if (!has_paths(source) || scheduler->division->eager)
		return SHORTEST_COUNTED_BY_OPENCSD;
	return MIN(SHORTEST_COUNTED_PER_THREAD * scheduler->thread_count,
		   SHORTEST_COUNTED_BY_BLOCKS);
}

/* Counts take no more memory for being ahead, so the chunk that has most left gives up half. */
static struct chunk *cut_for_counts(struct scheduled_source *source)
{
	struct chunk *longest = source->front;
	size_t half;

	for (struct chunk *chunk = longest; chunk; chunk = chunk->next)
		if (windows_left(source, chunk) > windows_left(source, longest))
			longest = chunk;
	half = windows_left(source, longest) / 2;
	if (source->misses == MOST_MISSES || half < shortest_counted(source))
		return NULL;
	return tcsi_chunk_insert(&longest->next, longest->reached + half);
}

struct chunk *tcsi_pick_later_chunk(struct scheduled_source *source)
{
	struct chunk *chunk;

	for (chunk = source->front->next; chunk; chunk = chunk->next)
		if (tcsi_chunk_can_run(source, chunk))
			return chunk;
	if (tcsi_source_has_checkpoints(source->source))
		chunk = source_is_counted(source) ? cut_for_counts(source) : cut_for_events(source);
	source->scheduler->later_chunks += chunk != NULL;
	return chunk;
}

/* The front whose reader will run out of events first; or else work for later. */
struct chunk *tcsi_pick_chunk(struct scheduler *scheduler, struct scheduled_source **owner)
{
	struct chunk *best = NULL;

	for (struct scheduled_source *source = scheduler->sources; source; source = source->next) {
		if (tcsi_chunk_can_run(source, source->front) &&
		    (!best || source->front->queued < best->queued)) {
			best = source->front;
			*owner = source;
		}
	}
	for (struct scheduled_source *source = scheduler->sources; source && !best;
	     source = source->next) {
		best = tcsi_pick_later_chunk(source);
		*owner = source;
	}
	return best;
}
