// SPDX-License-Identifier: BSD-3-Clause
#include "pass/scheduler.h"

#include <stdlib.h>

#include "flow/count_table.h"
#include "pass/schedule.h"

static void keep_worker(struct scheduler *scheduler, struct worker *worker)
{
	if (!worker)
		return;
	worker->next = scheduler->workers;
	scheduler->workers = worker;
}

static void keep_batch(struct scheduler *scheduler, struct event_batch *batch)
{
	batch->events.count = 0;
	batch->next = scheduler->batches;
	scheduler->batches = batch;
}

static void chunk_free(struct scheduler *scheduler, struct chunk *chunk)
{
	keep_worker(scheduler, tcsi_chunk_end(chunk));
	for (struct event_batch *batch; (batch = chunk->first);) {
		chunk->first = batch->next;
		keep_batch(scheduler, batch);
	}
	diagnostics_clear(&chunk->diagnostics);
	tcsi_table_clear(&chunk->count_table);
	tcs_error_free(chunk->error);
	free(chunk);
}

/* Where cutting keeps failing, it is tried ever more rarely. */
static void discard_chunk(struct scheduled_source *source, struct chunk **link)
{
	struct scheduler *scheduler = source->scheduler;
	struct chunk *chunk = *link;

	*link = chunk->next;
	scheduler->later_chunks--;
	scheduler->division->redone++;
	source->misses = MIN(source->misses + 1, MOST_MISSES);
	source->next_cut = chunk->reached + ((size_t)1 << source->misses);
	chunk->discarded = true;
	if (!chunk->busy)
		chunk_free(scheduler, chunk);
}

/* Its counts are collected outside the lock, since that takes a while. */
static void end_chunk(struct scheduler *scheduler, struct chunk *chunk)
{
	struct worker *worker;

	pthread_mutex_unlock(&scheduler->lock);
	worker = tcsi_chunk_end(chunk);
	pthread_mutex_lock(&scheduler->lock);
	keep_worker(scheduler, worker);
	chunk->ended = true;
}

/* `own` is the thread's, which is made when it is first needed. NULL when memory runs out. */
static struct worker *worker_for(struct scheduled_source *source, struct chunk *chunk,
				 struct worker **own)
{
	struct scheduler *scheduler = source->scheduler;
	struct worker **worker = source_is_counted(source) ? &chunk->worker : own;

	if (*worker)
		return *worker;
	if (source_is_counted(source) && scheduler->workers) {
		*worker = scheduler->workers;
		scheduler->workers = (*worker)->next;
		return *worker;
	}
	*worker = tcsi_worker_new(scheduler->contexts, &scheduler->gate);
	if (!source_is_counted(source))
		keep_worker(scheduler, *worker);
	return *worker;
}

static void start_chunk(struct scheduled_source *source, struct chunk *chunk, struct worker *worker)
{
	struct scheduler *scheduler = source->scheduler;
	bool first = chunk == source->front, found = false;
	struct chunk **link = &source->front;

	if (worker) {
		pthread_mutex_unlock(&scheduler->lock);
		found = tcsi_chunk_start(chunk, worker, source->source, source->setup, first);
		pthread_mutex_lock(&scheduler->lock);
	} else {
		chunk->error = tcsi_error_memory();
	}
	chunk->started = true;
	if (chunk->decoder)
		chunk->reached = chunk->decoder->run.stream->window;
	if (found || chunk->discarded)
		return;
	while (*link != chunk)
		link = &(*link)->next;
	if (first)
		end_chunk(scheduler, chunk);
	else
		discard_chunk(source, link);
}

/* A batch takes memory however few events it has. */
static size_t weight_of(const struct scheduled_source *source, const struct event_batch *batch)
{
	return MAX(batch->events.count, source->unit / 32);
}

static void queue_batch(struct scheduled_source *source, struct chunk *chunk,
			struct event_batch *batch)
{
	size_t reached = chunk->decoder->run.stream->window;

