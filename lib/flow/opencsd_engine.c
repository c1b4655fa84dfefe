// SPDX-License-Identifier: BSD-3-Clause
#include "flow/opencsd_engine.h"

#include <string.h>

#include "code/walk.h"
#include "image/instructions/isa.h"

void tcsi_opencsd_engine_start(struct opencsd_engine *engine, struct opencsd *opencsd,
			       struct emitter *emitter, const struct etm4_parser *parser)
{
	*engine = (struct opencsd_engine){
		.opencsd = opencsd, .emitter = emitter, .parser = parser, .needs_address = true
	};
	tcsi_opencsd_attach(opencsd, emitter);
	tcsi_opencsd_start(opencsd, 0);
}

static bool tell(struct opencsd_engine *engine, const uint8_t *bytes, size_t size)
{
	struct walk walk;

	return tcsi_opencsd_walk(engine->opencsd, bytes, size, UINT64_MAX, &walk);
}

static void took_address(struct opencsd_engine *engine, uint64_t address)
{
	engine->needs_address = engine->stack.popping = engine->stack.closed = false;
	engine->position = address & ~UINT64_C(1);
}

static void tell_address(struct opencsd_engine *engine, uint64_t address)
{
	uint8_t bytes[ETM4_ADDRESS_64_SIZE];

	etm4_store_address(bytes, ETM4_HEADER_ADDRESS_64, address);
	tell(engine, bytes, sizeof(bytes));
	took_address(engine, address);
}

/* Moves OpenCSD to the newest address, in a way that leaves its own history the same as this. */
static void tell_history(struct opencsd_engine *engine, const struct etm4_history *history)
{
	for (size_t i = COUNT_OF(history->recent); i--;)
		tell_address(engine, history->recent[i]);
}

void tcsi_opencsd_engine_pass_over(struct opencsd_engine *engine, const struct etm4_packet *packet)
{
	uint8_t context[ETM4_LONGEST_PACKET] = { ETM4_HEADER_CONTEXT };

	if (packet->context_bytes) {
		memcpy(context + 1, packet->context_bytes, packet->context_size);
		tell(engine, context, 1 + packet->context_size);
	}
	if (packet->has_address)
		tell_address(engine, packet->address);
}

static bool pop_if_due(struct opencsd_engine *engine)
{
	if (!engine->stack.popping)
		return true;
	if (!engine->stack.depth || emitter_refuses_return(engine->emitter))
		return false;
	engine->position = return_stack_pop(&engine->stack);
	engine->needs_address = false;
	return true;
}

static uint64_t position_after(const struct space *space, const struct tcs_range *range)
{
	struct instruction last;

	if (!(range->flags & TCS_RANGE_TAKEN) || !branch_is_direct(range->branch))
		return range->end;
	tcsi_instruction_at(space, range->isa, range->end - range->last_size, &last);
	if (!branch_is_direct(last.branch))
		return 0;
	return range->isa == TCS_ISA_A64 ? last.target : last.target & (UINT32_MAX - 1);
}

