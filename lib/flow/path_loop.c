// SPDX-License-Identifier: BSD-3-Clause
/*
 * The block engine's inner loop: one look-up in the table of paths for all the atoms between two
 * addresses. Whatever is out of the ordinary goes to block_engine.c.
 */
#include "flow/path_loop.h"

#include "flow/clock.h"
#include "image/instructions/isa.h"
#include "protocol/quick.h"

/* Few enough to stay in the first-level cache. */
#define EVENT_BATCH 256
/* Calls that return in another batch take longer to follow. */
#define PATH_BATCH 850
/* No path begins or ends here. */
#define NOWHERE UINT32_MAX

static void load_table(struct loop *loop)
{
	loop->slots = loop->binding->table->slots;
	loop->shift = loop->binding->table->shift;
}

static void take_state(struct loop *loop)
{
	struct block_engine *engine = loop->engine;
	struct binding *binding = engine->emitter->watching ? NULL : block_engine_binding(engine);

	loop->binding = binding;
	loop->base = binding ? span_base(binding->mapping) : 0;
	if (!binding || engine->pc->address - loop->base >= binding->table->size ||
	    (engine->pc->needs_address &&
	     engine->pc->stack.popping != engine->parser->return_stack)) {
		loop->at = NOWHERE;
		loop->size = 0;
		return;
	}
	loop->size = binding->table->size;
	loop->at = (uint32_t)(engine->pc->address - loop->base) |
		   (engine->pc->needs_address ? AFTER_INDIRECT : 0);
	load_table(loop);
}

static void give_state(struct loop *loop)
{
	struct block_engine *engine = loop->engine;

	if (loop->at == NOWHERE)
		return;
	put_steps(loop);
	engine->pc->address = loop->base + (loop->at & ~AFTER_INDIRECT);
	engine->pc->needs_address = loop->at >= AFTER_INDIRECT;
	engine->pc->stack.popping = engine->pc->needs_address && engine->parser->return_stack;
}

/* Only the last of a path's joined ranges may end in something other than a call. */
static void push_returns(const struct loop *loop, const struct path_slot *slot)
{
	const struct path_range *joined = slot->path->joined;

	for (unsigned calls = slot->summary.calls; calls; calls--, joined++)
		return_stack_push(&loop->engine->pc->stack,
				  loop->base + joined->end + (joined->ending.isa == TCS_ISA_T32));
}

static ALWAYS_INLINE void take_slot(struct loop *loop, const struct path_slot *slot,
				    const uint8_t *packets, uint32_t packet_ends)
{
	*loop->step++ = step_of(slot, packets, packet_ends);
	loop->at = slot->next;
	if (loop->engine->parser->return_stack)
		push_returns(loop, slot);
}

static bool pop_within_span(struct loop *loop)
{
	struct return_stack *stack = &loop->engine->pc->stack;
	uint64_t at = stack->addresses[stack->top % RETURN_STACK_DEPTH] - loop->base;

	if (!stack->depth || at >= loop->size)
		return false;
	return_stack_pop(stack);
	loop->at = (uint32_t)at;
	return true;
}

/* The path of the first few atoms, or of the first alone; NULL if even that has none. */
static ALWAYS_INLINE const struct path_slot *find_short_path(struct loop *loop, uint64_t atoms)
{
	const struct path_slot *slot;

	if (UNLIKELY(loop->at >= AFTER_INDIRECT) && !pop_within_span(loop))
		return NULL;
	atoms = atoms > SHORT_PATH ? (atoms & SHORT_PATH) | (SHORT_PATH / 2 + 1) : atoms;
	slot = &loop->slots[path_hash(loop->at, short_key(atoms), loop->shift)];
	if (slot->atoms == short_key(atoms) && slot->start == loop->at)
		return slot;
	slot = tcsi_path_get_short(loop->binding->table, loop->at, atoms);
	load_table(loop);
	return slot;
}

/* Without a population count instruction, the compiler would call a function. */
static ALWAYS_INLINE unsigned bits_in_byte(uint64_t byte)
{
	return (unsigned)((byte * 0x08040201 >> 3 & 0x11111111) * 0x11111111 >> 28 & 15);
}

/* Takes one atom the long way. False if decoding cannot go on. */
static bool take_atom_slowly(struct loop *loop, const uint8_t *packet, struct group *group)
{
	struct block_engine *engine = loop->engine;
	bool nowhere;

	give_state(loop);
	nowhere = engine->pc->needs_address && !engine->pc->stack.popping;
	*loop->offset = stream_offset(loop->stream, packet);
	if (!tcsi_block_engine_atom(engine, group->atoms & 1, *loop->offset))
		return false;
	/* It has been reported as a gap, which holds for the other atoms too. */
	if (nowhere)
		group->atoms = 2;
	take_state(loop);
	return true;
}

/* Returns where the stream goes on if the engine went astray, and else NULL. */
static const uint8_t *take_in_short_paths(struct loop *loop, const uint8_t *packet,
					  const uint8_t *end, bool singly)
{
	while (packet < end) {
		struct group group = read_packets(packet, (unsigned)(end - packet));
		const uint8_t *next = packet + group.size;

		if (loop->step - loop->steps >= MOST_STEPS)
			put_steps(loop);
		while (group.atoms != 1) {
			const struct path_slot *slot =
				find_short_path(loop, singly ? 2 | (group.atoms & 1) : group.atoms);
			unsigned taken = slot ? slot->summary.range_count : 1;

			if (slot)
				take_slot(loop, slot, packet,
					  (uint8_t)group.ends | (SHORT_PATH + 1));
			else if (!take_atom_slowly(loop, packet, &group))
				return packet + 1;
			packet += bits_in_byte(group.ends & ((1U << taken) - 1));
			group.atoms >>= taken;
			group.ends >>= taken;
		}
		packet = next;
	}
	return NULL;
}

