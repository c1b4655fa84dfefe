// SPDX-License-Identifier: BSD-3-Clause
#include "flow/block_engine.h"

#include <string.h>

#include "image/instructions/isa.h"
#include "image/kernel/patched.h"
#include "util/bytes.h"

void tcsi_block_engine_start(struct block_engine *engine, struct emitter *emitter,
			     struct counters *counters, const struct etm4_parser *parser)
{
	*engine = (struct block_engine){
		.emitter = emitter,
		.counters = counters,
		.rules = { .waits_are_branches = parser->waits_are_branches,
			   .return_stack = parser->return_stack },
		.needs_address = true,
		.context = emitter->state.context,
	};
}

uint64_t tcsi_block_engine_position(const struct block_engine *engine)
{
	if (engine->block)
		return engine->base +
		       4 * (uint64_t)engine->binding->table->blocks.items[engine->block].first;
	return engine->left ? block_end(engine, engine->left) : engine->pc;
}

static void stand_at(struct block_engine *engine, uint64_t address, bool needs_address)
{
	engine->pc = address;
	engine->block = engine->left = 0;
	engine->needs_address = needs_address;
}

static void unbind(struct block_engine *engine)
{
	engine->binding = NULL;
	engine->words = 0;
}

static bool bind(struct block_engine *engine, uint64_t address)
{
	uint64_t hash =
		((address >> 16) + (uintptr_t)engine->context) * UINT64_C(0x9e3779b97f4a7c15);
	struct binding **recent = &engine->recent[(hash >> 32) % RECENT_BINDINGS];
	const struct tcs_mapping *mapping = *recent ? (*recent)->mapping : NULL;

	if (!mapping || (*recent)->context != engine->context || address < mapping->start ||
	    address >= mapping->end) {
		mapping = tcsi_space_find(engine->context->space, address);
		if (!mapping)
			return false;
		*recent = tcsi_counters_bind(engine->counters, engine->context, mapping,
					     engine->rules);
	}
	if (!*recent) {
		engine->emitter->out_of_memory = true;
		return false;
	}
	engine->binding = *recent;
	engine->base = span_base(mapping);
	engine->words = engine->binding->table->span.words;
	return true;
}

void tcsi_block_engine_go(struct block_engine *engine, uint64_t address)
{
	stand_at(engine, address, false);
	if ((address - engine->base) / 4 >= engine->words && !bind(engine, address))
		return;
	if ((address - engine->base) / 4 < engine->words) {
		engine->block = tcsi_block_get(engine->binding->table,
					       (uint32_t)((address - engine->base) / 4));
		engine->emitter->out_of_memory |= !engine->block;
	}
	if (engine->emitter->mode == EMIT_COUNTS &&
	    !tcsi_counters_cover(engine->counters, engine->binding)) {
		engine->emitter->out_of_memory = true;
		engine->block = 0;
		unbind(engine);
	}
}

static void follow_context(struct block_engine *engine)
{
	uint64_t address = tcsi_block_engine_position(engine);

	engine->context = engine->emitter->state.context;
	stand_at(engine, address, engine->needs_address);
	unbind(engine);
}

static bool pop_if_due(struct block_engine *engine)
{
	if (!engine->stack.popping)
		return true;
	if (!engine->stack.depth || emitter_refuses_return(engine->emitter))
		return false;
	tcsi_block_engine_go(engine, return_stack_pop(&engine->stack));
	return true;
}

static bool fetch(const struct block_engine *engine, uint64_t address,
		  struct instruction *instruction)
{
	uint8_t bytes[4];

	if (tcsi_walk_read(engine->context->space, address, bytes, 4) != 4)
		return false;
	*instruction = tcsi_a64_classify(load32(bytes), address, engine->rules.waits_are_branches);
	return true;
}

static struct tcs_range plain_range(uint64_t start, uint64_t end)
{
	return (struct tcs_range){
		.start = start,
		.end = end,
		.count = (uint32_t)((end - start) / 4),
		.isa = TCS_ISA_A64,
		.last_size = 4,
	};
}

/* Reports the range, and does what its last instruction, at end - 4, does. */
static void branch(struct block_engine *engine, struct tcs_range range,
		   const struct instruction *last, bool taken, uint64_t offset,
		   enum range_cause cause)
{
	range.branch = (uint8_t)last->branch;
	range.flags = range_flags(last, taken);
	tcsi_emit_range(engine->emitter, offset, range, cause);
	if (taken && engine->rules.return_stack) {
		if (branch_is_call(last->branch))
			return_stack_push(&engine->stack, range.end);
		engine->stack.popping = branch_is_indirect(last->branch);
	}
	if (taken && branch_is_indirect(last->branch))
		stand_at(engine, range.end, true);
	else
		tcsi_block_engine_go(engine, taken && branch_is_direct(last->branch) ? last->target
										     : range.end);
}

static void join_edge(struct block_engine *engine, uint32_t edge)
{
	struct block_table *table = engine->binding->table;
	const struct block *block = &table->blocks.items[edge / 2];

	if (block->count > UINT16_MAX || !cover_joins(table) || table->joins.items[edge].link)
		return;
	table->joins.items[edge] =
		(struct join){ table->links.items[edge], (uint16_t)block->count, true };
	if (block->endings[0].branch == TCS_BRANCH_JUMP)
		engine->emitter->out_of_memory |= !ARRAY_PUSH(
			&engine->counters->jumps, (struct jump){ engine->binding, edge });
}

