// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/stopwatch.h"

/* A reading times the waypoint before it, unless an earlier one did or tracing paused between. */
static void take(struct stopwatch *watch, const struct strand *strand, struct clock_reading reading)
{
	if (watch->waypoint != strand->waypoints) {
		watch->waypoint = strand->waypoints;
		watch->timed = !strand->paused;
		watch->floor = watch->timed ? reading : watch->last;
	}
	watch->last = reading;
}

bool tcsi_stopwatch_read_time(struct stopwatch *watch, const struct strand *strand,
			      const struct tcs_event *event)
{
	const struct tcs_timestamp *stamp = &event->timestamp;
	struct clock_reading reading = watch->last;
	struct time_away away = { 0 };
	uint64_t raw;
	bool knows_blocked;

	/* Some hardware gives only zeros. */
	if (event->type != TCS_EVENT_TIMESTAMP || !stamp->ticks)
		return false;
	raw = stamp->has_nanoseconds ? stamp->nanoseconds : stamp->ticks;
	knows_blocked = tcsi_context_blocked(event->context, stamp->ticks, &away);
	if (!reading.breaks) {
		watch->converts = stamp->has_nanoseconds;
		watch->knows_blocked = knows_blocked;
		watch->knows_preempted = away.knows_preempted;
	} else if (watch->converts != stamp->has_nanoseconds) {
		return false;
	}
	watch->knows_blocked &= knows_blocked;
	watch->knows_preempted &= away.knows_preempted;
	if (!reading.breaks || raw < watch->raw || raw - watch->raw >= UNBOUNDED - reading.value) {
		reading.breaks++;
	} else {
		uint64_t blocked = MIN(excess(away.blocked, watch->raw_blocked), raw - watch->raw);

		reading.value += raw - watch->raw;
		reading.blocked += blocked;
		reading.preempted += MIN(excess(away.preempted, watch->raw_preempted), blocked);
	}
	watch->raw = raw;
	watch->raw_blocked = away.blocked;
	watch->raw_preempted = away.preempted;
	take(watch, strand, reading);
	return true;
}

/* A count is the CPU's, so the first after a switch may hold the cycles of other threads. */
bool tcsi_stopwatch_read_cycles(struct stopwatch *watch, const struct strand *strand,
				const struct tcs_event *event)
{
	struct clock_reading reading = watch->last;
	bool continues = reading.breaks && watch->cycle_breaks == strand->cycle_breaks;

	if (event->type == TCS_EVENT_CYCLES) {
		watch->cycle_breaks = strand->cycle_breaks;
		watch->count = event->cycles;
		watch->counted_waypoint = strand->waypoints;
		if (continues && event->cycles) {
			watch->raw += event->cycles;
		} else {
			watch->raw = reading.value;
			reading.breaks++;
		}
		reading.value = MAX(reading.value, watch->raw);
	} else if (event->type == TCS_EVENT_TIMESTAMP && event->timestamp.cycles && continues) {
		/* A Cortex-M7 gives a waypoint's count again in a timestamp for the same waypoint.
		 */
		bool repeats = watch->counted_waypoint == strand->waypoints &&
			       watch->count == event->timestamp.cycles;

		reading.value =
			MAX(reading.value, watch->raw + (repeats ? 0 : event->timestamp.cycles));
	} else {
		return false;
	}
	take(watch, strand, reading);
	return true;
}

void tcsi_stopwatch_stop(struct stopwatch *watch)
{
	watch->last.breaks++;
	watch->timed = false;
	watch->stopped = true;
}