	source->events += batch->events.count;
	source->windows += reached != chunk->reached;
	chunk->reached = reached;
	if (!batch->events.count) {
		keep_batch(source->scheduler, batch);
		return;
	}
	batch->next = NULL;
	*(chunk->first ? &chunk->last->next : &chunk->first) = batch;
	chunk->last = batch;
	chunk->queued += weight_of(source, batch);
	source->starved &= chunk != source->front || !chunk_is_full(source, chunk);
}

/* Where the chunk before it must stop: at the last packet before its start, once that is known. */
static struct trace_place limit_before(const struct scheduled_source *source,
				       const struct chunk *chunk)
{
	if (!chunk->started)
		return window_place(source->source, chunk->window);
	return (struct trace_place){ chunk->start.place.fragment, chunk->start.run.offset };
}

static void meet_next_chunk(struct scheduled_source *source, struct chunk *chunk)
{
	struct checkpoint own;

	if (chunk->error || chunk->decoder->ended) {
		while (chunk->next)
			discard_chunk(source, &chunk->next);
	} else if (!chunk->next || !chunk->next->started ||
		   place_is_before(source_decoder_place(chunk->decoder),
				   limit_before(source, chunk->next))) {
		return;
	} else if (tcsi_checkpoint_take(chunk->decoder, &own) &&
		   checkpoints_equal(&own, &chunk->next->start)) {
		source->scheduler->division->joined++;
		source->misses = 0;
	} else {
		discard_chunk(source, &chunk->next);
		return;
	}
	/* Nothing may be cut from it while it ends. */
	chunk->reached = SIZE_MAX;
	end_chunk(source->scheduler, chunk);
}

static void run_chunk(struct scheduled_source *source, struct chunk *chunk, struct worker *worker)
{
	struct scheduler *scheduler = source->scheduler;
	struct event_batch *batch = !worker              ? NULL
				    : scheduler->batches ? scheduler->batches
							 : calloc(1, sizeof(*batch));
	const struct previewer *previewer = &source->previewer;
	struct turn turn = { tcsi_turn_length(source), NULL, source->by_fragment };
	struct trace_place limit;
	bool waiting;

	if (batch) {
		batch->has_preview = previewer->data && tcsi_has_time_for_preview(source, chunk);
		scheduler->batches = batch->next;
		if (chunk->next) {
			limit = limit_before(source, chunk->next);
			turn.limit = &limit;
		}
		pthread_mutex_unlock(&scheduler->lock);
		waiting = tcsi_chunk_run(chunk, worker, &turn, batch);
		if (batch->has_preview && batch->events.count)
			batch->preview =
				previewer->preview(previewer, batch->preview, batch->events.items,
						   batch->events.count);
		pthread_mutex_lock(&scheduler->lock);
		chunk->waiting = waiting;
		queue_batch(source, chunk, batch);
	} else {
		chunk->error = tcsi_error_memory();
	}
	if (!chunk->discarded)
		meet_next_chunk(source, chunk);
}

/* In tests, every thread cuts before it decodes, so that cuts do not depend on which one runs. */
static struct chunk *instead_of(struct scheduled_source *source, struct chunk *picked)
{
	struct chunk *later =
		source->scheduler->division->eager ? tcsi_pick_later_chunk(source) : NULL;

	return later ? later : picked;
}

/* Gives up the lock meanwhile. */
static void take_turn(struct scheduled_source *source, struct chunk *picked, struct worker **own)
{
	struct chunk *chunk = instead_of(source, picked);
	struct worker *worker = worker_for(source, chunk, own);
	struct scheduler *scheduler = source->scheduler;
	bool starts = !chunk->started;

	chunk->busy = true;
	if (starts)
		start_chunk(source, chunk, worker);
	else
		run_chunk(source, chunk, worker);
	chunk->busy = false;
	if (starts || chunk->discarded || chunk->ended || source_is_counted(source))
		pthread_cond_broadcast(&scheduler->work);
	if (chunk->discarded)
		chunk_free(scheduler, chunk);
	pthread_cond_signal(&scheduler->progress);
}

