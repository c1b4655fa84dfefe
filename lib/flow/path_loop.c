// SPDX-License-Identifier: BSD-3-Clause
/*
 * The block engine's inner loop: one look-up in the table of paths for all the atoms between two
 * addresses. Whatever is out of the ordinary goes to block_engine.c.
 *
 * Its cost is in cache misses, so it works on a batch in three short loops whose misses overlap: it
 * reads the packets and prefetches their slots, then looks up the paths, then counts or reports
 * them.
 */
#include "flow/block_engine.h"

#include "flow/steps.h"
#include "image/instructions/isa.h"
#include "protocol/quick.h"

#define BATCH_GROUPS 32
/* Few enough to stay in the first-level cache. */
#define EVENT_BATCH 128
#define MOST_STEPS 128
/* No path begins or ends here. */
#define NOWHERE UINT32_MAX

/* Atom packets, and the address packet after them. Either may be missing. */
struct parsed_group {
	uint64_t key; /* from packet_key() */
	const uint8_t *packets, *address_packet;
	const uint64_t *address; /* NULL if there is none */
};

struct parsed_batch {
	struct parsed_group groups[BATCH_GROUPS];
	size_t count;
	uint64_t addresses[3 + BATCH_GROUPS]; /* the history before the batch comes first */
	const uint64_t *newest;
	bool ends_at_packet;
};

struct loop {
	struct block_engine *engine;
	const struct stream *stream;
	uint64_t *offset;
	bool skips_keys; /* the last group had no path, and no address has come since */

	/* The engine's state, for as long as it stays in one mapping. */
	uint32_t at; /* as a path's `next`; NOWHERE if only the engine knows */
	struct binding *binding;
	uint64_t base, size; /* the size is 0 if no path may be taken */
	const struct path_slot *slots;
	unsigned shift;

	struct step *step;
	struct step steps[MOST_STEPS + GROUP_ATOMS + BATCH_GROUPS];
};

static void load_table(struct loop *loop)
{
	loop->slots = loop->binding->table->slots;
	loop->shift = loop->binding->table->shift;
}

static void take_state(struct loop *loop)
{
	static const struct path_slot no_slots[2] = { { .atoms = FREE_SLOT },
						      { .atoms = FREE_SLOT } };
	struct block_engine *engine = loop->engine;
	struct binding *binding = engine->emitter->watching ? NULL : block_engine_binding(engine);

	loop->binding = binding;
	loop->base = binding ? span_base(binding->mapping) : 0;
	if (!binding || engine->pc->address - loop->base >= binding->table->size ||
	    (engine->pc->needs_address &&
	     engine->pc->stack.popping != engine->parser->return_stack)) {
		loop->at = NOWHERE;
		loop->size = 0;
		loop->slots = no_slots;
		loop->shift = 63;
		return;
	}
	loop->size = binding->table->size;
	loop->at = (uint32_t)(engine->pc->address - loop->base) |
		   (engine->pc->needs_address ? AFTER_INDIRECT : 0);
	load_table(loop);
}

static void put_steps(struct loop *loop)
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
	slot = &loop->slots[path_hash(loop->at, atoms, loop->shift)];
	if (slot->atoms == atoms && slot->start == loop->at)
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

/* For a group whose key is not in the slot where its hash leads. Returns as the function above. */
static NEVER_INLINE const uint8_t *take_group(struct loop *loop, const struct parsed_group *group)
{
	const struct path_slot *slot = NULL;
	bool is_new_code = false;

	if (loop->size && loop->at < AFTER_INDIRECT && group->key && !loop->skips_keys) {
		slot = tcsi_path_get(loop->binding->table, loop->at, group->key, group->packets,
				     &is_new_code);
		load_table(loop);
	}
	loop->skips_keys = !slot && !group->address;
	/* New code gets no short paths, since it mostly gets a long one when it comes again. */
	if (!slot)
		return take_in_short_paths(loop, group->packets, group->address_packet,
					   is_new_code);
	take_slot(loop, slot, group->packets, 0);
	return NULL;
}

static NEVER_INLINE void take_address(struct loop *loop, const struct parsed_group *group)
{
	struct block_engine *engine = loop->engine;

	give_state(loop);
	if (engine->emitter->watching || !engine->pc->needs_address)
		tcsi_emit_address(engine->emitter,
				  stream_offset(loop->stream, group->address_packet),
				  *group->address & ~UINT64_C(1),
				  engine->pc->needs_address ? NO_POSITION
							    : engine->pc->address & ~UINT64_C(1));
	pc_go(engine->pc, *group->address);
	take_state(loop);
}

