// SPDX-License-Identifier: BSD-3-Clause
/*
 * The block engine's inner loop. Whatever is out of the ordinary goes to block_engine.c.
 *
 * Its cost is in mispredicted branches and in loading one link after another. So the loop over a
 * group's atoms ends by their number, not at the indirect branch: the processor then learns of
 * the end early, and starts on the next address while the links are still being followed.
 */
#include "flow/block_engine.h"

#include "protocol/quick.h"

#define NEVER_INLINE __attribute__((noinline))

/* Events to make in one go: few enough to stay in the first-level cache. */
#define EVENT_BATCH 160

enum output_mode {
	OUTPUT_EVENTS,
	OUTPUT_JOINED,
	OUTPUT_COUNTS,
};

/* A range, as it is noted on the way. Events are made in a loop of their own, with no branch. */
struct step {
	uint32_t edge;
	uint32_t byte; /* of its packet, in the stream's data */
};

/* Likewise for blocks that become one range. */
struct joined_range {
	uint32_t first; /* block */
	uint32_t edge; /* the last */
	uint32_t instructions; /* up to its end, from the start of the first joined */
};

/* The engine's state, as a copy that stays in registers. */
struct loop {
	uint32_t block; /* LINK_NONE if only the engine knows; LINK_INDIRECT at the end of `left` */
	uint32_t left;
	const uint32_t *links;
	const char *blocks;
	const struct join *joins;
	uint64_t *counts;
	struct tcs_event *event, *full;
	ptrdiff_t room; /* for steps or joined_ranges */
	struct step *steps, *step;
	struct joined_range *joined_ranges, *joined;
	uint32_t instructions;
	uint64_t offset; /* of the first joined */
};

static ALWAYS_INLINE void take_state(struct loop *loop, struct block_engine *engine,
				     enum output_mode mode)
{
	static const uint32_t no_links[2 * FIRST_BLOCK];
	static const struct join no_joins[2 * FIRST_BLOCK];
	const struct binding *binding = engine->binding;
	struct emitter *emitter = engine->emitter;

	if (mode != OUTPUT_COUNTS) {
		loop->event = emitter->events.items + emitter->events.count;
		loop->room = loop->full - loop->event;
	}
	engine->quick_words = 0;
	loop->block = LINK_NONE;
	loop->links = no_links;
	loop->joins = no_joins;
	if (!binding || emitter->watching ||
	    (mode == OUTPUT_JOINED && !cover_joins(binding->table)))
		return;
	engine->quick_words = engine->words;
	loop->block = engine->block;
	loop->links = binding->table->links.items;
	loop->blocks = (const char *)binding->table->blocks.items;
	loop->joins = binding->table->joins.items;
	loop->counts = binding->counts.items;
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

static ALWAYS_INLINE void add_instructions(const struct block_engine *engine, uint64_t count)
{
	if (engine->binding->context->selected)
		engine->emitter->diagnostics->instructions += count;
}

static NEVER_INLINE void put_joined_ranges(const struct block_engine *engine,
					   const struct joined_range *joined,
					   const struct joined_range *end, uint64_t offset,
					   struct tcs_event *restrict event)
{
	const struct stamp stamp = stamp_of(engine);

	add_instructions(engine, end[-1].instructions);
	for (uint32_t before = 0; joined < end; before = joined++->instructions, event++) {
		put_range(event, &stamp, joined->edge, offset);
		event->range.start = stamp.base + 4 * (uint64_t)stamp.blocks[joined->first].first;
		event->range.count = joined->instructions - before;
	}
}

/* Only the first few bytes of a window come from earlier ones. */
static NEVER_INLINE void put_steps(const struct block_engine *engine, const struct stream *stream,
				   const struct step *step, const struct step *end,
				   struct tcs_event *restrict event)
{
	const struct stamp stamp = stamp_of(engine);
	const uint16_t *positions = stream->positions;
	uint64_t window_offset = stream->window_offset, instructions = 0;
	size_t carried = stream->carried;