static void *work(void *data)
{
	struct scheduler *scheduler = data;
	struct worker *own = NULL;

	pthread_mutex_lock(&scheduler->lock);
	while (!scheduler->stopping) {
		struct scheduled_source *source;
		struct chunk *chunk = tcsi_pick_chunk(scheduler, &source);

		if (chunk) {
			take_turn(source, chunk, &own);
			continue;
		}
		scheduler->idle_threads++;
		pthread_cond_wait(&scheduler->work, &scheduler->lock);
		scheduler->idle_threads--;
	}
	pthread_mutex_unlock(&scheduler->lock);
	return NULL;
}

static void start_threads_for(const struct scheduled_source *source)
{
	struct scheduler *scheduler = source->scheduler;
	size_t before = scheduler->threads.count, needed = tcsi_threads_needed(source);

	if (needed <= before)
		return;
	tcsi_threads_start(&scheduler->threads, needed, work, scheduler);
	scheduler->division->threads = scheduler->threads.count;
	if (scheduler->threads.count < needed)
		scheduler->thread_count = (unsigned)scheduler->threads.count + 1;
	scheduler->shortage = (struct shortage){ 0 };
}

struct scheduler *tcsi_scheduler_new(unsigned threads, struct contexts *contexts,
				     struct division *division, struct previewer previewer)
{
	struct scheduler *scheduler = malloc(sizeof(*scheduler));

	if (!scheduler)
		return NULL;
	*scheduler = (struct scheduler){ .thread_count = threads,
					 .contexts = contexts,
					 .division = division,
					 .previewer = previewer,
					 .gate = GATE_CLOSED,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .work = PTHREAD_COND_INITIALIZER,
					 .progress = PTHREAD_COND_INITIALIZER };
	return scheduler;
}

static void free_sources(struct scheduler *scheduler, struct scheduled_source *next)
{
	for (struct scheduled_source *source; (source = next); free(source)) {
		next = source->next;
		for (struct chunk *chunk; (chunk = source->front); chunk_free(scheduler, chunk))
			source->front = chunk->next;
	}
}

void tcsi_scheduler_stop(struct scheduler *scheduler)
{
	if (!scheduler || scheduler->stopping)
		return;
	pthread_mutex_lock(&scheduler->lock);
	scheduler->stopping = true;
	pthread_cond_broadcast(&scheduler->work);
	pthread_mutex_unlock(&scheduler->lock);
	tcsi_gate_bar(&scheduler->gate);
	tcsi_threads_join(&scheduler->threads);
	free_sources(scheduler, scheduler->sources);
	free_sources(scheduler, scheduler->ended_sources);
	for (struct worker *worker = scheduler->workers; worker; worker = worker->next)
		tcsi_worker_stop(worker);
	for (struct event_batch *batch; (batch = scheduler->batches); free(batch)) {
		scheduler->batches = batch->next;
		event_batch_clear(batch, &scheduler->previewer);
	}
}

void tcsi_scheduler_free(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	tcsi_scheduler_stop(scheduler);
	for (struct worker *worker; (worker = scheduler->workers); tcsi_worker_free(worker))
		scheduler->workers = worker->next;
	tcsi_gate_destroy(&scheduler->gate);
	pthread_cond_destroy(&scheduler->progress);
	pthread_cond_destroy(&scheduler->work);
	pthread_mutex_destroy(&scheduler->lock);
	free(scheduler);
}

struct scheduled_source *tcsi_scheduler_add(struct scheduler *scheduler,
					    const struct source *source,
					    const struct decode_setup *setup, bool by_fragment,
					    bool by_time)
{
	struct scheduled_source *added = malloc(sizeof(*added)), **link = &scheduler->sources;

	if (added)
		*added = (struct scheduled_source){ .scheduler = scheduler,
						    .source = source,
						    .setup = *setup,
						    .by_fragment = by_fragment,
						    .unit = layout_window_size(
							    &source->index->layout) };
	if (!added || !tcsi_chunk_insert(&added->front, source->first_window)) {
		free(added);
		return NULL;
	}
	added->previewer = scheduler->previewer;
	added->previewer.passes_timestamps &= !by_time;
	pthread_mutex_lock(&scheduler->lock);
	while (*link)
		link = &(*link)->next;
	*link = added;
	start_threads_for(added);
	pthread_cond_signal(&scheduler->work);
	pthread_mutex_unlock(&scheduler->lock);
	return added;
}

