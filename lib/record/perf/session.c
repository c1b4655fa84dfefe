// SPDX-License-Identifier: BSD-3-Clause
/* A capture from start to end: when trace is on, when sinks are emptied, when files change. */
#include "record/perf/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "record/output/uplink.h"
#include "record/system/system.h"

#define NEVER UINT64_MAX
#define SHORTEST_PERIOD MILLISECOND
#define LONGEST_PERIOD (100 * MILLISECOND)
/* A busy core writes a byte of trace about this often. */
#define NANOSECONDS_PER_BYTE 4
#define EXIT_PERIOD (2 * MILLISECOND)
#define FAILED_TICKS 3

static uint64_t after(uint64_t time, uint64_t interval)
{
	return interval && interval < NEVER - time ? time + interval : NEVER;
}

/* An ETR, ETF or ETB hands its trace over only when it stops, and wraps until then. */
static bool needs_draining(const struct session *session)
{
	return !session->events.setup.sink_interrupts && !store_is_flight(&session->store);
}

static uint64_t time_to_fill(const struct events *events, size_t busy_cores)
{
	return sink_size(events) * NANOSECONDS_PER_BYTE / busy_cores;
}

/* Tasks that are not being recorded can become busy at any time, and must not cost its trace. */
static void set_period(struct session *session, uint64_t period)
{
	const struct events *events = &session->events;

	if (events->filters_tasks)
		period = MIN(period, time_to_fill(events, 2));
	session->period = session->settings->drain_period
				  ? session->settings->drain_period
				  : MIN(MAX(period, SHORTEST_PERIOD), LONGEST_PERIOD);
}

static struct tcs_error *collect(struct session *session)
{
	return tcsi_rings_collect(&session->events, &session->store.records) ? NULL
									     : tcsi_error_memory();
}

static struct tcs_error *absorb(struct session *session, struct tcs_error *error)
{
	return error ? error : tcsi_store_absorb(&session->store);
}

static void turn_on(struct session *session)
{
	tcsi_events_enable(&session->events);
	session->tracing = session->has_traced = true;
	session->tick_at = after(tcsi_sys_now(), session->period);
}

static void clear_emptied(struct events *events)
{
	for (size_t i = 0; i < events->traced; i++)
		events->rings.items[i].sink->emptied = false;
}

/*
 * What runs until the trace is on again is missed, and the sink's next run will say so. A brief
 * stop counts only for the sinks that were in use.
 */
static struct tcs_error *turn_off(struct session *session, bool briefly)
{
	struct events *events = &session->events;
	struct tcs_error *error = collect(session);

	clear_emptied(events);
	tcsi_events_disable(events);
	session->tracing = false;
	if (!error)
		error = collect(session);
	for (size_t i = 0; i < events->traced; i++) {
		struct ring *ring = &events->rings.items[i];

		ring->sink->missed |= briefly && (ring->sink->emptied || ring->use == CPU_BUSY);
		ring->sink->interrupted |= !briefly || ring->sink->missed;
		/* The CPUs that were stopped before the last one left no record of it. */
		ring->own_watch.owes_run &= !ring->sink->emptied;
		if (briefly && ring->use == CPU_UNKNOWN && !ring->sink->emptied &&
		    !events->filters.count)
			ring->use = CPU_IDLE;
	}
	clear_emptied(events);
	return error;
}

static struct tcs_error *update_tracing(struct session *session)
{
	bool wanted = !session->paused && session->in_window;

	if (wanted && !session->tracing)
		turn_on(session);
	return wanted || !session->tracing ? NULL : absorb(session, turn_off(session, false));
}

/* The period follows the rate of trace, to keep the sink between an eighth and a half full. */
static void adapt_period(struct session *session)
{
	const struct events *events = &session->events;
	uint64_t held = tcsi_rings_fullest(events);

	if (events->needs_enable || held > sink_size(events) / 2)
		set_period(session, session->period / 2);
	else if (held < sink_size(events) / 8)
		set_period(session, session->period * 2);
}

/*
 * A run gets only the room that its ring has when it begins. Filtering frees that room at once, and
 * otherwise the next run must go to another ring.
 */
