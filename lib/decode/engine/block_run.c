// SPDX-License-Identifier: BSD-3-Clause
/*
 * The block engine's inner loop. Whatever is out of the ordinary goes to block_engine.c.
 *
 * Its cost is in mispredicted branches and in loading one link after another. So the loop over a
 * group's atoms ends by their number, not at the indirect branch: the processor then learns of
 * the end early, and starts on the next address while the links are still being followed.
 */
#include "decode/engine/block_engine.h"

#include "decode/etm4/quick.h"

#define NEVER_INLINE __attribute__((noinline))

/* Events to make in one go: few enough to stay in the first-level cache. */
#define EVENT_BATCH 160

enum gait {
	GAIT_EVENTS,
	GAIT_JOINED,
	GAIT_COUNTS,
};

/* A range, as it is noted on the way. Events are made in a loop of their own, with no branch. */
struct step {
	uint32_t edge;
	uint32_t byte; /* of its packet, in the stream's data */
};

/* Likewise for blocks that become one range. */
struct chain {
	uint32_t first; /* block */
	uint32_t edge; /* the last */
	uint32_t instructions; /* up to its end, from the start of the first chain */
};

/* The engine's state, as a copy that stays in registers. */
struct pace {
	uint32_t block; /* LINK_NONE if only the engine knows; LINK_INDIRECT at the end of `left` */
	uint32_t left;
	const uint32_t *links;
	const char *blocks;
	const struct join *joins;
	uint64_t *counts;
	struct tcs_event *event, *full;
	ptrdiff_t room; /* for steps or chains */
	struct step *steps, *step;
	struct chain *chains, *chain;
	uint32_t instructions;
	uint64_t offset; /* of the first chain */
};

static ALWAYS_INLINE void take_state(struct pace *pace, struct block_engine *engine, enum gait gait)
{
	static const uint32_t no_links[2 * FIRST_BLOCK];
	static const struct join no_joins[2 * FIRST_BLOCK];
	const struct binding *binding = engine->binding;
	struct sink *sink = engine->sink;

	if (gait != GAIT_COUNTS) {
		pace->event = sink->events.items + sink->events.count;
		pace->room = pace->full - pace->event;
	}
	engine->quick_words = 0;
	pace->block = LINK_NONE;
	pace->links = no_links;
	pace->joins = no_joins;
	if (!binding || sink->watching || (gait == GAIT_JOINED && !cover_joins(binding->table)))
		return;
	engine->quick_words = engine->words;
	pace->block = engine->block;
	pace->links = binding->table->links.items;
	pace->blocks = (const char *)binding->table->blocks.items;
	pace->joins = binding->table->joins.items;
	pace->counts = binding->counts.items;
}

/* What is the same for all ranges in one mapping. */
struct stamp {
	const struct block *blocks;
	const struct tcs_context *context;
	const struct tcs_mapping *mapping;
	uint64_t base;
};

static ALWAYS_INLINE struct stamp stamp_of(const struct block_engine *engine)
{
	const struct binding *binding = engine->binding;

	return (struct stamp){ binding->table->blocks.items, &binding->context->public,
			       binding->mapping, engine->base };
}

static ALWAYS_INLINE void put_range(struct tcs_event *event, const struct stamp *stamp,
				    uint32_t edge, uint64_t offset)
{
	event->type = TCS_EVENT_RANGE;
	event->reserved = 0;
	event->offset = offset;
	event->context = stamp->context;
	fill_range(&event->range, stamp->blocks, edge, stamp->mapping, stamp->base);
	event->reserved_payload[4] = 0;
}

static NEVER_INLINE void put_chains(const struct block_engine *engine, const struct chain *chain,
				    const struct chain *end, uint64_t offset,
				    struct tcs_event *restrict event)
{
	const struct stamp stamp = stamp_of(engine);

	for (uint32_t before = 0; chain < end; before = chain++->instructions, event++) {
		put_range(event, &stamp, chain->edge, offset);
		event->range.start = stamp.base + 4 * (uint64_t)stamp.blocks[chain->first].first;
		event->range.count = chain->instructions - before;
	}
}

/* Only the first few bytes of a window come from earlier ones. */
static NEVER_INLINE void put_steps(const struct block_engine *engine, const struct stream *stream,
				   const struct step *step, const struct step *end,
				   struct tcs_event *restrict event)
{
	const struct stamp stamp = stamp_of(engine);
	const uint16_t *positions = stream->positions;
	uint64_t window_offset = stream->window_offset;
	size_t carried = stream->carried;

	for (; step < end && step->byte < carried; step++)
		put_range(event++, &stamp, step->edge, stream->carried_offsets[step->byte]);
	for (; step < end; step++)
		put_range(event++, &stamp, step->edge,
			  window_offset + positions[step->byte - carried]);
}

