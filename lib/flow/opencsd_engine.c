// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd_engine.h"

#include <string.h>

#include "code/walk.h"
#include "image/instructions/isa.h"
#include "protocol/speculation.h"

static bool tell(struct opencsd_engine *engine, const uint8_t *bytes, size_t size)
{
	struct walk walk;

	return tcsi_opencsd_walk(engine->opencsd, bytes, size, UINT64_MAX, &walk);
}

static bool walk_packet(struct opencsd_engine *engine, const struct etm4_packet *packet,
			uint64_t limit, struct walk *walk)
{
	uint8_t bytes[SPELLED_OUT_SIZE];

	if (!packet->has_address || !engine->spells_out)
		return tcsi_opencsd_walk(engine->opencsd, packet->bytes, packet->size, limit, walk);
	return tcsi_opencsd_walk(engine->opencsd, bytes, tcsi_etm4_spell_out(packet, bytes), limit,
				 walk);
}

/* OpenCSD is not to wait for the elements that were in flight at a sync. */
static bool tell_trace_info(struct opencsd_engine *engine)
{
	static const uint8_t plain_info[] = { ETM4_HEADER_TRACE_INFO, 0 };

	return_stack_empty(&engine->pc->stack, true);
	return tell(engine, plain_info, sizeof(plain_info));
}

static void tell_address(struct opencsd_engine *engine, uint64_t address)
{
	uint8_t bytes[ETM4_ADDRESS_64_SIZE];

	etm4_store_address(bytes, ETM4_HEADER_ADDRESS_64, address);
	tell(engine, bytes, sizeof(bytes));
	pc_go(engine->pc, address);
}

/* Moves OpenCSD to the newest address, in a way that leaves its own history the same as this. */
static void tell_history(struct opencsd_engine *engine, const struct etm4_history *history)
{
	for (size_t i = COUNT_OF(history->recent); i--;)
		tell_address(engine, history->recent[i]);
}

/* Moves OpenCSD to where it should be, by an address that the trace does not have. */
static void correct_position(struct opencsd_engine *engine)
{
	bool closed = engine->pc->stack.closed;

	tell_address(engine, engine->pc->address);
	engine->spells_out = true;
	if (closed)
		tell_trace_info(engine);
}

void tcsi_opencsd_engine_resume(struct opencsd_engine *engine, uint8_t context)
{
	tell_trace_info(engine);
	tell(engine, (const uint8_t[]){ ETM4_HEADER_CONTEXT, context }, 2);
	tell_history(engine, &engine->parser->history);
}

void tcsi_opencsd_engine_pass_over(struct opencsd_engine *engine, const struct etm4_packet *packet)
{
	uint8_t context[ETM4_LONGEST_PACKET] = { ETM4_HEADER_CONTEXT };

	if (packet->context_bytes) {
		memcpy(context + 1, packet->context_bytes, packet->context_size);
		tell(engine, context, 1 + packet->context_size);
		/* It goes back to the instruction set of the last address, even after a BLX. */
		if (!engine->pc->needs_address && !engine->emitter->state.context->public.aarch64 &&
		    !packet->has_address)
			correct_position(engine);
	}
	if (packet->has_address)
		tell_address(engine, packet->address);
}

static bool pop_if_due(struct opencsd_engine *engine)
{
	bool aarch64 = engine->pushed_in_aarch64[engine->pc->stack.top % RETURN_STACK_DEPTH];

	if (!engine->pc->stack.popping)
		return true;
	if (!pc_pop_if_due(engine->pc, engine->emitter))
		return false;
	/* OpenCSD would go on in the state of the call. An atom makes it pop its own stack. */
	if (aarch64 != engine->emitter->state.context->public.aarch64) {
		tell(engine, (const uint8_t[]){ ETM4_HEADER_ONE_ATOM }, 1);
		correct_position(engine);
	}
	return true;
}

/* OpenCSD empties its return stack here, and so loses the target of a return just before. */
static bool take_trace_info(struct opencsd_engine *engine)
{
	bool returned = engine->pc->stack.popping && pc_pop_if_due(engine->pc, engine->emitter);

	engine->spells_out = false;
	if (!tell_trace_info(engine))
		return false;
	if (returned)
		correct_position(engine);
	return true;
}

/* With bit 0 set for T32; 0 if the code has no direct branch there. */
static uint64_t branch_target(const struct space *space, const struct tcs_range *range)
{
	uint64_t address = range->end - range->last_size;
	bool thumb = range->isa == TCS_ISA_T32;
	struct instruction last;
	uint8_t bytes[4] = { 0 };

	tcsi_space_read(space, address, bytes, sizeof(bytes));
	last = tcsi_classify(range->isa, bytes, address, false);
	if (!branch_is_direct(last.branch))
		return 0;
	return last.target |
	       (thumb != (last.branch == TCS_BRANCH_CALL && call_exchanges(range->isa, bytes)));
}