/* Returns the first byte that it has not read. */
static const uint8_t *parse_batch(const struct loop *loop, struct parsed_batch *batch,
				  const struct etm4_history *history, const uint8_t *next,
				  const uint8_t *stop)
{
	const struct address_forms *forms = &tcsi_address_forms[loop->engine->parser->aarch64];
	struct parsed_group *group = batch->groups;
	const struct path_slot *slots = loop->slots;
	uint64_t *newest = batch->addresses + 2, base = loop->base;
	unsigned shift = loop->shift;

	for (int i = 0; i < 3; i++)
		newest[-i] = history->recent[i];
	batch->ends_at_packet = false;
	for (; group < batch->groups + BATCH_GROUPS && next < stop; group++) {
		unsigned atoms = atom_packets(next);
		uint64_t key = packet_key(next, atoms);

		__builtin_prefetch(&slots[path_hash((uint32_t)(*newest - base), key, shift)]);
		*group = (struct parsed_group){ key, next, next + atoms, newest + 1 };
		if (read_address_after(next + atoms, forms, newest, -1, newest + 1)) {
			next = after_address(next);
			newest++;
			continue;
		}
		next += atoms;
		group->address = NULL;
		if (*next < ETM4_HEADER_FIRST_ATOM) {
			batch->ends_at_packet = true;
			group++;
			break;
		}
	}
	batch->count = (size_t)(group - batch->groups);
	batch->newest = newest;
	return next;
}

/* Returns as take_in_short_paths(), and leaves in `newest` the last address that it took. */
static const uint8_t *follow_batch(struct loop *loop, struct parsed_batch *batch)
{
	const struct parsed_group *group = batch->groups, *end = group + batch->count;
	bool has_return_stack = loop->engine->parser->return_stack;
	const uint8_t *astray = NULL;
	struct step *step = loop->step;
	uint32_t at = loop->at;

	for (; group < end; group++) {
		const struct path_slot *slot = &loop->slots[path_hash(at, group->key, loop->shift)];
		uint64_t target;

		if (UNLIKELY(slot->atoms != group->key || slot->start != at || has_return_stack)) {
			loop->at = at;
			loop->step = step;
			astray = take_group(loop, group);
			if (astray)
				break;
			loop->engine->pc->stack.closed &= !group->address;
			at = loop->at;
			step = loop->step;
		} else {
			*step++ = step_of(slot, group->packets, 0);
			at = slot->next;
		}
		if (UNLIKELY(!group->address))
			continue;
		target = *group->address - loop->base;
		/* An address that no indirect branch waits for must be where the code has led. */
		if (UNLIKELY(target >= loop->size || (at < AFTER_INDIRECT && at != target))) {
			loop->at = at;
			loop->step = step;
			take_address(loop, group);
			target = loop->at;
			step = loop->step;
		}
		at = (uint32_t)target;
	}
	for (; group < end; group++)
		batch->newest -= group->address != NULL;
	if (!astray) {
		loop->at = at;
		loop->step = step;
		put_steps(loop);
	}
	return astray;
}

enum loop_end tcsi_block_engine_run(struct block_engine *engine, struct etm4_history *history,
				    struct stream *stream, size_t size, uint64_t *offset)
{
	const struct event_list *events = &engine->emitter->events;
	size_t full = events->count + EVENT_BATCH;
	const uint8_t *stop, *astray = NULL;
	struct parsed_batch batch;
	struct loop loop;

	if (size <= QUICK_LOOKAHEAD ||
	    (*stream->next < ETM4_HEADER_FIRST_ATOM && !is_plain_address(*stream->next)))
		return LOOP_AT_PACKET;
	stop = stream->next + size - QUICK_LOOKAHEAD;
	loop.engine = engine;
	loop.stream = stream;
	loop.offset = offset;
	loop.skips_keys = false;
	loop.step = loop.steps;
	take_state(&loop);
	do {
		stream->next = parse_batch(&loop, &batch, history, stream->next, stop);
		astray = follow_batch(&loop, &batch);
		for (int i = 0; i < 3; i++)
			history->recent[i] = batch.newest[-i];
	} while (!astray && !batch.ends_at_packet && stream->next < stop && events->count < full);
	if (astray) {
		stream->next = astray;
		return LOOP_ASTRAY;
	}
	give_state(&loop);
	return batch.ends_at_packet || stream->next >= stop ? LOOP_AT_PACKET : LOOP_FULL;
}
