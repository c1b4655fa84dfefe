// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/periods.h"

#include <stdlib.h>

#include "flow/cycle_shares.h"

/* If so many interrupts come without a reading, the clock says nothing useful about them. */
#define MOST_WAITING 4096

struct entry {
	struct latency_row *row;
	struct mark mark;
};

struct cpu_clock {
	struct stopwatch watch;
	ARRAY(struct entry) waiting; /* for the next reading */
	struct table last; /* each interrupt's latest entry that has had one */
};

struct cpu {
	const struct tcs_source *source;
	struct strand all; /* stands for all its threads, so that a stopwatch can follow them */
	const struct strand *strand; /* that ran last */
	uint64_t waypoints; /* of that strand, when it was last seen */
	const struct tcs_context *context; /* of the last event */
	struct cpu_clock clocks[CLOCK_COUNT];
};

/* NULL when memory runs out. */
static struct cpu *cpu_of(struct periods *periods, const struct strand *strand,
			  const struct tcs_source *source)
{
	struct cpu *cpu;

	if (!periods->cpus.key_size)
		periods->cpus = TABLE_OF(struct cpu, const void *);
	cpu = table_get_sized(&periods->cpus, &source, sizeof(const void *));
	if (!cpu)
		return NULL;
	cpu->all.waypoints += cpu->strand != strand || cpu->waypoints != strand->waypoints;
	cpu->all.paused = strand->paused;
	cpu->strand = strand;
	cpu->waypoints = strand->waypoints;
	return cpu;
}

static void forget_entries(struct cpu_clock *clock)
{
	clock->waiting.count = 0;
	if (clock->last.count)
		tcsi_table_empty(&clock->last);
}

static bool settle(struct tcs_latency *latency, struct cpu_clock *clock, enum tcs_measure measure)
{
	for (size_t i = 0; i < clock->waiting.count; i++) {
		struct entry *entry = &clock->waiting.items[i];
		struct entry *last = tcsi_table_get(&clock->last, &entry->row);
		struct bounds period;

		if (!last)
			return false;
		stopwatch_settle(&clock->watch, &entry->mark);
		period = stopwatch_between(&last->mark, &entry->mark).all;
		if (last->mark.settled && period.most != UNBOUNDED &&
		    !tcsi_latency_add(latency, entry->row, measure, period, 1, NULL))
			return false;
		last->mark = entry->mark;
	}
	clock->waiting.count = 0;
	return true;
}

bool tcsi_periods_take(struct periods *periods, const struct strand *strand,
		       const struct tcs_event *event)
{
	struct cpu *cpu = cpu_of(periods, strand, event->context->source);
	struct cpu_clock *cycles, *time;

	if (!cpu)
		return false;
	cycles = &cpu->clocks[CLOCK_CYCLES];
	time = &cpu->clocks[CLOCK_TIME];
	/* A period must not span code that was not seen, where the interrupt may have come too. */
	if (event->type == TCS_EVENT_GAP ||
	    (periods->lacks_threads && event_changes_thread(event, cpu->context))) {
		forget_entries(cycles);
		forget_entries(time);
	}
	cpu->context = event->context;
	if (tcsi_stopwatch_read_cycles(&cycles->watch, &cpu->all, event) &&
	    !settle(periods->latency, cycles, TCS_MEASURE_PERIOD_CYCLES))
		return false;
	return !tcsi_stopwatch_read_time(&time->watch, &cpu->all, event) ||
	       settle(periods->latency, time,
		      time->watch.converts ? TCS_MEASURE_PERIOD_NANOSECONDS
					   : TCS_MEASURE_PERIOD_TICKS);
}

bool tcsi_periods_enter(struct periods *periods, const struct strand *strand,
			struct latency_row *interrupt)
{
	struct cpu *cpu = cpu_of(periods, strand, strand->context->source);

	for (unsigned i = 0; cpu && i < CLOCK_COUNT; i++) {
		struct cpu_clock *clock = &cpu->clocks[i];
		struct entry entry = { .row = interrupt };

		if (!clock->last.key_size)
			clock->last = TABLE_OF(struct entry, void *);
		if (clock->waiting.count == MOST_WAITING)
			forget_entries(clock);
		stopwatch_mark(&clock->watch, &cpu->all, false, &entry.mark);
		if (clock->watch.last.breaks && !ARRAY_PUSH(&clock->waiting, entry))
			return false;
	}
	return cpu;
}

void tcsi_periods_clear(struct periods *periods)
{
	for (size_t i = 0; i < periods->cpus.count; i++) {
		struct cpu *cpu = table_entry(&periods->cpus, i);

		for (unsigned clock = 0; clock < CLOCK_COUNT; clock++) {
			free(cpu->clocks[clock].waiting.items);
			tcsi_table_clear(&cpu->clocks[clock].last);
		}
	}
	tcsi_table_clear(&periods->cpus);
}
