// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/pace.h"

/* A share of at most `whole`, which is exact at both ends. */
static uint64_t share(uint64_t whole, uint64_t part, uint64_t parts)
{
	double product = part < parts ? (double)whole * (double)part / (double)parts : 0;

	return part >= parts || product >= (double)whole ? whole : (uint64_t)product;
}

/* At the thread's usual speed, or at one a nanosecond until that is known. */
static uint64_t usual_time(const struct pace *pace, uint64_t instructions, uint64_t most)
{
	double time = (double)instructions * (pace->time > 0 ? pace->time / pace->instructions : 1);

	return time < (double)most ? (uint64_t)time : most;
}

void tcsi_pace_stamp(struct pace *pace, const struct strand *strand, uint64_t time)
{
	struct place *from = &pace->from, *to = &pace->to;

	*from = *to;
	*to = place_of(strand);
	to->time = MAX(time, from->time);
	to->placed = true;
	to->measured = time == to->time && !strand->paused && to->waypoints != from->waypoints;
	if (from->placed && from->pauses == to->pauses && from->instructions != to->instructions) {
		pace->time += (double)(to->time - from->time);
		pace->instructions += (double)(to->instructions - from->instructions);
	}
}

void tcsi_pace_end(struct pace *pace, const struct strand *strand)
{
	uint64_t last = pace->to.time;

	tcsi_pace_stamp(pace, strand,
			last + usual_time(pace, strand->instructions - pace->to.instructions,
					  UINT64_MAX - last));
	pace->to.measured = false;
}

static bool lies_at(const struct place *place, const struct place *stamp)
{
	return stamp->placed && place->waypoints == stamp->waypoints &&
	       place->instructions == stamp->instructions && place->pauses == stamp->pauses;
}

/* Instructions run evenly. Where tracing paused they run as usual, and the pauses take the rest. */
void tcsi_pace_place(const struct pace *pace, struct place *place)
{
	const struct place *from = &pace->from, *to = &pace->to;
	uint64_t instructions = to->instructions - from->instructions;
	uint64_t pauses = to->pauses - from->pauses, time = to->time - from->time;
	uint64_t busy = pauses ? usual_time(pace, instructions, time) : time;

	if (place->placed)
		return;
	place->placed = true;
	if (lies_at(place, from) || lies_at(place, to)) {
		const struct place *stamp = lies_at(place, from) ? from : to;

		place->time = stamp->time;
		place->measured = stamp->measured;
	} else if (!from->placed) {
		place->time = to->time -
			      usual_time(pace, to->instructions - place->instructions, to->time);
	} else {
		place->time = from->time +
			      share(busy, place->instructions - from->instructions, instructions) +
			      share(time - busy, place->pauses - from->pauses, pauses);
	}
}
