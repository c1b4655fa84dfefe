/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_BLOCK_ENGINE_H
#define TCS_FLOW_BLOCK_ENGINE_H

#include "flow/counters.h"
#include "flow/program_counter.h"
#include "protocol/groups.h"
#include "protocol/packet.h"
#include "trace/stream.h"

#define RECENT_BINDINGS 64
#define RECENT_BLOCKS 16

/* Instructions in a row, and what the last of them is. */
struct block {
	struct tcs_range range;
	struct instruction last;
	bool exchanges; /* it is a direct call into the other of A32 and T32 */
	bool missing; /* the code ended before the walk did */
};

/* Some blocks never become paths, or must take the long way: those around each exception. */
struct recent_block {
	const struct path_table *table; /* NULL if this is unused */
	uint64_t base, pc;
	struct block block;
};

/*
 * Follows A64, A32 and T32 code through the committed packets of ETMv4 or ETE. It walks the code
 * one block at a time, and keeps each plain block as a path for tcsi_block_engine_run().
 */
struct block_engine {
	struct emitter *emitter;
	struct counters *counters;
	const struct etm4_parser *parser;
	struct program_counter *pc;
	struct recent_work {
		struct binding *bindings[RECENT_BINDINGS];
		struct recent_block blocks[RECENT_BLOCKS];
	} recent; /* it points into the counters, and is cleared when those change */

	uint64_t groups_from; /* stream_taken() at the first byte of the list's groups */
	/* The first in the list that the loop has not passed. */
	size_t next_group, next_address, next_timing;
	struct group_list groups;
};

/* The list of groups is too large to clear at every sync. */
static inline void block_engine_start(struct block_engine *engine, struct emitter *emitter,
				      struct counters *counters, const struct etm4_parser *parser,
				      struct program_counter *pc)
{
	engine->emitter = emitter;
	engine->counters = counters;
	engine->parser = parser;
	engine->pc = pc;
	memset(&engine->recent, 0, sizeof(engine->recent));
	engine->groups.count = 0;
}

struct binding *tcsi_block_engine_bind(struct block_engine *engine, const struct context *context,
				       struct binding **recent);

/* That of the mapping where execution is; NULL if there is none. */
static inline struct binding *block_engine_binding(struct block_engine *engine)
{
	const struct emitter *emitter = engine->emitter;
	const struct context *context = emitter->mode == EMIT_COUNTS
						? emitter->state.context->counted_as
						: emitter->state.context;
	uint64_t hash =
		((engine->pc->address >> 16) + (uintptr_t)context) * UINT64_C(0x9e3779b97f4a7c15);
	struct binding **recent = &engine->recent.bindings[(hash >> 32) % RECENT_BINDINGS];

	if (*recent && (*recent)->context == context &&
	    engine->pc->address >= (*recent)->mapping->start &&
	    engine->pc->address < (*recent)->mapping->end)
		return *recent;
	return tcsi_block_engine_bind(engine, context, recent);
}

/* These return false if decoding cannot go on, as when the return stack is empty. */
bool tcsi_block_engine_atom(struct block_engine *engine, bool taken, uint64_t offset);
bool tcsi_block_engine_packet(struct block_engine *engine, const struct etm4_packet *packet,
			      uint64_t offset);

enum loop_end {
	LOOP_AT_PACKET, /* that it does not take */
	LOOP_PAUSED, /* the emitter has a batch of events, or more bytes are needed */
	LOOP_ASTRAY, /* the return stack is empty at `offset` */
};

/* Takes atoms and plain addresses for as long as they come, within the stream's next `size` bytes.
 */
enum loop_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_parser *parser,
				    struct stream *stream, size_t size, uint64_t *offset);

#endif