/* Returns as the function above. */
static const uint8_t *take_atoms(struct loop *loop, const uint8_t *packets, unsigned count,
				 bool has_address)
{
	const struct path_slot *slot = NULL;
	bool is_new_code = false;

	/* With a return stack, most groups go on past a return, and so have no path. */
	if (loop->size && loop->at < AFTER_INDIRECT && !loop->skips_keys &&
	    !loop->engine->parser->return_stack) {
		slot = tcsi_path_get(loop->binding->table, loop->at, packet_key(packets, count),
				     packets, &is_new_code);
		load_table(loop);
	}
	loop->skips_keys = !slot && !has_address;
	/* New code gets no short paths, since it mostly gets a long one when it comes again. */
	if (!slot)
		return take_in_short_paths(loop, packets, packets + count, is_new_code);
	take_slot(loop, slot, packets, 0);
	return NULL;
}

static void take_address(struct loop *loop, const uint8_t *packet, uint64_t address)
{
	struct block_engine *engine = loop->engine;
	uint64_t target = address - loop->base;

	history_push(&loop->parser->history, address);
	loop->skips_keys = engine->pc->stack.closed = false;
	/* An address that no indirect branch waits for must be where the code has led. */
	if (target < loop->size && (loop->at >= AFTER_INDIRECT || loop->at == target)) {
		loop->at = (uint32_t)target;
		return;
	}
	give_state(loop);
	if (engine->emitter->watching || !engine->pc->needs_address)
		tcsi_emit_address(engine->emitter, stream_offset(loop->stream, packet),
				  address & ~UINT64_C(1),
				  engine->pc->needs_address ? NO_POSITION
							    : engine->pc->address & ~UINT64_C(1));
	pc_go(engine->pc, address);
	take_state(loop);
}

/* These two return the size of the packet, or 0 if they leave it to the caller of the loop. */
static unsigned take_cycle_count(struct loop *loop, const uint8_t *packet)
{
	uint32_t cycles;
	unsigned size = has_plain_cycles(loop->parser)
				? read_plain_cycles(packet, loop->parser, &cycles)
				: 0;

	if (size) {
		put_steps(loop);
		tcsi_emit_event(loop->engine->emitter, TCS_EVENT_CYCLES,
				stream_offset(loop->stream, packet))
			->cycles = cycles;
	}
	return size;
}

static unsigned take_timestamp(struct loop *loop, const uint8_t *packet)
{
	struct emitter *emitter = loop->engine->emitter;
	uint64_t ticks = loop->parser->timestamp;
	uint32_t cycles;
	unsigned size = read_short_timestamp(packet, loop->parser, &ticks, &cycles);

	if (!size || !tcsi_time_changes_nothing(emitter, ticks))
		return 0;
	if (emitter->mode != EMIT_COUNTS) {
		put_steps(loop);
		fill_timestamp(&tcsi_emit_event(emitter, TCS_EVENT_TIMESTAMP,
						stream_offset(loop->stream, packet))
					->timestamp,
			       emitter->source, ticks, cycles != NO_CYCLES, cycles);
	}
	loop->parser->timestamp = ticks;
	tcsi_emit_time_reached(emitter, ticks);
	return size;
}

/* False unless a short timestamp or cycle count comes next. */
static bool take_timing(struct loop *loop)
{
	const uint8_t *packet = loop->stream->next;
	unsigned size = is_timestamp(*packet) ? take_timestamp(loop, packet)
					      : take_cycle_count(loop, packet);

	loop->stream->next += size;
	loop->skips_keys &= !size;
	return size;
}

/* Takes any packets of atoms, and any address after them. */
static enum loop_end take_group(struct loop *loop)
{
	const uint8_t *packets = loop->stream->next, *astray = NULL;
	unsigned count = atom_packets(packets);
	uint64_t address;
	unsigned size = read_plain_address(packets + count, loop->engine->parser, &address);

	if (loop->step - loop->steps >= MOST_STEPS)
		put_steps(loop);
	if (count)
		astray = take_atoms(loop, packets, count, size);
	loop->stream->next = astray ? astray : packets + count + size;
	if (astray)
		return LOOP_ASTRAY;
	if (size)
		take_address(loop, packets + count, address);
	if (size || packets[count] >= ETM4_HEADER_FIRST_ATOM || take_timing(loop))
		return LOOP_PAUSED;
	return LOOP_AT_PACKET;
}

enum loop_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_parser *parser,
				    struct stream *stream, size_t size, uint64_t *offset)
{
	const struct emitter *emitter = engine->emitter;
	size_t full =
		emitter->events.count + (emitter->mode == EMIT_PATHS ? PATH_BATCH : EVENT_BATCH);
	enum loop_end end = LOOP_PAUSED;
	const uint8_t *stop;
	struct loop loop;

	if (size <= QUICK_LOOKAHEAD ||
	    (*stream->next < ETM4_HEADER_FIRST_ATOM && !is_plain_address(*stream->next)))
		return LOOP_AT_PACKET;
	stop = stream->next + size - QUICK_LOOKAHEAD;
	loop.engine = engine;
	loop.parser = parser;
	loop.stream = stream;
	loop.offset = offset;
	loop.skips_keys = false;
	loop.step = loop.steps;
	take_state(&loop);
	while (end == LOOP_PAUSED && emitter->events.count < full && stream->next < stop) {
		if (!loop.size || engine->parser->return_stack || loop.skips_keys ||
		    !tcsi_take_listed_groups(&loop, (size_t)(stop - stream->next)))
			end = take_group(&loop);
	}
	if (end != LOOP_ASTRAY)
		give_state(&loop);
	return end;
}
