/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_OPENCSD_ENGINE_H
#define TCS_FLOW_OPENCSD_ENGINE_H

#include "flow/opencsd.h"
#include "flow/program_counter.h"
#include "protocol/packet.h"

/*
 * Has OpenCSD follow ETMv4 or ETE trace, a checked and committed packet at a time, and
 * steers it past its known faults. It has the block engine's role, and gives the same results.
 */
struct opencsd_engine {
	struct opencsd *opencsd;
	struct emitter *emitter;
	const struct etm4_parser *parser;

	/* A copy of what OpenCSD knows, because some releases crash on an empty return stack. */
	struct program_counter *pc;
	bool pushed_in_aarch64[RETURN_STACK_DEPTH];

	bool spells_out; /* its history of addresses is no longer the trace's */
};

/* Takes a new one to a cut point. `context` is the first byte of the context there. */
void tcsi_opencsd_engine_resume(struct opencsd_engine *engine, uint8_t context);

/* False if decoding cannot go on. */
bool tcsi_opencsd_engine_packet(struct opencsd_engine *engine, const struct etm4_packet *packet,
				uint64_t offset);

/* For a packet whose code is not followed: later ones are still compressed against it. */
void tcsi_opencsd_engine_pass_over(struct opencsd_engine *engine, const struct etm4_packet *packet);

#endif