static void report_walk(struct opencsd_engine *engine, const struct walk *walk, uint64_t offset,
			enum range_cause cause)
{
	for (unsigned i = 0; i < walk->range_count; i++) {
		const struct tcs_range *range = &walk->ranges[i];

		tcsi_emit_range(engine->emitter, offset, *range, cause);
		pc_pass(engine->pc, range, engine->parser->return_stack);
		if (!(range->flags & TCS_RANGE_TAKEN))
			continue;
		if (branch_is_call(range->branch))
			engine->pushed_in_aarch64[engine->pc->stack.top % RETURN_STACK_DEPTH] =
				range->isa == TCS_ISA_A64;
		if (branch_is_direct(range->branch))
			engine->pc->address =
				branch_target(engine->emitter->state.context->space, range);
	}
	if (walk->missing) {
		tcsi_emit_missing(engine->emitter, offset, walk->address);
		engine->pc->address = walk->address | (engine->pc->address & 1);
		engine->pc->needs_address = true;
	} else if (walk->no_path) {
		tcsi_emit_no_path(engine->emitter, offset, walk->address, walk->instructions);
	}
}

static bool take_atom_packet(struct opencsd_engine *engine, uint8_t header, unsigned count,
			     uint64_t offset)
{
	struct walk walk;

	if (!pop_if_due(engine) ||
	    !tcsi_opencsd_walk(engine->opencsd, &header, 1, UINT64_MAX, &walk))
		return false;
	report_walk(engine, &walk, offset, RANGE_BY_ATOM);
	if (walk.range_count < count)
		tcsi_emit_skipped(engine->emitter, offset, TCS_GAP_CORRUPT);
	return true;
}

static bool take_atoms(struct opencsd_engine *engine, const struct etm4_packet *packet,
		       uint64_t offset)
{
	unsigned count = atom_count(packet->value);
	bool ok = true;

	if (!engine->parser->return_stack)
		return take_atom_packet(engine, packet->bytes[0], count, offset);
	for (unsigned i = 0; ok && i < count; i++)
		ok = take_atom_packet(engine, ETM4_HEADER_ONE_ATOM | (packet->value >> i & 1), 1,
				      offset);
	return ok;
}

/* OpenCSD walks on past an address inside an instruction. That instruction has begun, and counts.
 */
static void end_at(const struct space *space, struct tcs_range *range, uint64_t limit)
{
	struct instruction instruction;

	for (range->end = range->start, range->count = 0; range->end < limit && range->last_size;
	     range->count++) {
		range->last_size =
			(uint8_t)tcsi_instruction_at(space, range->isa, range->end, &instruction);
		range->end += range->last_size;
	}
}

/* Tells OpenCSD a packet's context by itself. */
static void tell_context(struct opencsd_engine *engine, const struct etm4_packet *packet)
{
	tcsi_opencsd_engine_pass_over(
		engine, &(struct etm4_packet){ .context_bytes = packet->context_bytes,
					       .context_size = packet->context_size });
}

static bool take_exception(struct opencsd_engine *engine, const struct etm4_packet *packet,
			   uint64_t offset)
{
	bool tail_chain = etm4_is_tail_chain(engine->parser, packet);
	uint64_t limit = tail_chain ? 0 : packet->address & ~UINT64_C(1);
	struct walk walk;
	struct etm4_packet bare = *packet;
	bool guesses;

	/* Given together, the context would set the instruction set of the code before it. */
	if (packet->context_bytes && !packet->is_branch_target) {
		tell_context(engine, packet);
		bare.context_bytes = NULL;
		engine->spells_out = true;
	}
	/* OpenCSD would pop the return stack although the branch led here, or to EXC_RETURN. */
	if ((packet->is_branch_target || tail_chain) && engine->pc->stack.popping)
		tell_history(engine, &packet->history);
	if (!pop_if_due(engine))
		return false;
	guesses = engine->pc->needs_address && !packet->is_branch_target;
	if (guesses)
		correct_position(engine);
	if (!walk_packet(engine, &bare, limit, &walk))
		return false;
	if (!packet->is_branch_target && !guesses && engine->pc->address > (limit | 1) &&
	    !tail_chain)
		tcsi_emit_overshot(engine->emitter, offset, engine->pc->address & ~UINT64_C(1));
	/* Old releases walk on from beyond the return address, to the end of memory. */
	if (walk.range_count && walk.ranges[0].start >= limit)
		walk.range_count = 0;
	if (walk.range_count && walk.ranges[0].end > limit)
		end_at(engine->emitter->state.context->space, walk.ranges, limit);
	walk.missing &= walk.address < limit;
	walk.ranges[0].branch = TCS_BRANCH_NONE;
	/* Without the last branch's target, it walks on from behind the branch. */
	walk.ranges[0].flags = guesses ? TCS_RANGE_SUSPECT : 0;
	report_walk(engine, &walk, offset, exception_cause(walk.ranges, limit));
	/* It stays behind when it could not walk to the return address. */
	tell_history(engine, &engine->parser->history);
	return true;
}

