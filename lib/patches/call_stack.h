/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PATCHES_CALL_STACK_H
#define TCS_PATCHES_CALL_STACK_H

/* Stacks of return addresses that share their lower parts. A stack is the number of its top. */

#include "util/array.h"

enum {
	STACK_EMPTY,
	STACK_EMPTIED, /* the same, but whatever the stack held before */
	STACK_FIRST,
};

/*
 * An entry that says that those below are no longer the running task's. The trace unit's return
 * stack may still predict from them.
 */
#define OTHER_TASK UINT64_C(1)

struct call_frame {
	uint64_t address;
	uint64_t digest; /* of this and all below */
	uint32_t below;
	uint32_t depth;
};

struct call_stacks {
	ARRAY(struct call_frame) frames;
	bool out_of_memory;
};

static inline uint64_t mix_digest(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return (digest ^ digest >> 32) * UINT64_C(0xd6e8feb86659fd93) + 1;
}

/* Forgets all stacks. Call it before the first use too. False when memory runs out. */
static inline bool call_stacks_reset(struct call_stacks *stacks)
{
	stacks->frames.count = 0;
	while (stacks->frames.count < STACK_FIRST)
		if (!ARRAY_PUSH(&stacks->frames, (struct call_frame){ 0 }))
			return false;
	return true;
}

static inline const struct call_frame *stack_top(const struct call_stacks *stacks, uint32_t stack)
{
	return &stacks->frames.items[stack];
}

static inline uint32_t stack_with(struct call_stacks *stacks, uint32_t stack, uint64_t address)
{
	struct call_frame frame = { address, mix_digest(stack_top(stacks, stack)->digest, address),
				    stack, stack_top(stacks, stack)->depth + 1 };

	if (ARRAY_PUSH(&stacks->frames, frame))
		return (uint32_t)stacks->frames.count - 1;
	stacks->out_of_memory = true;
	return stack;
}

/* Of the top entries alone. Below the last entry come zeros. */
static inline uint64_t stack_digest(const struct call_stacks *stacks, uint32_t stack,
				    unsigned entries)
{
	uint64_t digest = entries;

	for (; entries--; stack = stack_top(stacks, stack)->below)
		digest = mix_digest(digest, stack_top(stacks, stack)->address);
	return digest;
}

/* Copies the top entries, the lowest first, and returns how many there were. */
static inline unsigned stack_copy(const struct call_stacks *stacks, uint32_t stack,
				  unsigned entries, uint64_t *addresses)
{
	unsigned count = MIN(entries, stack_top(stacks, stack)->depth);

	for (unsigned i = count; i--; stack = stack_top(stacks, stack)->below)
		addresses[i] = stack_top(stacks, stack)->address;
	return count;
}

static inline uint32_t stack_with_all(struct call_stacks *stacks, uint32_t stack,
				      const uint64_t *addresses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stack = stack_with(stacks, stack, addresses[i]);
	return stack;
}

#endif
