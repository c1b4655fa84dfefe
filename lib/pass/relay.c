// SPDX-License-Identifier: BSD-3-Clause
#include "pass/relay.h"

#include <stdlib.h>

#include "pass/landing.h"

/* One reader can use no more, and each costs memory. */
#define MOST_RUNNERS 8
/* In windows of the source. */
#define SHORTEST_LEG 2
#define LONGEST_LEG 256

struct relay {
	struct relay *next;
	struct crew *crew;
	const struct source *source;
	enum engine_policy policy;
	struct diagnostics *diagnostics;
	struct leg *front; /* whose events are being read; NULL at the end */
	size_t unit; /* events: sizes go by that of a window, so that tests can have them small */
	uint64_t events, windows; /* decoded so far */
	size_t next_cut; /* no leg begins before this window */
	unsigned misses; /* legs in a row that were of no use */
	bool starved; /* the reader has waited since the front was last full */
};

struct crew {
	struct crew_setup setup;
	struct threads threads;
	struct gate gate;
	pthread_mutex_t lock; /* for all below, and for the relays */
	pthread_cond_t work, progress;
	struct relay *relays;
	struct kit *kits; /* that are not in use */
	struct batch *batches; /* likewise */
	size_t later_legs;
	bool stopping;
};

static struct leg *leg_new(struct relay *relay, size_t window)
{
	struct crew *crew = relay->crew;
	struct leg *leg = malloc(sizeof(*leg));

	if (!crew->kits)
		crew->kits = tcsi_kit_new(crew->setup.track.contexts, &crew->gate);
	if (!leg || !crew->kits) {
		free(leg);
		return NULL;
	}
	*leg = (struct leg){
		.kit = crew->kits, .diagnostics = DIAGNOSTICS_EMPTY, .window = window, .reached = window
	};
	crew->kits = crew->kits->next;
	return leg;
}

static struct decode_setup setup_of(const struct relay *relay, struct leg *leg)
{
	struct decode_setup setup = relay->crew->setup.track;

	setup.policy = relay->policy;
	setup.contexts = &leg->kit->contexts;
	setup.counters = &leg->kit->counters;
	setup.diagnostics = &leg->diagnostics;
	return setup;
}

/* Leaves it only its results. */
static void end_leg(struct crew *crew, struct leg *leg)
{
	if (!leg->kit)
		return;
	if (leg->track)
		tcsi_source_decoder_account(leg->track);
	tcsi_source_decoder_free(leg->track);
	leg->track = NULL;
	leg->kit->next = crew->kits;
	crew->kits = leg->kit;
	leg->kit = NULL;
}

static void keep_batch(struct crew *crew, struct batch *batch)
{
	batch->events.count = 0;
	batch->next = crew->batches;
	crew->batches = batch;
}

static void leg_free(struct crew *crew, struct leg *leg)
{
	end_leg(crew, leg);
	for (struct batch *batch; (batch = leg->first);) {
		leg->first = batch->next;
		keep_batch(crew, batch);
	}
	diagnostics_clear(&leg->diagnostics);
	tcs_error_free(leg->error);
	free(leg);
}

/* Where cutting keeps failing, it is tried ever more rarely. */
static void drop(struct relay *relay, struct leg **link)
{
	struct crew *crew = relay->crew;
	struct leg *leg = *link;

	*link = leg->next;
	crew->later_legs--;
	crew->setup.division->redone++;
	relay->misses = MIN(relay->misses + 1, 12);
	relay->next_cut = leg->reached + ((size_t)1 << relay->misses);
	leg->dropped = true;
	if (!leg->busy)
		leg_free(crew, leg);
}

static bool is_full(const struct relay *relay, const struct leg *leg)
{
	return leg->queued >= (leg == relay->front ? relay->unit : 4 * relay->unit);
}

static bool can_run(const struct relay *relay, const struct leg *leg)
{
	return leg->kit && !leg->busy && !is_full(relay, leg) &&
	       !(leg->parked && leg->next && leg->next->cold);
}

/* The window that many of the source's own after another, or the number of windows. */
static size_t windows_on(const struct source *source, size_t window, uint64_t count)
{
	const struct frame_index *index = source->index;

	for (; window < index->windows.count && count; window++)
		count -= window_has_id(&index->windows.items[window], source->stream_id);
	return window;
}

/* A leg should have about as many events as it may hold while it waits for the reader. */
static struct leg *add_leg(struct relay *relay)
{
	struct crew *crew = relay->crew;
	const struct source *source = relay->source;
	uint64_t length = 3 * relay->unit * relay->windows / (relay->events + 1);
	struct leg *last = relay->front;
	size_t window;

	if (!last || !(relay->starved || crew->setup.division->eager) ||
	    crew->later_legs >= crew->setup.threads || !tcsi_source_can_be_cut(source))
		return NULL;
	while (last->next)
		last = last->next;
	length = MIN(MAX(length, SHORTEST_LEG), LONGEST_LEG);
	window = MAX(windows_on(source, last->window, length), relay->next_cut);
	window = MAX(window, windows_on(source, last->reached, 1));
	if (!last->kit || last->cold ||
	    windows_on(source, window, 1) >= source->index->windows.count)
		return NULL;
	last->next = leg_new(relay, window);
	if (last->next) {
		last->next->cold = true;
		crew->later_legs++;
	}
	return last->next;
}

