/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_PROGRAM_COUNTER_H
#define TCS_FLOW_PROGRAM_COUNTER_H

#include "flow/emitter.h"
#include "image/instructions/isa.h"

/* How far an engine has followed ETMv4 or ETE trace through the code. */
struct program_counter {
	uint64_t address; /* with bit 0 set for T32 */
	bool needs_address; /* it is only behind an indirect branch, or where code was missing */
	struct return_stack stack;
};

/* The trace says that execution is at `address`. */
static inline void pc_go(struct program_counter *pc, uint64_t address)
{
	pc->address = address;
	pc->needs_address = pc->stack.popping = pc->stack.closed = false;
}

/* Moves behind a range, and does to the return stack what its branch does. */
static inline void pc_pass(struct program_counter *pc, const struct tcs_range *range,
			   bool has_return_stack)
{
	bool taken = range->flags & TCS_RANGE_TAKEN;

	pc->address = range->end | (range->isa == TCS_ISA_T32);
	pc->needs_address = taken && branch_is_indirect(range->branch);
	pc->stack.popping = pc->needs_address && has_return_stack;
	if (has_return_stack && taken && branch_is_call(range->branch))
		return_stack_push(&pc->stack, pc->address);
}

/* Takes the last branch's target from the return stack, if that is due. False if it has none. */
static inline bool pc_pop_if_due(struct program_counter *pc, const struct emitter *emitter)
{
	if (!pc->stack.popping)
		return true;
	if (!pc->stack.depth || emitter_refuses_return(emitter))
		return false;
	pc->address = return_stack_pop(&pc->stack);
	pc->needs_address = false;
	return true;
}

#endif