	for (; step < end && step->byte < carried; step++, event++) {
		put_range(event, &stamp, step->edge, stream->carried_offsets[step->byte]);
		instructions += event->range.count;
	}
	for (; step < end; step++, event++) {
		put_range(event, &stamp, step->edge,
			  window_offset + positions[step->byte - carried]);
		instructions += event->range.count;
	}
	add_instructions(engine, instructions);
}

static ALWAYS_INLINE void give_state(struct loop *loop, struct block_engine *engine,
				     const struct stream *stream, enum output_mode mode)
{
	if (mode == OUTPUT_EVENTS && loop->step != loop->steps) {
		put_steps(engine, stream, loop->steps, loop->step, loop->event);
		loop->event += loop->step - loop->steps;
		loop->step = loop->steps;
	}
	if (mode == OUTPUT_JOINED && loop->joined != loop->joined_ranges) {
		put_joined_ranges(engine, loop->joined_ranges, loop->joined, loop->offset,
				  loop->event);
		loop->event += loop->joined - loop->joined_ranges;
		loop->joined = loop->joined_ranges;
		loop->instructions = 0;
	}
	if (mode != OUTPUT_COUNTS)
		engine->emitter->events.count =
			(size_t)(loop->event - engine->emitter->events.items);
	if (loop->block == LINK_NONE)
		return;
	engine->needs_address = loop->block == LINK_INDIRECT;
	engine->stack.popping = engine->needs_address && engine->rules.return_stack;
	engine->block = engine->needs_address ? 0 : loop->block;
	engine->left = loop->left;
}

/* The block at an address, if that is known and needs no word to the emitter; or LINK_NONE. */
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
static ALWAYS_INLINE void follow_links(struct loop *loop, struct block_engine *engine,
				       struct group *group, uint32_t byte, enum output_mode mode)
{
	bool open = false;

	if (mode == OUTPUT_JOINED)
		loop->joined->first = loop->block;
	while (group->atoms != 1) {
		uint32_t edge = 2 * loop->block + (group->atoms & 1);
		uint32_t link = mode == OUTPUT_JOINED
					? loop->joins[edge].link
					: link_of(loop->links, loop->block, group->atoms & 1);

		if (UNLIKELY(link - 1 >= LINK_PUSH - 1)) {
			if (link == LINK_NONE) {
				if (loop->block != LINK_INDIRECT || !(link = pop_quickly(engine)))
					break;
				loop->block = link;
				if (mode == OUTPUT_JOINED)
					loop->joined->first = link;
				continue;
			}
			return_stack_push(&engine->stack, block_end(engine, loop->block));
			link &= ~LINK_PUSH;
		}
		if (mode == OUTPUT_COUNTS) {
			loop->counts[edge]++;
		} else if (mode == OUTPUT_EVENTS) {
			__builtin_prefetch(loop->blocks + edge * (sizeof(struct block) / 2));
			*loop->step++ = (struct step){ edge, byte };
			byte += group->ends & 1;
			group->ends >>= 1;
		} else {
			struct join join = loop->joins[edge];

			loop->joined->edge = edge;
			loop->joined->instructions = loop->instructions += join.count;
			loop->joined[1].first = link;
			loop->joined += join.ends;
			open = !join.ends;
		}
		loop->left = loop->block;
		loop->block = link;
		group->atoms >>= 1;
	}
	if (mode == OUTPUT_JOINED)
		loop->joined += open;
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
	if (engine->emitter->watching && engine->needs_address && !engine->stack.popping) {
		tcsi_emit_skipped(engine->emitter, *offset, TCS_GAP_CORRUPT);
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
	if (engine->emitter->watching || !engine->needs_address)
		tcsi_emit_address(engine->emitter, stream_offset(stream, packet), address,
				  block_engine_known_position(engine));
	engine->stack.popping = false;
	tcsi_block_engine_go(engine, address);
}

static ALWAYS_INLINE bool is_full(const struct loop *loop, enum output_mode mode)
{
	return (mode == OUTPUT_EVENTS ? loop->step - loop->steps
				      : loop->joined - loop->joined_ranges) >= loop->room;
}

static ALWAYS_INLINE enum loop_end run(struct block_engine *engine, struct etm4_history *history,
				       struct stream *stream, uint64_t *offset, struct loop loop,
				       enum output_mode mode)
{
	const uint8_t *next = stream->next, *stop = stream->end - QUICK_LOOKAHEAD;
	enum loop_end end = LOOP_AT_PACKET;
	struct emitter *emitter = engine->emitter;