static bool can_restart(const struct events *events)
{
	return events->filters_tasks ||
	       (events->request.system_wide && events->one_sink && events->traced > 1);
}

struct filtering {
	struct session *session;
	struct tcs_error *error;
};

/* If this were traced, it would make more trace than it gets through. */
static void filter_untraced(void *data)
{
	struct filtering *filtering = data;

	filtering->error = collect(filtering->session);
	adapt_period(filtering->session);
	tcsi_rings_release_trace(&filtering->session->events);
}

/* Empties the sink while no task can run. */
static struct tcs_error *restart(struct session *session)
{
	struct events *events = &session->events;
	struct filtering filtering = { session, NULL };
	bool whole = tcsi_events_restart(events, events->filters_tasks ? filter_untraced : NULL,
					 &filtering);

	if (!events->filters_tasks) {
		filtering.error = collect(session);
		adapt_period(session);
	}
	if (!whole)
		tcsi_sinks_mark_missed(events);
	clear_emptied(events);
	/* The tasks get a whole period, however long they have been held up. */
	session->tick_at = after(tcsi_sys_now(), session->period);
	return absorb(session, filtering.error);
}

static struct tcs_error *drain(struct session *session)
{
	struct events *events = &session->events;
	struct tcs_error *error;
	uint64_t switch_ins;

	if (can_restart(events))
		return restart(session);
	error = collect(session);
	switch_ins = events->switch_ins;
	error = tcsi_first_error(error, turn_off(session, true));
	adapt_period(session);
	if (tcsi_rings_fullest(events) > events->aux_size / 2)
		error = absorb(session, error);
	turn_on(session);
	error = error ? error : collect(session);
	if (events->switch_ins != switch_ins)
		tcsi_sinks_mark_missed(events);
	return absorb(session, error);
}

/*
 * A sink that has overflowed with the trace of whole CPUs is likely to go on doing so. Per-task
 * events leave it to the targets, and their trace needs no filtering.
 */
static struct tcs_error *change_to_per_task(struct session *session)
{
	struct events *events = &session->events;
	struct tcs_error *error = absorb(session, turn_off(session, false));

	if (!error)
		error = tcsi_events_change_to_per_task(events, &session->store.records);
	tcsi_sinks_mark_missed(events);
	return error ? error : update_tracing(session);
}

/* Every stop loses a little, so there is none while task switches do the job. */
static bool has_sink_filling(const struct events *events)
{
	for (size_t i = 0; i < events->traced; i++)
		if (events->rings.items[i].use != CPU_IDLE && !events->rings.items[i].sink->emptied)
			return true;
	return false;
}

static bool has_any_trace(const struct events *events)
{
	for (size_t i = 0; i < events->traced; i++)
		if (events->rings.items[i].described)
			return true;
	return false;
}

static struct tcs_error *tick(struct session *session)
{
	struct events *events = &session->events;

	session->tick_at = after(session->now, session->period);
	if (!session->tracing)
		return NULL;
	if (events->failed_starts && !has_any_trace(events) &&
	    ++session->failed_ticks >= FAILED_TICKS)
		return explain_step(events, STEP_START);
	if (needs_draining(session) && has_sink_filling(events))
		return drain(session);
	clear_emptied(events);
	if (events->needs_enable)
		tcsi_events_enable(events);
	return NULL;
}

/* Brings all trace so far to the disk, and begins a new file if there are numbered ones. */
static struct tcs_error *save(struct session *session)
{
	struct store *store = &session->store;
	bool tracing = session->tracing;
	struct tcs_error *error;

	if (tracing && can_restart(&session->events) && !store_is_flight(store)) {
		error = restart(session);
		return error || !store_rotates(store) ? error : tcsi_store_rotate(store);
	}
	error = absorb(session, tracing ? turn_off(session, false) : NULL);
	if (!error && store_is_flight(&session->store)) {
		/* There may be room again by the time of the crash. */
		tcsi_notify_error(session->recorder, tcsi_store_save(store, false));
	}
	if (tracing)
		turn_on(session);
	if (!error && store_rotates(store))
		error = tcsi_store_rotate(store);
	return error;
}