static ALWAYS_INLINE void give_state(struct pace *pace, struct block_engine *engine,
				     const struct stream *stream, enum gait gait)
{
	if (gait == GAIT_EVENTS && pace->step != pace->steps) {
		put_steps(engine, stream, pace->steps, pace->step, pace->event);
		pace->event += pace->step - pace->steps;
		pace->step = pace->steps;
	}
	if (gait == GAIT_JOINED && pace->chain != pace->chains) {
		put_chains(engine, pace->chains, pace->chain, pace->offset, pace->event);
		pace->event += pace->chain - pace->chains;
		pace->chain = pace->chains;
		pace->instructions = 0;
	}
	if (gait != GAIT_COUNTS)
		engine->sink->events.count = (size_t)(pace->event - engine->sink->events.items);
	if (pace->block == LINK_NONE)
		return;
	engine->needs_address = pace->block == LINK_INDIRECT;
	engine->stack.popping = engine->needs_address && engine->rules.return_stack;
	engine->block = engine->needs_address ? 0 : pace->block;
	engine->left = pace->left;
}

/* The block at an address, if that is known and needs no word to the sink; or LINK_NONE. */
static ALWAYS_INLINE uint32_t find_quickly(const struct block_engine *engine, uint64_t address)
{
	uint64_t word = (address - engine->base) / 4;

	return word < engine->quick_words ? block_find(engine->binding->table, (uint32_t)word)
					  : LINK_NONE;
}

static ALWAYS_INLINE uint32_t pop_quickly(struct block_engine *engine)
{
	struct return_stack *stack = &engine->stack;
	uint32_t block =
		stack->depth
			? find_quickly(engine, stack->addresses[stack->top % RETURN_STACK_DEPTH])
			: LINK_NONE;

	if (block)
		return_stack_pop(stack);
	return block;
}

/* The outcome is added first, so that nothing but the load lies between one block and the next. */
static ALWAYS_INLINE uint32_t link_of(const uint32_t *links, size_t block, size_t outcome)
{
	links += outcome;
	__asm__("" : "+r"(links));
	return links[2 * block];
}

/* Takes atoms along links, and leaves in the group those from the first that has none. */
static ALWAYS_INLINE void follow_links(struct pace *pace, struct block_engine *engine,
				       struct group *group, uint32_t byte, enum gait gait)
{
	bool open = false;

	if (gait == GAIT_JOINED)
		pace->chain->first = pace->block;
	while (group->atoms != 1) {
		uint32_t edge = 2 * pace->block + (group->atoms & 1);
		uint32_t link = gait == GAIT_JOINED
					? pace->joins[edge].link
					: link_of(pace->links, pace->block, group->atoms & 1);

		if (UNLIKELY(link - 1 >= LINK_PUSH - 1)) {
			if (link == LINK_NONE) {
				if (pace->block != LINK_INDIRECT || !(link = pop_quickly(engine)))
					break;
				pace->block = link;
				if (gait == GAIT_JOINED)
					pace->chain->first = link;
				continue;
			}
			return_stack_push(&engine->stack, block_end(engine, pace->block));
			link &= ~LINK_PUSH;
		}
		if (gait == GAIT_COUNTS) {
			pace->counts[edge]++;
		} else if (gait == GAIT_EVENTS) {
			__builtin_prefetch(pace->blocks + edge * (sizeof(struct block) / 2));
			*pace->step++ = (struct step){ edge, byte };
			byte += group->ends & 1;
			group->ends >>= 1;
		} else {
			struct join join = pace->joins[edge];

			pace->chain->edge = edge;
			pace->chain->instructions = pace->instructions += join.count;
			pace->chain[1].first = link;
			pace->chain += join.ends;
			open = !join.ends;
		}
		pace->left = pace->block;
		pace->block = link;
		group->atoms >>= 1;
	}
	if (gait == GAIT_JOINED)
		pace->chain += open;
}

/* The packet in which the first of `atoms` lies, if they are what is left of those before `end`. */
static const uint8_t *packet_of(uint64_t atoms, const uint8_t *end)
{
	while (atoms > 1)
		atoms >>= tcsi_atom_tables.count[*--end];
	return end;
}

/*
 * Takes the rest of a packet the long way, or all of the group if there is nowhere to follow it
 * from. Leaves the stream after what it took.
 */
static bool take_slowly(struct block_engine *engine, struct stream *stream, uint64_t atoms,
			const uint8_t *end, uint64_t *offset)
{
	const uint8_t *packet = packet_of(atoms, end);
	unsigned later = 0;
	bool ok = true;

	*offset = stream_offset(stream, packet);
	stream->next = end;
	if (engine->sink->watching && engine->needs_address && !engine->stack.popping) {
		tcsi_sink_skipped(engine->sink, *offset, TCS_GAP_CORRUPT);
		return true;
	}
	for (; stream->next > packet + 1; stream->next--)
		later += tcsi_atom_tables.count[stream->next[-1]];
	for (; ok && atoms >> later > 1; atoms >>= 1)
		ok = tcsi_block_engine_atom(engine, atoms & 1, *offset);
	return ok;
}

