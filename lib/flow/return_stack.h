/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_RETURN_STACK_H
#define TCS_FLOW_RETURN_STACK_H

#include <stdbool.h>
#include <stdint.h>

#define RETURN_STACK_DEPTH 16

/* A copy of the trace unit's: with it, the trace leaves out where a predictable return leads. */
struct return_stack {
	uint64_t addresses[RETURN_STACK_DEPTH]; /* with bit 0 set for T32 */
	unsigned top;
	unsigned depth;
	bool closed; /* nothing is pushed between a Trace Info packet and the next address */
	bool popping; /* unless an address comes first, it gives the last branch's target */
};

static inline void return_stack_push(struct return_stack *stack, uint64_t address)
{
	if (stack->closed)
		return;
	stack->addresses[++stack->top % RETURN_STACK_DEPTH] = address;
	stack->depth += stack->depth < RETURN_STACK_DEPTH;
}

static inline void return_stack_empty(struct return_stack *stack, bool closes)
{
	stack->depth = 0;
	stack->popping = false;
	stack->closed |= closes;
}

static inline uint64_t return_stack_pop(struct return_stack *stack)
{
	stack->popping = false;
	stack->depth--;
	return stack->addresses[stack->top-- % RETURN_STACK_DEPTH];
}

#endif
