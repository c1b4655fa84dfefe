/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_STOPWATCH_H
#define TCS_ANALYSIS_TIMING_STOPWATCH_H

#include "analysis/stacks/spans.h"

/* A thread's clock, which the trace reads only now and then. Nothing here interpolates. */

#define UNBOUNDED UINT64_MAX

enum {
	CLOCK_CYCLES,
	CLOCK_TIME,
	CLOCK_COUNT
};

struct clock_reading {
	uint64_t value; /* never falls */
	uint64_t blocked; /* the part of it without a CPU */
	uint64_t preempted; /* and the part of that after a preemption */
	uint64_t breaks; /* stretches of unknown length, which `value` leaves out */
};

/* All zeros is one that has not been read. */
struct stopwatch {
	struct clock_reading last;
	struct clock_reading floor; /* the latest that is not after `waypoint` */
	uint64_t waypoint; /* the thread's latest, at the last reading */
	bool timed; /* `floor` is the time of `waypoint` */
	bool stopped;

	/* What the trace last said, for the next step. */
	uint64_t raw, raw_blocked, raw_preempted, cycle_breaks;
	uint64_t count, counted_waypoint; /* the last cycle count, and the waypoint before it */
	bool converts, knows_blocked, knows_preempted;
};

/* A waypoint, between two readings. They are the same one if the trace timed it. */
struct mark {
	struct clock_reading before, after;
	uint64_t waypoint;
	bool settled; /* `after` has come */
};

struct bounds {
	uint64_t least, most;
};

struct elapsed {
	struct bounds all, running, blocked, waiting, preempted;
};

/* Each is false if the event does not read that clock. */
bool tcsi_stopwatch_read_time(struct stopwatch *watch, const struct strand *strand,
			      const struct tcs_event *event);
bool tcsi_stopwatch_read_cycles(struct stopwatch *watch, const struct strand *strand,
				const struct tcs_event *event);

/* No reading will follow: makes a last one that bounds nothing. */
void tcsi_stopwatch_stop(struct stopwatch *watch);

/* The thread's last waypoint, or its next. */
static inline void stopwatch_mark(const struct stopwatch *watch, const struct strand *strand,
				  bool next, struct mark *mark)
{
	mark->settled = !next && watch->waypoint == strand->waypoints;
	mark->before = mark->settled ? watch->floor : watch->last;
	mark->after = mark->settled && watch->timed ? watch->floor : watch->last;
	mark->waypoint = strand->waypoints + next;
}

/* After a reading. */
static inline void stopwatch_settle(const struct stopwatch *watch, struct mark *mark)
{
	if (mark->settled)
		return;
	mark->settled = true;
	mark->after = watch->last;
	if (watch->timed && watch->waypoint == mark->waypoint)
		mark->before = watch->last;
}

static inline uint64_t excess(uint64_t value, uint64_t over)
{
	return value > over ? value - over : 0;
}

static inline struct elapsed stopwatch_between(const struct mark *start, const struct mark *end)
{
	struct elapsed elapsed = {
		.all = { excess(end->before.value, start->after.value),
			 excess(end->after.value, start->before.value) },
		.blocked = { excess(end->before.blocked, start->after.blocked),
			     excess(end->after.blocked, start->before.blocked) },
		.preempted = { excess(end->before.preempted, start->after.preempted),
			       excess(end->after.preempted, start->before.preempted) },
	};

	elapsed.running = (struct bounds){ elapsed.all.least - elapsed.blocked.least,
					   elapsed.all.most - elapsed.blocked.most };
	elapsed.waiting = (struct bounds){ elapsed.blocked.least - elapsed.preempted.least,
					   elapsed.blocked.most - elapsed.preempted.most };
	if (start->before.breaks != end->after.breaks)
		elapsed.all.most = elapsed.running.most = elapsed.blocked.most =
			elapsed.waiting.most = elapsed.preempted.most = UNBOUNDED;
	return elapsed;
}

/*
 * False for a call before the first reading or after the last. Calls with other breaks count, since
 * those fall in the longest calls most.
 */
static inline bool stopwatch_tells(const struct stopwatch *watch, const struct mark *start,
				   const struct elapsed *elapsed)
{
	return elapsed->all.least || (start->before.breaks && !watch->stopped);
}

#endif
