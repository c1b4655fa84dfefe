// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/call_log.h"

#include <stdlib.h>

#include "analysis/timing/latency.h"

static struct bounds less(struct bounds whole, struct bounds part)
{
	return (struct bounds){ whole.least - part.least,
				whole.most == UNBOUNDED ? UNBOUNDED : whole.most - part.most };
}

bool tcsi_call_measure(const struct timed_call *call, enum tcs_measure measure,
		       struct bounds *bounds)
{
	const struct bounds all[MEASURE_COUNT] = {
		[TCS_MEASURE_INSTRUCTIONS] = { call->instructions, call->instructions },
		[TCS_MEASURE_CYCLES] = call->cycles,
		[TCS_MEASURE_TICKS] = call->time,
		[TCS_MEASURE_NANOSECONDS] = call->time,
		[TCS_MEASURE_RUNNING] = less(call->time, call->blocked),
		[TCS_MEASURE_BLOCKED] = call->blocked,
		[TCS_MEASURE_WAITING] = less(call->blocked, call->preempted),
		[TCS_MEASURE_PREEMPTED] = call->preempted,
	};

	*bounds = all[measure];
	return measure == TCS_MEASURE_INSTRUCTIONS || call->measures >> measure & 1;
}

static int compare_entries(const void *left, const void *right)
{
	const struct timed_call *a = left, *b = right;

	return FIRST_ORDER(COMPARE(a->instance.extent.from, b->instance.extent.from),
			   COMPARE(b->instance.extent.to, a->instance.extent.to),
			   COMPARE(a->row->number, b->row->number));
}

static int compare_durations(const void *left, const void *right)
{
	const struct timed_call *a = left, *b = right;
	int order = FIRST_ORDER(COMPARE(b->time.least, a->time.least),
				COMPARE(b->cycles.least, a->cycles.least),
				COMPARE(b->instructions, a->instructions));

	return order ? order : compare_entries(a, b);
}

static bool is_slower(const struct timed_call *a, const struct timed_call *b)
{
	return !b->row || compare_durations(a, b) < 0;
}

static void keep_only_slowest(struct call_log *log)
{
	if (log->slowest.count)
		qsort(log->slowest.items, log->slowest.count, sizeof(struct timed_call),
		      compare_durations);
	if (log->slowest.count <= log->most)
		return;
	log->slowest.count = log->most;
	log->threshold = log->slowest.items[log->most - 1];
}

static bool is_among_slowest(const struct call_log *log, const struct timed_call *call)
{
	return log->most && is_slower(call, &log->threshold);
}

static bool is_slowest_of_row(const struct call_log *log, const struct timed_call *call)
{
	return log->by_row && is_slower(call, &call->row->slowest);
}

static bool keep(struct call_log *log, const struct timed_call *call)
{
	if (is_slowest_of_row(log, call))
		call->row->slowest = *call;
	if (log->slowest.count / 2 >= log->most)
		keep_only_slowest(log);
	return (!log->keeps_all || ARRAY_PUSH(&log->all, *call)) &&
	       (!is_among_slowest(log, call) || ARRAY_PUSH(&log->slowest, *call));
}

static void measure(struct logged_call *logged, unsigned clock, const struct stopwatch *watch)
{
	struct elapsed elapsed = stopwatch_between(&logged->entry[clock], &logged->exit[clock]);
	struct timed_call *call = &logged->call;

	logged->awaited &= ~(1U << clock);
	if (!stopwatch_tells(watch, &logged->entry[clock], &elapsed))
		return;
	call->measures |= 1U << measure_of_clock(watch, clock);
	if (clock == CLOCK_CYCLES) {
		call->cycles = elapsed.all;
		return;
	}
	call->time = elapsed.all;
	call->blocked = elapsed.blocked;
	call->preempted = elapsed.preempted;
	if (watch->knows_blocked)
		call->measures |= 1U << TCS_MEASURE_RUNNING | 1U << TCS_MEASURE_BLOCKED;
	if (watch->knows_preempted)
		call->measures |= 1U << TCS_MEASURE_WAITING | 1U << TCS_MEASURE_PREEMPTED;
}

bool tcsi_call_log_add(struct call_log *log, struct awaiting_calls *calls,
		       const struct stopwatch *const *watches, const struct strand *strand,
		       const struct timed_call *call, const struct mark *entry)
{
	struct logged_call logged;

	/* If it spans no reading, its lower bounds will be 0, as they are now. */
	if (!log->keeps_all && !entry[CLOCK_CYCLES].settled && !entry[CLOCK_TIME].settled &&
	    !is_among_slowest(log, call) && !is_slowest_of_row(log, call))
		return true;
	logged = (struct logged_call){ .call = *call };
	for (unsigned clock = 0; clock < CLOCK_COUNT; clock++) {
		if (!watches[clock]->last.breaks)
			continue;
		logged.entry[clock] = entry[clock];
		stopwatch_mark(watches[clock], strand, strand->late, &logged.exit[clock]);
		logged.awaited |= 1U << clock;
		if (logged.entry[clock].settled && logged.exit[clock].settled)
			measure(&logged, clock, watches[clock]);
	}
	return logged.awaited ? ARRAY_PUSH(&calls->list, logged) : keep(log, &logged.call);
}

bool tcsi_call_log_settle(struct call_log *log, struct awaiting_calls *calls, unsigned clock,
			  const struct stopwatch *watch)
{
	size_t kept = calls->settled[clock];
	bool ok = true;

	for (size_t i = kept; ok && i < calls->list.count; i++) {
		struct logged_call *logged = &calls->list.items[i];

		if (logged->awaited >> clock & 1) {
			stopwatch_settle(watch, &logged->entry[clock]);
			stopwatch_settle(watch, &logged->exit[clock]);
			measure(logged, clock, watch);
		}
		if (logged->awaited)
			calls->list.items[kept++] = *logged;
		else
			ok = keep(log, &logged->call);
	}
	/* All that are left await the other clock. */
	calls->settled[clock] = calls->list.count = kept;
	calls->settled[!clock] = 0;
	return ok;
}

void tcsi_call_log_finish(struct call_log *log)
{
	keep_only_slowest(log);
	if (log->all.count)
		qsort(log->all.items, log->all.count, sizeof(struct timed_call), compare_entries);
}
