/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_TIMING_PACE_H
#define TCS_ANALYSIS_TIMING_PACE_H

#include "analysis/stacks/spans.h"

/* Guesses when a thread was where, for drawing. Its results keep the thread's order. */

struct place {
	uint64_t instructions, waypoints, pauses; /* the thread's */
	uint64_t time;
	bool placed; /* it has its time */
	bool measured; /* which is a timestamp's */
};

/* All zeros before the thread's first timestamp. */
struct pace {
	struct place from, to; /* the last two timestamps */
	double time, instructions; /* between all that had no pause between them */
};

static inline struct place place_of(const struct strand *strand)
{
	return (struct place){ .instructions = strand->instructions,
			       .waypoints = strand->waypoints,
			       .pauses = strand->pauses };
}

/*
 * As place_of(), but later by `ahead`, a difference of two points of matched calls. It writes in
 * place, since copying what has just been written member by member is slow.
 */
static inline void set_place(struct place *place, const struct strand *strand, uint64_t ahead)
{
	place->instructions = strand->instructions + point_instructions(ahead);
	place->waypoints = strand->waypoints + point_ranges(ahead);
	place->pauses = strand->pauses;
	place->time = 0;
	place->placed = place->measured = false;
}

void tcsi_pace_stamp(struct pace *pace, const struct strand *strand, uint64_t time);

/* Goes on from the last timestamp to the thread's end. */
void tcsi_pace_end(struct pace *pace, const struct strand *strand);

/* For a place since the last timestamp but one. One that has its time keeps it. */
void tcsi_pace_place(const struct pace *pace, struct place *place);

#endif