static bool is_doubted(const struct block_engine *engine, uint32_t edge)
{
	struct tcs_range range = edge_range(engine->binding->table, edge, engine->binding->mapping);

	return tcsi_patching_reach(engine->context->space, &range);
}

/* Lets the fast path take an edge from now on, if there is nothing about it to report. */
static void link_edge(struct block_engine *engine, uint32_t edge, const struct instruction *last)
{
	bool taken = edge % 2;
	uint32_t link = engine->needs_address ? LINK_INDIRECT : engine->block;

	if (!link ||
	    (engine->binding->table->blocks.items[edge / 2].endings[0].flags & TCS_RANGE_SUSPECT) ||
	    last->branch == TCS_BRANCH_EXCEPTION_RETURN || is_doubted(engine, edge) ||
	    (!taken && branch_can_leave(last->branch) && !last->conditional))
		return;
	if (taken && engine->rules.return_stack && branch_is_call(last->branch))
		link |= LINK_PUSH;
	engine->binding->table->links.items[edge] = link;
	if (engine->emitter->joins)
		join_edge(engine, edge);
}

bool tcsi_block_engine_atom(struct block_engine *engine, bool taken, uint64_t offset)
{
	struct instruction last = { TCS_BRANCH_NONE, false, 0 };
	const struct binding *binding;
	uint64_t start, end;
	uint32_t from;

	if (!pop_if_due(engine))
		return false;
	if (engine->needs_address) {
		tcsi_emit_skipped(engine->emitter, offset, TCS_GAP_CORRUPT);
		return true;
	}
	start = tcsi_block_engine_position(engine);
	if (!engine->block)
		tcsi_block_engine_go(engine, start);
	from = engine->block;
	binding = engine->binding;
	/* A block that the end of its mapping cut short goes on in the next, if there is one. */
	end = from ? block_end(engine, from) - 4 : start;
	for (; !last.branch && fetch(engine, end, &last); end += 4)
		;
	if (!last.branch) {
		if (end != start)
			tcsi_emit_range(engine->emitter, offset, plain_range(start, end),
					RANGE_BY_ATOM);
		tcsi_emit_missing(engine->emitter, offset, end);
		stand_at(engine, end, true);
		return true;
	}
	branch(engine, plain_range(start, end), &last, taken, offset, RANGE_BY_ATOM);
	if (from && engine->binding == binding &&
	    binding->table->blocks.items[from].endings[0].branch)
		link_edge(engine, 2 * from + taken, &last);
	return true;
}

static void take_address(struct block_engine *engine, uint64_t address)
{
	engine->stack.popping = engine->stack.closed = false;
	tcsi_block_engine_go(engine, address);
}

static bool take_exception(struct block_engine *engine, const struct etm4_packet *packet,
			   uint64_t offset)
{
	struct tcs_range range;
	uint64_t start, end;

	if (packet->is_branch_target)
		take_address(engine, packet->address);
	if (!pop_if_due(engine))
		return false;
	start = tcsi_block_engine_position(engine);
	if (start < packet->address) {
		end = tcsi_walk_extent(engine->context->space, start, packet->address) &
		      ~UINT64_C(3);
		range = plain_range(start, end);
		/* Without the last branch's target, the start is only OpenCSD's guess. */
		range.flags = engine->needs_address ? TCS_RANGE_SUSPECT : 0;
		if (end != start)
			tcsi_emit_range(engine->emitter, offset, range, RANGE_BY_EXCEPTION);
		if (end != packet->address)
			tcsi_emit_missing(engine->emitter, offset, end);
	} else if (start > packet->address && !engine->needs_address) {
		tcsi_emit_overshot(engine->emitter, offset, start);
	}
	take_address(engine, packet->address);
	return true;
}

static bool take_source_address(struct block_engine *engine, uint64_t address, uint64_t offset)
{
	struct instruction last = { TCS_BRANCH_NONE, false, 0 };
	uint64_t start;

	if (!pop_if_due(engine))
		return false;
	start = tcsi_block_engine_position(engine);
	if (engine->needs_address || start > address) {
		tcsi_emit_skipped(engine->emitter, offset, TCS_GAP_CORRUPT);
		start = address;
	}
	fetch(engine, address, &last);
	branch(engine, plain_range(start, address + 4), &last, true, offset,
	       RANGE_BY_SOURCE_ADDRESS);
	return true;
}

bool tcsi_block_engine_packet(struct block_engine *engine, const struct etm4_packet *packet,
			      uint64_t offset)
{
	bool ok = true;

	if (engine->context != engine->emitter->state.context)
		follow_context(engine);
	switch (packet->kind) {
	case ETM4_TRACE_INFO:
	case ETM4_TRACE_ON:
		engine->stack.closed |= packet->kind == ETM4_TRACE_INFO;
		engine->stack.depth = 0;
		engine->stack.popping = false;
		break;
	case ETM4_ADDRESS:
		take_address(engine, packet->address);
		break;
	case ETM4_ATOMS:
		for (unsigned i = 0; ok && i < atom_count(packet->value); i++)
			ok = tcsi_block_engine_atom(engine, packet->value >> i & 1, offset);
		break;
	case ETM4_EXCEPTION:
		return take_exception(engine, packet, offset);
	case ETM4_SOURCE_ADDRESS:
		return take_source_address(engine, packet->address, offset);
	default:
		break;
	}
	return ok;
}
