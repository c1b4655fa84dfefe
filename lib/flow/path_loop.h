/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_PATH_LOOP_H
#define TCS_FLOW_PATH_LOOP_H

/* What the parts of the block engine's inner loop share. */

#include "flow/block_engine.h"
#include "flow/steps.h"
#include "protocol/quick.h"

/* How many groups are made into events at once. */
#define MOST_GROUPS 128
#define GROUPS_FOR_RANGES 48
#define MOST_STEPS 128

struct loop {
	struct block_engine *engine;
	struct etm4_parser *parser; /* the engine's */
	struct stream *stream;
	uint64_t *offset;
	bool skips_keys; /* the last group had no path, and no address has come since */

	/* The engine's state, for as long as it stays in one mapping. */
	uint32_t at; /* as a path's `next`; NOWHERE if only the engine knows */
	struct binding *binding;
	uint64_t base, size; /* the size is 0 if no path may be taken */
	struct path_slot *slots;
	unsigned shift;

	struct step *step;
	struct step steps[MOST_STEPS + GROUP_ATOMS + MOST_GROUPS];
};

static inline void put_steps(struct loop *loop)
{
	struct emitter *emitter = loop->engine->emitter;

	if (loop->step != loop->steps &&
	    !(emitter->mode == EMIT_COUNTS ? tcsi_steps_count(loop->engine->counters, loop->binding,
							      loop->steps, loop->step)
					   : tcsi_steps_report(emitter, loop->binding, loop->stream,
							       loop->steps, loop->step)))
		emitter->out_of_memory = true;
	loop->step = loop->steps;
}

/*
 * Takes some of the groups that begin in the stream's next `size` bytes. False if it has stopped at
 * a group without a path, or at another packet.
 */
bool tcsi_take_listed_groups(struct loop *loop, size_t size);

/*
 * These two are for a list with timing packets, which begins at `bytes`. The first tells how many
 * of its next groups, up to `most`, come with no timestamp that changes the context. The second
 * adds the packets that were passed, among the events of the groups that have since been taken.
 */
size_t tcsi_groups_before_change(struct loop *loop, const uint8_t *bytes, size_t most);
void tcsi_add_timing(struct loop *loop, const uint8_t *bytes, size_t first_group,
		     size_t first_event);

#endif