static struct leg *pick_later(struct relay *relay)
{
	for (struct leg *leg = relay->front ? relay->front->next : NULL; leg; leg = leg->next)
		if (can_run(relay, leg))
			return leg;
	return add_leg(relay);
}

/* The front that will run dry first; or else work for later. */
static struct leg *pick(struct crew *crew, struct relay **owner)
{
	struct leg *best = NULL;

	for (struct relay *relay = crew->relays; relay; relay = relay->next) {
		struct leg *leg = relay->front;

		if (leg && can_run(relay, leg) && (!best || leg->queued < best->queued)) {
			best = leg;
			*owner = relay;
		}
	}
	for (struct relay *relay = crew->relays; relay && !best; relay = relay->next) {
		best = pick_later(relay);
		*owner = relay;
	}
	return best;
}

static void warm_up(struct relay *relay, struct leg *leg)
{
	struct crew *crew = relay->crew;
	struct decode_setup setup = setup_of(relay, leg);
	struct leg **link = &relay->front;
	bool ready;

	pthread_mutex_unlock(&crew->lock);
	leg->error = tcsi_source_decoder_new(relay->source, &setup, &leg->track);
	ready = !leg->error &&
		tcsi_seam_reach(leg->track, leg->window,
				windows_on(relay->source, leg->window, LONGEST_LEG), &leg->seam);
	pthread_mutex_lock(&crew->lock);
	leg->cold = false;
	if (leg->track)
		leg->reached = leg->track->run.stream->window;
	if (ready || leg->dropped)
		return;
	while (*link != leg)
		link = &(*link)->next;
	drop(relay, link);
}

/* A batch takes memory however few events it has. */
static size_t weight_of(const struct relay *relay, const struct batch *batch)
{
	return MAX(batch->events.count, relay->unit / 32);
}

static void queue_batch(struct relay *relay, struct leg *leg, struct batch *batch)
{
	size_t reached = leg->track->run.stream->window;

	relay->events += batch->events.count;
	relay->windows += reached != leg->reached;
	leg->reached = reached;
	if (!batch->events.count) {
		keep_batch(relay->crew, batch);
		return;
	}
	batch->next = NULL;
	*(leg->first ? &leg->last->next : &leg->first) = batch;
	leg->last = batch;
	leg->queued += weight_of(relay, batch);
	relay->starved &= leg != relay->front || !is_full(relay, leg);
}

static void meet_next(struct relay *relay, struct leg *leg)
{
	if (leg->error || leg->track->ended) {
		while (leg->next)
			drop(relay, &leg->next);
		end_leg(relay->crew, leg);
	} else if (!leg->next || leg->next->cold ||
		   place_is_before(track_place(leg->track), leg->next->seam.place)) {
		return;
	} else if (tcsi_seam_fits(&leg->next->seam, leg->track)) {
		relay->crew->setup.division->joined++;
		relay->misses = 0;
		end_leg(relay->crew, leg);
	} else {
		drop(relay, &leg->next);
	}
}

static void decode_batch(struct relay *relay, struct leg *leg)
{
	struct crew *crew = relay->crew;
	struct batch *batch = crew->batches ? crew->batches : calloc(1, sizeof(*batch));
	struct turn_orders orders = { relay->unit / 16, NULL, crew->setup.by_fragment,
				      crew->setup.joiner };
	struct trace_place limit;
	bool parked;

	if (batch) {
		crew->batches = batch->next;
		if (leg->next) {
			limit = leg->next->cold ? window_place(relay->source, leg->next->window)
						: leg->next->seam.place;
			orders.limit = &limit;
		}
		pthread_mutex_unlock(&crew->lock);
		parked = tcsi_leg_run(leg, &orders, batch);
		pthread_mutex_lock(&crew->lock);
		leg->parked = parked;
		queue_batch(relay, leg, batch);
	} else {
		leg->error = tcsi_error_memory();
	}
	if (!leg->dropped)
		meet_next(relay, leg);
}

/* Gives up the lock meanwhile. */
static void take_turn(struct relay *relay, struct leg *leg)
{
	struct crew *crew = relay->crew;
	bool cold = leg->cold;

	leg->busy = true;
	if (cold)
		warm_up(relay, leg);
	else
		decode_batch(relay, leg);
	leg->busy = false;
	if (cold || leg->dropped || !leg->kit)
		pthread_cond_broadcast(&crew->work);
	if (leg->dropped)
		leg_free(crew, leg);
	pthread_cond_signal(&crew->progress);
}