static uint32_t count_instructions(const struct space *space, struct tcs_range range)
{
	if (range.isa != TCS_ISA_T32 || range.end - range.start > LONGEST_RANGE)
		return (uint32_t)((range.end - range.start) / 4);
	end_at(space, &range, range.end);
	return range.count;
}

/*
 * OpenCSD does not say where it stands, and pops its return stack for atoms only. So one is made
 * up, which leaves it further on.
 */
static bool find_position(struct opencsd_engine *engine, uint64_t *position)
{
	static const uint8_t not_taken = ETM4_HEADER_ONE_ATOM;
	struct walk walk;

	if (!pop_if_due(engine) ||
	    !tcsi_opencsd_walk(engine->opencsd, &not_taken, 1, UINT64_MAX, &walk))
		return false;
	*position = walk.range_count ? walk.ranges[0].start : walk.address;
	return true;
}

static bool take_source_address(struct opencsd_engine *engine, const struct etm4_packet *packet,
				uint64_t offset)
{
	bool known = engine->pc->stack.popping || !engine->pc->needs_address;
	struct walk walk;
	struct tcs_range *range = &walk.ranges[0];
	uint64_t start = 0;

	if ((known && !find_position(engine, &start)) ||
	    !walk_packet(engine, packet, UINT64_MAX, &walk))
		return false;

	/* OpenCSD reads the address in the running instruction set, whatever its packet says. */
	if ((packet->address & 3) == 3 && !(walk.range_count && range->isa == TCS_ISA_T32))
		return false;
	if (walk.range_count && (range->isa == TCS_ISA_T32) != (packet->address & 1))
		range->flags |= TCS_RANGE_SUSPECT;
	if (!known || start > packet->address) {
		tcsi_emit_skipped(engine->emitter, offset, TCS_GAP_CORRUPT);
	} else if (walk.range_count) {
		range->start = start;
		range->count = count_instructions(engine->emitter->state.context->space, *range);
	}
	/* The emitter finds holes on the way. */
	walk.missing &= !walk.range_count;
	report_walk(engine, &walk, offset, RANGE_BY_SOURCE_ADDRESS);
	return true;
}

static bool take_q(struct opencsd_engine *engine, const struct etm4_packet *packet, uint64_t offset)
{
	/* Without a target for the last branch, OpenCSD would walk on from behind it. */
	uint64_t limit = engine->pc->needs_address ? 0 : UINT64_MAX, start = 0;
	bool popping = engine->pc->stack.popping;
	struct etm4_packet bare = *packet;
	struct walk walk;

	/* OpenCSD frees a context that comes with the address before it reads it. */
	bare.context_bytes = NULL;
	engine->spells_out |= packet->context_bytes != NULL;
	if ((popping && !find_position(engine, &start)) ||
	    !walk_packet(engine, &bare, limit, &walk))
		return false;
	/* The limit does not hold for code that it has read before. */
	if (!limit && walk.range_count)
		walk = (struct walk){ .no_path = true,
				      .address = walk.ranges[0].start,
				      .instructions = packet->value };
	if (popping)
		walk.address = start;
	/* A Q element does not say whether its last branch was taken; its address does. */
	if (walk.range_count && (walk.ranges[0].flags & TCS_RANGE_CONDITIONAL) &&
	    walk.ranges[0].end == (packet->address & ~UINT64_C(1)))
		walk.ranges[0].flags &= (uint8_t)~TCS_RANGE_TAKEN;
	for (unsigned i = 0; i < walk.range_count; i++)
		tcsi_emit_range(engine->emitter, offset, walk.ranges[i], RANGE_BY_ATOM);
	walk.range_count = 0;
	report_walk(engine, &walk, offset, RANGE_BY_ATOM);
	if (packet->context_bytes)
		tell_context(engine, packet);
	tell_history(engine, &engine->parser->history);
	return true;
}

bool tcsi_opencsd_engine_packet(struct opencsd_engine *engine, const struct etm4_packet *packet,
				uint64_t offset)
{
	struct walk walk;

	switch (packet->kind) {
	case ETM4_ATOMS:
		return take_atoms(engine, packet, offset);
	case ETM4_EXCEPTION:
		return take_exception(engine, packet, offset);
	case ETM4_SOURCE_ADDRESS:
		return take_source_address(engine, packet, offset);
	case ETM4_Q:
		return take_q(engine, packet, offset);
	case ETM4_TRACE_INFO:
		return take_trace_info(engine);
	case ETM4_CONTEXT:
		tcsi_opencsd_engine_pass_over(engine, packet);
		return true;
	case ETM4_TRACE_ON:
	case ETM4_ADDRESS:
	case ETM4_TRANSACTION:
		return walk_packet(engine, packet, UINT64_MAX, &walk);
	default:
		return true;
	}
}