/* It is not freed yet, since a discarded chunk of its own may still be taking a turn. */
static void end_source(struct scheduled_source *source)
{
	struct scheduler *scheduler = source->scheduler;
	struct scheduled_source **link = &scheduler->sources;

	while (*link != source)
		link = &(*link)->next;
	*link = source->next;
	source->next = scheduler->ended_sources;
	scheduler->ended_sources = source;
}

/* The front has ended, and its events have been taken. */
static struct tcs_error *pass_front(struct scheduled_source *source)
{
	struct scheduler *scheduler = source->scheduler;
	struct chunk *chunk = source->front;
	struct tcs_error *error = chunk->error;
	bool added;

	chunk->error = NULL;
	source->front = chunk->next;
	scheduler->later_chunks -= chunk->next != NULL;
	if (!source->front)
		end_source(source);
	pthread_cond_broadcast(&scheduler->work);
	pthread_mutex_unlock(&scheduler->lock);
	added = tcsi_diagnostics_add(source->setup.diagnostics, &chunk->diagnostics) &&
		tcsi_count_table_merge(source->setup.counters->count_table, &chunk->count_table);
	pthread_mutex_lock(&scheduler->lock);
	chunk_free(scheduler, chunk);
	return error || added ? error : tcsi_error_memory();
}

/* Lets the source be cut. */
static void starve(struct scheduled_source *source)
{
	if (!source->starved)
		pthread_cond_broadcast(&source->scheduler->work);
	source->starved = true;
}

/* The front has no events yet, and the reader leaves all decoding to the other threads. */
static void wait_for_threads(struct scheduled_source *source)
{
	struct scheduler *scheduler = source->scheduler;

	tcsi_note_waiting(scheduler);
	start_threads_for(source);
	if (has_spare_thread(scheduler))
		starve(source);
	pthread_cond_signal(&scheduler->work);
	pthread_cond_wait(&scheduler->progress, &scheduler->lock);
}

/* The front has no events yet, so the reader decodes too. */
static void work_or_wait(struct scheduled_source *source)
{
	struct scheduler *scheduler = source->scheduler;
	struct chunk *chunk;

	starve(source);
	chunk = tcsi_chunk_can_run(source, source->front) ? source->front
							  : tcsi_pick_chunk(scheduler, &source);
	if (chunk)
		take_turn(source, chunk, &scheduler->readers_worker);
	else
		pthread_cond_wait(&scheduler->progress, &scheduler->lock);
}

static void hand_out(struct scheduled_source *source, struct event_batch *batch)
{
	struct chunk *chunk = source->front;
	struct event_batch *first = chunk->first;
	struct event_batch used = *batch;

	*batch = *first;
	chunk->first = first->next;
	chunk->queued -= weight_of(source, batch);
	*first = used;
	keep_batch(source->scheduler, first);
	tcsi_note_reading(source, batch);
	start_threads_for(source);
	/* Waking a thread takes a while, so it should have much to do. */
	if (chunk->queued < source->unit * 3 / 8)
		pthread_cond_signal(&source->scheduler->work);
}

struct tcs_error *tcsi_scheduler_take(struct scheduled_source *source, struct event_batch *batch)
{
	struct scheduler *scheduler = source->scheduler;
	struct tcs_error *error = NULL;

	batch->events.count = 0;
	tcsi_gate_open(&scheduler->gate);
	pthread_mutex_lock(&scheduler->lock);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only later chunks are ever discarded */
	while (!error && source->front && !source->front->first) {
		if (source->front->ended)
			error = pass_front(source);
		else if (tcsi_is_worth_waiting(source))
			wait_for_threads(source);
		else
			work_or_wait(source);
	}
	if (!error && source->front)
		hand_out(source, batch);
	pthread_mutex_unlock(&scheduler->lock);
	tcsi_gate_close(&scheduler->gate);
	progress_advance(source->setup.progress, 0, 0);
	return error;
}
