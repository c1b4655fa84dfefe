// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/seats.h"

#include <stdlib.h>

enum {
	CYCLES,
	TIMESTAMPS
};

/* All the counts that the strand has missed, as one. */
static bool tell_cycles(const struct seat *seat, struct strand *strand,
			const struct span_observer *observer)
{
	struct tcs_event event = { .type = TCS_EVENT_CYCLES, .context = strand->context };
	bool lost = strand->clocks.lost_counts != seat->clocks.lost_counts;

	event.cycles = lost ? 0 : seat->clocks.cycles - strand->clocks.cycles;
	strand->clocks.cycles = seat->clocks.cycles;
	strand->clocks.lost_counts = seat->clocks.lost_counts;
	return (!lost && !event.cycles) || observer->reading(observer->data, strand, &event);
}

static bool tell_time(const struct seat *seat, struct strand *strand,
		      const struct span_observer *observer)
{
	struct tcs_event event = seat->timestamp;
	bool known = strand->clocks.timestamps == seat->clocks.timestamps;

	event.context = strand->context;
	event.timestamp.cycles = 0;
	strand->clocks.timestamps = seat->clocks.timestamps;
	return known || observer->reading(observer->data, strand, &event);
}

static bool await_readings(struct seat *seat, struct strand *strand)
{
	for (unsigned clock = CYCLES; clock <= TIMESTAMPS; clock++) {
		if (!(strand->awaits >> clock & 1) && !ARRAY_PUSH(&seat->awaiting[clock], strand))
			return false;
		strand->awaits |= 1U << clock;
	}
	return true;
}

bool tcsi_seat_take(struct seat *seat, struct strand *strand, const struct tcs_context *context,
		    const struct span_observer *observer)
{
	struct strand *before = seat->strand;
	bool moved = strand->context->source != context->source;
	bool shares = strand->thread->task && observer->reading;

	seat->strand = strand;
	strand->context = context;
	if (before == strand && !moved)
		return true;
	strand->switches++;
	pause_strand(strand);
	if (before && before != strand && before->thread->task && observer->reading &&
	    before->context->source == seat->source) {
		pause_strand(before);
		if (!await_readings(seat, before))
			return false;
	}
	if (moved || !shares) {
		strand->cycle_breaks++;
		strand->clocks = seat->clocks;
		return true;
	}
	return tell_cycles(seat, strand, observer) && tell_time(seat, strand, observer);
}

bool tcsi_seat_read_clocks(struct seat *seat, const struct tcs_event *event,
			   const struct span_observer *observer)
{
	unsigned clock = event->type == TCS_EVENT_CYCLES ? CYCLES : TIMESTAMPS;

	if (event->type == TCS_EVENT_CYCLES) {
		seat->clocks.cycles += event->cycles;
		seat->clocks.lost_counts += !event->cycles;
	} else if (event->type == TCS_EVENT_TIMESTAMP) {
		seat->clocks.timestamps++;
		seat->timestamp = *event;
	} else {
		return true;
	}
	seat->strand->clocks = seat->clocks;
	while (seat->awaiting[clock].count) {
		struct strand *strand = seat->awaiting[clock].items[--seat->awaiting[clock].count];

		strand->awaits &= ~(1U << clock);
		if (strand->context->source == seat->source &&
		    !(clock == CYCLES ? tell_cycles : tell_time)(seat, strand, observer))
			return false;
	}
	return true;
}

void tcsi_seat_clear(struct seat *seat)
{
	free(seat->awaiting[CYCLES].items);
	free(seat->awaiting[TIMESTAMPS].items);
}