static NEVER_INLINE void take_address_slowly(struct block_engine *engine,
					     const struct stream *stream, const uint8_t *packet,
					     uint64_t address)
{
	if (engine->sink->watching || !engine->needs_address)
		tcsi_sink_address(engine->sink, stream_offset(stream, packet), address,
				  block_engine_known_position(engine));
	engine->stack.popping = false;
	tcsi_block_engine_go(engine, address);
}

static ALWAYS_INLINE bool is_full(const struct pace *pace, enum gait gait)
{
	return (gait == GAIT_EVENTS ? pace->step - pace->steps : pace->chain - pace->chains) >=
	       pace->room;
}

static ALWAYS_INLINE enum pace_end run(struct block_engine *engine, struct etm4_history *history,
				       struct stream *stream, uint64_t *offset, struct pace pace,
				       enum gait gait)
{
	const uint8_t *next = stream->next, *stop = stream->end - QUICK_LOOKAHEAD;
	enum pace_end end = PACE_AT_PACKET;
	struct sink *sink = engine->sink;

	if (gait != GAIT_COUNTS)
		pace.full = sink->events.items + sink->events.count + EVENT_BATCH;
	take_state(&pace, engine, gait);
	while (next < stop) {
		struct group group = read_group(next);
		/* Looked up early, so that the cache misses overlap with the atoms before it. */
		uint64_t address = 0;
		unsigned size = read_plain_address(next + group.size, history, &address);
		uint32_t block = find_quickly(engine, address);

		if (gait != GAIT_COUNTS && is_full(&pace, gait)) {
			end = PACE_FULL;
			break;
		}
		if (gait == GAIT_JOINED && UNLIKELY(pace.chain == pace.chains))
			pace.offset = stream_offset(stream, next);
		follow_links(&pace, engine, &group, (uint32_t)(next - stream->data), gait);
		next += group.size;
		if (UNLIKELY(group.atoms != 1)) {
			give_state(&pace, engine, stream, gait);
			if (!take_slowly(engine, stream, group.atoms, next, offset))
				return PACE_ASTRAY;
			next = stream->next;
			take_state(&pace, engine, gait);
			continue;
		}
		if (UNLIKELY(!size)) {
			if (*next >= ETM4_HEADER_FIRST_ATOM)
				continue;
			break;
		}
		next += size;
		history_push(history, address);
		engine->stack.closed = false;
		/* An address that no indirect branch waits for must be where the code has led. */
		if (UNLIKELY(!block || (pace.block != LINK_INDIRECT && pace.block != block))) {
			give_state(&pace, engine, stream, gait);
			take_address_slowly(engine, stream, next - size, address);
			take_state(&pace, engine, gait);
		} else {
			pace.block = block;
		}
	}
	give_state(&pace, engine, stream, gait);
	stream->next = next;
	return end;
}

static NEVER_INLINE enum pace_end run_joined(struct block_engine *engine,
					     struct etm4_history *history, struct stream *stream,
					     uint64_t *offset)
{
	struct chain chains[EVENT_BATCH + GROUP_ATOMS + 1];

	return run(engine, history, stream, offset,
		   (struct pace){ .chains = chains, .chain = chains }, GAIT_JOINED);
}

static NEVER_INLINE enum pace_end run_events(struct block_engine *engine,
					     struct etm4_history *history, struct stream *stream,
					     uint64_t *offset)
{
	struct step steps[EVENT_BATCH + GROUP_ATOMS];

	return run(engine, history, stream, offset, (struct pace){ .steps = steps, .step = steps },
		   GAIT_EVENTS);
}

enum pace_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_history *history,
				    struct stream *stream, uint64_t *offset)
{
	if (stream->end - stream->next <= QUICK_LOOKAHEAD)
		return PACE_AT_PACKET;
	if (engine->sink->mode == SINK_COUNTS)
		return run(engine, history, stream, offset, (struct pace){ 0 }, GAIT_COUNTS);
	/* Atoms make up to three events, and a group two gaps; so nothing below looks for room. */
	if (!ARRAY_RESERVE(&engine->sink->events, EVENT_BATCH + 3 * GROUP_ATOMS + 2)) {
		engine->sink->out_of_memory = true;
		return PACE_AT_PACKET;
	}
	if (engine->sink->joins)
		return run_joined(engine, history, stream, offset);
	return run_events(engine, history, stream, offset);
}