static struct tcs_error *obey(struct session *session, int request)
{
	if (request == TCS_REQUEST_SAVE)
		return save(session);
	if (request == TCS_REQUEST_STOP)
		session->done = true;
	else if (request == TCS_REQUEST_PAUSE || request == TCS_REQUEST_RESUME)
		session->paused = request == TCS_REQUEST_PAUSE;
	return update_tracing(session);
}

/* The first of `time`, `time + interval` and so on that is still to come. */
static uint64_t next_beat(const struct session *session, uint64_t time, uint64_t interval)
{
	return after(time, ((session->now - time) / interval + 1) * interval);
}

static struct tcs_error *move_window(struct session *session)
{
	const struct tcs_record_settings *settings = session->settings;

	session->in_window = !session->in_window;
	if (session->in_window) {
		session->next_window_at =
			next_beat(session, session->next_window_at, settings->every);
		session->window_at = after(session->now, settings->window);
	} else {
		session->window_at = session->next_window_at;
	}
	return update_tracing(session);
}

static struct tcs_error *keep_time(struct session *session)
{
	const struct tcs_record_settings *settings = session->settings;
	const struct perf_writer *writer = &session->store.writer;
	bool rotate = settings->rotate_size && writer->counts.trace_bytes &&
		      writer->output.size >= settings->rotate_size;
	struct tcs_error *error = NULL;

	session->now = tcsi_sys_now();
	session->done |= session->now >= session->end_at || writer->full;
	if (session->done)
		return NULL;
	if (session->now >= session->rotate_at) {
		session->rotate_at =
			next_beat(session, session->rotate_at, settings->rotate_period);
		rotate = true;
	}
	if (rotate) {
		error = save(session);
		session->now = tcsi_sys_now();
	}
	if (!error && session->now >= session->window_at)
		error = move_window(session);
	if (!error && session->now >= session->tick_at)
		error = tick(session);
	return error;
}

static struct tcs_error *wait_for_news(struct session *session)
{
	size_t count = CONTROL_FDS + session->events.side_bands.count;
	uint64_t now = tcsi_sys_now();
	uint64_t until = MIN(MIN(session->end_at, session->tick_at),
			     MIN(session->window_at, session->rotate_at));

	/* A command's events end a moment before it can be waited for. */
	until = MIN(until, now + (session->living ? LONGEST_PERIOD : EXIT_PERIOD));
	if (tcsi_sys_poll(session->fds, count, until - MIN(now, until)) < 0)
		return errno == EINTR ? NULL : tcsi_error_errno(errno, "the recorder", "wait");
	for (size_t i = CONTROL_FDS; i < count; i++) {
		if (session->fds[i].fd >= 0 && session->fds[i].revents & ~POLLIN) {
			session->fds[i].fd = -1;
			session->living--;
		}
	}
	return NULL;
}

static struct tcs_error *step(struct session *session)
{
	struct events *events = &session->events;
	struct tcs_error *error = wait_for_news(session);
	bool room_made;
	int request;

	if (!error)
		error = collect(session);
	room_made = tcsi_rings_fullest(events) > 0 && !store_is_flight(&session->store);
	error = absorb(session, error);
	if (!error && events->filters_tasks && events->overflowed_with_others)
		error = change_to_per_task(session);
	/* An event that cannot start at all would wake us again at once; it waits for a tick. */
	if (!error && session->tracing && events->needs_enable && room_made) {
		tcsi_events_enable(events);
		if (needs_draining(session))
			set_period(session, session->period / 2);
	}
	while (!error && !session->done && (request = tcsi_control_next(session->recorder)))
		error = obey(session, request);
	if (session->settings->command)
		session->done |= tcsi_command_has_ended(&session->recorder->command);
	session->done |= events->pids.count && !session->living;
	return error ? error : keep_time(session);
}

static struct tcs_error *prepare(struct session *session)
{
	const struct tcs_record_settings *settings = session->settings;
	struct events *events = &session->events;
	struct tcs_error *error = tcsi_events_plan(events, session->recorder);