static void report_walk(struct opencsd_engine *engine, const struct walk *walk, uint64_t offset,
			enum range_cause cause)
{
	for (unsigned i = 0; i < walk->range_count; i++) {
		const struct tcs_range *range = &walk->ranges[i];
		bool taken = range->flags & TCS_RANGE_TAKEN;

		tcsi_emit_range(engine->emitter, offset, *range, cause);
		if (taken && branch_is_call(range->branch))
			return_stack_push(&engine->stack, range->end);
		engine->position = position_after(engine->emitter->state.context->space, range);
		engine->needs_address = taken && branch_is_indirect(range->branch);
		engine->stack.popping = engine->needs_address && engine->parser->return_stack;
	}
	if (walk->missing) {
		tcsi_emit_missing(engine->emitter, offset, walk->address);
		engine->needs_address = true;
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

static bool take_exception(struct opencsd_engine *engine, const struct etm4_packet *packet,
			   uint64_t offset)
{
	uint64_t limit =
		etm4_is_tail_chain(engine->parser, packet) ? 0 : packet->address & ~UINT64_C(1);
	struct walk walk;

	/* OpenCSD would pop the return stack although this address is the branch's target. */
	if (packet->is_branch_target && engine->stack.popping)
		tell_history(engine, &packet->history);
	if (!pop_if_due(engine) ||
	    !tcsi_opencsd_walk(engine->opencsd, packet->bytes, packet->size, limit, &walk))
		return false;
	if (!packet->is_branch_target && !engine->needs_address && engine->position > limit &&
	    !etm4_is_tail_chain(engine->parser, packet))
		tcsi_emit_overshot(engine->emitter, offset, engine->position);
	/* Old releases walk on from beyond the return address, to the end of memory. */
	if (walk.range_count && walk.ranges[0].start >= limit)
		walk.range_count = 0;
	walk.missing &= walk.address < limit;
	walk.ranges[0].branch = TCS_BRANCH_NONE;
	/* Without the last branch's target, it walks on from behind the branch. */
	walk.ranges[0].flags = engine->needs_address ? TCS_RANGE_SUSPECT : 0;
	report_walk(engine, &walk, offset, RANGE_BY_EXCEPTION);
	/* It stays behind when it could not walk to the return address. */
	tell_history(engine, &engine->parser->history);
	return true;
}

static uint32_t count_instructions(const struct space *space, const struct tcs_range *range)
{
	struct instruction instruction;
	uint32_t count = 0;
	unsigned size = 1;

	if (range->isa != TCS_ISA_T32 || range->end - range->start > LONGEST_RANGE)
		return (uint32_t)((range->end - range->start) / 4);
	for (uint64_t address = range->start; size && address < range->end;
	     address += size, count++)
		size = tcsi_instruction_at(space, TCS_ISA_T32, address, &instruction);
	return count;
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
	bool known = engine->stack.popping || !engine->needs_address;
	struct walk walk;
	struct tcs_range *range = &walk.ranges[0];
	uint64_t start = 0;

	if ((known && !find_position(engine, &start)) ||
	    !tcsi_opencsd_walk(engine->opencsd, packet->bytes, packet->size, UINT64_MAX, &walk))
		return false;
	/* OpenCSD reads the address in the running instruction set, whatever its packet says. */
	if (walk.range_count && (range->isa == TCS_ISA_T32) != (packet->address & 1)) {
		if (range->isa != TCS_ISA_T32 && (packet->address & 2))
			return false;
		range->flags |= TCS_RANGE_SUSPECT;
	}
	if (!known || start > packet->address) {
		tcsi_emit_skipped(engine->emitter, offset, TCS_GAP_CORRUPT);
	} else if (walk.range_count) {
		range->start = start;
		range->count = count_instructions(engine->emitter->state.context->space, range);
	}
	/* The emitter finds holes on the way. */
	walk.missing &= !walk.range_count;
	report_walk(engine, &walk, offset, RANGE_BY_SOURCE_ADDRESS);
	return true;
}

static bool take_q(struct opencsd_engine *engine, const struct etm4_packet *packet, uint64_t offset)
{
	/* Without a target for the last branch, OpenCSD would walk on from behind it. */
	uint64_t limit = engine->needs_address ? 0 : UINT64_MAX, start = 0;
	bool popping = engine->stack.popping;
	struct walk walk;

	if ((popping && !find_position(engine, &start)) ||
	    !tcsi_opencsd_walk(engine->opencsd, packet->bytes, packet->size, limit, &walk))
		return false;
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
	tell_history(engine, &engine->parser->history);
	return true;
}

bool tcsi_opencsd_engine_packet(struct opencsd_engine *engine, const struct etm4_packet *packet,
				uint64_t offset)
{
	/* It is not to wait for the elements that were in flight at a sync. */
	static const uint8_t plain_info[] = { ETM4_HEADER_TRACE_INFO, 0 };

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
	case ETM4_TRACE_ON:
		engine->stack.closed |= packet->kind == ETM4_TRACE_INFO;
		engine->stack.depth = 0;
		engine->stack.popping = false;
		if (packet->kind == ETM4_TRACE_INFO)
			return tell(engine, plain_info, sizeof(plain_info));
		break;
	case ETM4_ADDRESS:
		took_address(engine, packet->address);
		break;
	case ETM4_CONTEXT:
	case ETM4_TRANSACTION:
		break;
	default:
		return true;
	}
	return tell(engine, packet->bytes, packet->size);
}