static void *run_legs(void *data)
{
	struct crew *crew = data;

	pthread_mutex_lock(&crew->lock);
	while (!crew->stopping) {
		struct relay *relay;
		struct leg *leg = pick(crew, &relay);

		if (leg)
			take_turn(relay, leg);
		else
			pthread_cond_wait(&crew->work, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

struct crew *tcsi_crew_new(const struct crew_setup *setup)
{
	struct crew *crew = malloc(sizeof(*crew));

	if (!crew)
		return NULL;
	*crew = (struct crew){ .setup = *setup,
			       .gate = GATE_CLOSED,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .work = PTHREAD_COND_INITIALIZER,
			       .progress = PTHREAD_COND_INITIALIZER };
	crew->setup.threads = MIN(setup->threads, MOST_RUNNERS);
	tcsi_threads_start(&crew->threads, crew->setup.threads - 1, run_legs, crew);
	return crew;
}

void tcsi_crew_free(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->work);
	pthread_mutex_unlock(&crew->lock);
	tcsi_gate_bar(&crew->gate);
	tcsi_threads_join(&crew->threads);
	for (struct relay *relay; (relay = crew->relays); free(relay)) {
		crew->relays = relay->next;
		for (struct leg *leg; (leg = relay->front); leg_free(crew, leg))
			relay->front = leg->next;
	}
	for (struct kit *kit; (kit = crew->kits); tcsi_kit_free(kit))
		crew->kits = kit->next;
	for (struct batch *batch; (batch = crew->batches); free(batch)) {
		crew->batches = batch->next;
		free(batch->events.items);
	}
	tcsi_gate_destroy(&crew->gate);
	pthread_cond_destroy(&crew->progress);
	pthread_cond_destroy(&crew->work);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}

struct tcs_error *tcsi_relay_new(struct crew *crew, const struct source *source,
				 enum engine_policy policy, struct diagnostics *diagnostics,
				 struct relay **made)
{
	struct relay *relay = malloc(sizeof(*relay));
	struct decode_setup setup;
	struct leg *leg;

	if (!relay)
		return tcsi_error_memory();
	*relay = (struct relay){ .crew = crew,
				 .source = source,
				 .policy = policy,
				 .diagnostics = diagnostics,
				 .unit = layout_window_size(&source->index->layout) };
	pthread_mutex_lock(&crew->lock);
	leg = leg_new(relay, source->first_window);
	pthread_mutex_unlock(&crew->lock);
	if (!leg) {
		free(relay);
		return tcsi_error_memory();
	}
	setup = setup_of(relay, leg);
	tcsi_gate_open(&crew->gate);
	leg->error = tcsi_landing_open(source, &setup, &leg->track);
	tcsi_gate_close(&crew->gate);
	pthread_mutex_lock(&crew->lock);
	if (leg->error)
		end_leg(crew, leg);
	else
		leg->reached = leg->track->run.stream->window;
	relay->front = leg;
	relay->next = crew->relays;
	*made = crew->relays = relay;
	pthread_cond_signal(&crew->work);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* The front has ended, and its events have been taken. */
static struct tcs_error *pass_on(struct relay *relay)
{
	struct leg *leg = relay->front;
	struct tcs_error *error = leg->error;

	if (!tcsi_diagnostics_add(relay->diagnostics, &leg->diagnostics) && !error)
		error = tcsi_error_memory();
	relay->front = leg->next;
	relay->crew->later_legs -= leg->next != NULL;
	leg->error = NULL;
	leg_free(relay->crew, leg);
	pthread_cond_broadcast(&relay->crew->work);
	return error;
}

/* The front has no events. */
static void help(struct relay *relay)
{
	struct crew *crew = relay->crew;
	struct leg *leg = crew->setup.division->eager ? pick_later(relay) : NULL;

	if (!relay->starved)
		pthread_cond_broadcast(&crew->work);
	relay->starved = true;
	if (!leg)
		leg = can_run(relay, relay->front) ? relay->front : pick(crew, &relay);
	if (leg)
		take_turn(relay, leg);
	else
		pthread_cond_wait(&crew->progress, &crew->lock);
}

static void hand_out(struct relay *relay, struct batch *batch)
{
	struct leg *leg = relay->front;
	struct batch *first = leg->first;
	struct event_list used = batch->events;

	*batch = *first;
	leg->first = first->next;
	leg->queued -= weight_of(relay, batch);
	first->events = used;
	keep_batch(relay->crew, first);
	/* Waking a thread takes a while, so it should have much to do. */
	if (leg->queued < relay->unit / 2)
		pthread_cond_signal(&relay->crew->work);
}

struct tcs_error *tcsi_relay_take(struct relay *relay, struct batch *batch)
{
	struct crew *crew = relay->crew;
	struct tcs_error *error = NULL;

	batch->events.count = 0;
	tcsi_gate_open(&crew->gate);
	pthread_mutex_lock(&crew->lock);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only later legs are ever dropped */
	while (!error && relay->front && !relay->front->first) {
		if (relay->front->kit)
			help(relay);
		else
			error = pass_on(relay);
	}
	if (!error && relay->front)
		hand_out(relay, batch);
	pthread_mutex_unlock(&crew->lock);
	tcsi_gate_close(&crew->gate);
	progress_advance(crew->setup.track.progress, 0, 0);
	return error;
}