	if (mode != OUTPUT_COUNTS)
		loop.full = emitter->events.items + emitter->events.count + EVENT_BATCH;
	take_state(&loop, engine, mode);
	while (next < stop) {
		struct group group = read_group(next);
		/* Looked up early, so that the cache misses overlap with the atoms before it. */
		uint64_t address = 0;
		unsigned size = read_plain_address(next + group.size, history, &address);
		uint32_t block = find_quickly(engine, address);

		if (mode != OUTPUT_COUNTS && is_full(&loop, mode)) {
			end = LOOP_FULL;
			break;
		}
		if (mode == OUTPUT_JOINED && UNLIKELY(loop.joined == loop.joined_ranges))
			loop.offset = stream_offset(stream, next);
		follow_links(&loop, engine, &group, (uint32_t)(next - stream->data), mode);
		next += group.size;
		if (UNLIKELY(group.atoms != 1)) {
			give_state(&loop, engine, stream, mode);
			if (!take_slowly(engine, stream, group.atoms, next, offset))
				return LOOP_ASTRAY;
			next = stream->next;
			take_state(&loop, engine, mode);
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
		if (UNLIKELY(!block || (loop.block != LINK_INDIRECT && loop.block != block))) {
			give_state(&loop, engine, stream, mode);
			take_address_slowly(engine, stream, next - size, address);
			take_state(&loop, engine, mode);
		} else {
			loop.block = block;
		}
	}
	give_state(&loop, engine, stream, mode);
	stream->next = next;
	return end;
}

static NEVER_INLINE enum loop_end run_joined(struct block_engine *engine,
					     struct etm4_history *history, struct stream *stream,
					     uint64_t *offset)
{
	struct joined_range joined_ranges[EVENT_BATCH + GROUP_ATOMS + 1];

	return run(engine, history, stream, offset,
		   (struct loop){ .joined_ranges = joined_ranges, .joined = joined_ranges },
		   OUTPUT_JOINED);
}

static NEVER_INLINE enum loop_end run_events(struct block_engine *engine,
					     struct etm4_history *history, struct stream *stream,
					     uint64_t *offset)
{
	struct step steps[EVENT_BATCH + GROUP_ATOMS];

	return run(engine, history, stream, offset, (struct loop){ .steps = steps, .step = steps },
		   OUTPUT_EVENTS);
}

enum loop_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_history *history,
				    struct stream *stream, uint64_t *offset)
{
	if (stream->end - stream->next <= QUICK_LOOKAHEAD)
		return LOOP_AT_PACKET;
	if (engine->emitter->mode == EMIT_COUNTS)
		return run(engine, history, stream, offset, (struct loop){ 0 }, OUTPUT_COUNTS);
	/* Atoms make up to three events, and a group two gaps; so nothing below looks for room. */
	if (!ARRAY_RESERVE(&engine->emitter->events, EVENT_BATCH + 3 * GROUP_ATOMS + 2)) {
		engine->emitter->out_of_memory = true;
		return LOOP_AT_PACKET;
	}
	if (engine->emitter->joins)
		return run_joined(engine, history, stream, offset);
	return run_events(engine, history, stream, offset);
}