	if (!error)
		error = tcsi_store_plan(&session->store, events);
	if (!error && recorder_has(session->recorder, TCS_RECORD_KCORE))
		error = tcsi_kcore_add_trampoline(&session->store.kernel,
						  &session->recorder->files);
	if (!error && settings->command)
		error = tcsi_command_prepare(&session->recorder->command, settings->command,
					     strcmp(session->store.path, "-") == 0 ||
						     strcmp(session->store.path, "/dev/stdout") ==
							     0);
	return error;
}

static struct tcs_error *begin(struct session *session)
{
	const struct tcs_record_settings *settings = session->settings;
	struct events *events = &session->events;
	struct command *command = &session->recorder->command;
	bool at_exec = traces_command(events) && !session->paused;
	struct tcs_error *error = tcsi_events_open(events, at_exec);

	if (!error)
		error = tcsi_store_begin(&session->store);
	if (!error && events->request.system_wide)
		error = tcsi_uplink_drain(settings->uplink);
	if (error)
		return error;
	session->fds = calloc(CONTROL_FDS + events->side_bands.count, sizeof(*session->fds));
	if (!session->fds)
		return tcsi_error_memory();
	tcsi_control_fds(session->recorder, session->fds);
	for (size_t i = 0; i < events->side_bands.count; i++) {
		/* A ring wakes all the events that write to it. */
		session->fds[CONTROL_FDS + i] =
			(struct pollfd){ .fd = events->side_bands.items[i].fd, .events = POLLIN };
	}
	session->living = events->side_bands.count;
	set_period(session,
		   needs_draining(session)
			   ? time_to_fill(events, events->filters_tasks ? events->traced : 1)
			   : NEVER);
	session->in_window = true;
	session->tracing = session->has_traced = at_exec && !command->stops_at_exec;
	if (!command->stops_at_exec)
		error = update_tracing(session);
	if (!error && settings->command)
		error = tcsi_command_release(command);
	if (!error)
		error = update_tracing(session);
	tcsi_command_resume(command);
	session->now = tcsi_sys_now();
	session->end_at = after(session->now, settings->duration);
	session->tick_at = after(session->now, session->period);
	session->window_at = after(session->now, settings->window);
	session->next_window_at = after(session->now, settings->every);
	session->rotate_at = after(session->now, settings->rotate_period);
	return error;
}

static struct tcs_error *end(struct session *session)
{
	struct tcs_error *error = turn_off(session, false);

	if (!error && !tcsi_rings_mark_last_losses(&session->events, &session->store.records))
		error = tcsi_error_memory();
	error = absorb(session, error);
	return error || !store_is_flight(&session->store) ? error
							  : tcsi_store_save(&session->store, true);
}

struct tcs_error *tcsi_session_open(struct tcs_recorder *recorder)
{
	struct session *session = recorder->session = calloc(1, sizeof(*session));
	struct tcs_error *error;

	if (!session)
		return tcsi_error_memory();
	session->recorder = recorder;
	session->settings = &recorder->settings;
	session->paused = recorder_has(recorder, TCS_RECORD_START_PAUSED);
	error = prepare(session);
	if (error)
		return error;
	tcsi_notify_error(recorder, tcsi_idle_hold(&session->events.board, &session->hold));
	return begin(session);
}

struct tcs_error *tcsi_session_attend(struct session *session)
{
	struct tcs_error *error = NULL;

	if (!session->settings->command && !session->settings->duration)
		tcsi_notify(session->recorder, false, "%s; stop with Ctrl-C",
			    session->paused ? "paused" : "recording");
	while (!error && !session->done)
		error = step(session);
	return error;
}

struct tcs_error *tcsi_session_close(struct tcs_recorder *recorder, struct tcs_error *error)
{
	struct session *session = recorder->session;

	if (!session)
		return error;
	if (!error)
		error = end(session);
	else
		tcsi_events_disable(&session->events);
	tcsi_idle_release(&session->hold);
	error = tcsi_store_finish(&session->store, error);
	recorder->result.lost_records = session->events.lost_records;
	error = tcsi_session_report(session, error);
	tcsi_events_release(&session->events);
	free(session->fds);
	free(session);
	recorder->session = NULL;
	return error;
}
