/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_BLOCK_ENGINE_H
#define TCS_FLOW_BLOCK_ENGINE_H

#include "flow/counters.h"
#include "flow/emitter.h"
#include "protocol/packet.h"
#include "trace/stream.h"

#define RECENT_BINDINGS 64

/* Follows A64 code through ETMv4 or ETE trace without speculation. */
struct block_engine {
	struct emitter *emitter;
	struct counters *counters;
	struct code_span rules;

	/* Execution is at the start of `block`, or else at the end of `left`, or else at `pc`. */
	uint32_t block;
	uint32_t left;
	uint64_t pc;
	bool needs_address;
	struct return_stack stack;

	/* The mapping that those blocks are in. Without one, `words` is 0. */
	struct binding *binding;
	uint64_t base;
	uint64_t words;
	uint64_t quick_words; /* the same for the fast path, but 0 while the emitter is watching */
	const struct context *context;
	struct binding *recent[RECENT_BINDINGS];
};

void tcsi_block_engine_start(struct block_engine *engine, struct emitter *emitter,
			     struct counters *counters, const struct etm4_parser *parser);

uint64_t tcsi_block_engine_position(const struct block_engine *engine);

/* The same, but NO_POSITION while it waits for an address. */
static inline uint64_t block_engine_known_position(const struct block_engine *engine)
{
	return engine->needs_address ? NO_POSITION : tcsi_block_engine_position(engine);
}

/* Execution is at `address`. */
void tcsi_block_engine_go(struct block_engine *engine, uint64_t address);

/* These return false if the trace relies on a return stack that is empty. */
bool tcsi_block_engine_atom(struct block_engine *engine, bool taken, uint64_t offset);
bool tcsi_block_engine_packet(struct block_engine *engine, const struct etm4_packet *packet,
			      uint64_t offset);

enum loop_end {
	LOOP_AT_PACKET, /* that it does not take */
	LOOP_FULL, /* the emitter has a batch of events */
	LOOP_ASTRAY, /* the return stack is empty at `offset` */
};

/* The fast path: takes atoms and plain addresses from the stream for as long as they come. */
enum loop_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_history *history,
				    struct stream *stream, uint64_t *offset);

static inline uint64_t block_end(const struct block_engine *engine, uint32_t number)
{
	const struct block *block = &engine->binding->table->blocks.items[number];

	return engine->base + 4 * ((uint64_t)block->first + block->count);
}

#endif
