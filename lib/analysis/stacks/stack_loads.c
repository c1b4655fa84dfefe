// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/stack_loads.h"

#include "image/instructions/isa.h"
#include "util/array.h"
#include "util/bytes.h"

/* In bytes. Code that switches tasks is short, and longer functions need not be read. */
#define LONGEST_SWITCH 2048

enum effect {
	EFFECT_NONE = 0,
	/* Compilers do this too, for alloca(), but only in a function with a frame pointer. */
	EFFECT_MOVES_TO_SP = 1 << 0,
	EFFECT_SETS_FRAME_POINTER = 1 << 1,
	EFFECT_WRITES_MSP = 1 << 2,
	EFFECT_WRITES_PSP = 1 << 3,
};

/* The first that matches holds. */
struct pattern {
	uint32_t mask, value;
	enum effect effect;
};

static const struct pattern a64[] = {
	{ 0xfffffc1f, 0x9100001f, EFFECT_MOVES_TO_SP }, /* MOV SP, Xn */
	{ 0xff8003ff, 0x910003fd, EFFECT_SETS_FRAME_POINTER }, /* ADD X29, SP, #n */
};

static const struct pattern a32[] = {
	{ 0xf0000000, 0xf0000000, EFFECT_NONE },
	{ 0x0ffffff0, 0x01a0d000, EFFECT_MOVES_TO_SP }, /* MOV SP, Rm */
	{ 0x0e5ff000, 0x041fd000, EFFECT_NONE }, /* LDR SP, =constant */
	{ 0x0e50f000, 0x0410d000, EFFECT_MOVES_TO_SP }, /* LDR SP, [Rn] */
	{ 0x0e502000, 0x08102000, EFFECT_MOVES_TO_SP }, /* LDM with SP */
	{ 0x0ffff000, 0x028db000, EFFECT_SETS_FRAME_POINTER }, /* ADD FP, SP, #n */
	{ 0x0ffff000, 0x024cb000, EFFECT_SETS_FRAME_POINTER }, /* SUB FP, IP, #n */
	{ 0x0fffffff, 0x01a0b00d, EFFECT_SETS_FRAME_POINTER }, /* MOV FP, SP */
};

/* The first halfword is the upper one. */
static const struct pattern t32[] = {
	{ 0xff870000, 0x46850000, EFFECT_MOVES_TO_SP }, /* MOV SP, Rm */
	{ 0xfffffff0, 0xea4f0d00, EFFECT_MOVES_TO_SP }, /* MOV.W SP, Rm */
	{ 0xff7ff000, 0xf85fd000, EFFECT_NONE }, /* LDR SP, =constant */
	{ 0xff70f000, 0xf850d000, EFFECT_MOVES_TO_SP }, /* LDR SP, [Rn] */
	{ 0xfff0ff7f, 0xf3808808, EFFECT_WRITES_MSP },
	{ 0xfff0ff7f, 0xf3808809, EFFECT_WRITES_PSP },
	{ 0xff000000, 0xaf000000, EFFECT_SETS_FRAME_POINTER }, /* ADD R7, SP, #n */
	{ 0xf9ff8f00, 0xf10d0700, EFFECT_SETS_FRAME_POINTER }, /* ADD.W R7, SP, #n */
	{ 0xffff0000, 0x466f0000, EFFECT_SETS_FRAME_POINTER }, /* MOV R7, SP */
	{ 0xffe0f0ff, 0xf0200007,
	  EFFECT_SETS_FRAME_POINTER }, /* BIC Rd, Rn, #7, as in GCC's handlers */
};

static enum effect effect_of(const struct pattern *patterns, size_t count, uint32_t word)
{
	for (size_t i = 0; i < count; i++)
		if ((word & patterns[i].mask) == patterns[i].value)
			return patterns[i].effect;
	return EFFECT_NONE;
}

static unsigned t32_effects(const uint8_t *bytes, size_t size)
{
	unsigned effects = 0;

	for (size_t i = 0; i + 2 <= size; i += t32_size(load16(bytes + i)))
		effects |= effect_of(t32, COUNT_OF(t32),
				     (uint32_t)load16(bytes + i) << 16 |
					     (i + 4 <= size ? load16(bytes + i + 2) : 0));
	return effects;
}

static unsigned effects_of(const struct tcs_mapping *mapping, uint64_t start, uint64_t end,
			   enum tcs_isa isa)
{
	const uint8_t *bytes;
	unsigned effects = 0;
	size_t size;

	start = MAX(start, mapping->start);
	end = MIN(end, mapping->end);
	if (start >= end)
		return EFFECT_NONE;
	bytes = mapping->bytes + (start - mapping->start);
	size = (size_t)(end - start);
	if (isa == TCS_ISA_T32)
		effects = t32_effects(bytes, size);
	for (size_t i = 0; isa != TCS_ISA_T32 && i + 4 <= size; i += 4)
		effects |= isa == TCS_ISA_A64 ? effect_of(a64, COUNT_OF(a64), load32(bytes + i))
					      : effect_of(a32, COUNT_OF(a32), load32(bytes + i));
	return effects;
}

enum stack_load tcsi_stack_load(const struct tcs_mapping *mapping, uint64_t start, uint64_t end,
				enum tcs_isa isa)
{
	unsigned effects = effects_of(mapping, start, end, isa);

	if (effects == EFFECT_MOVES_TO_SP || (effects & EFFECT_WRITES_MSP))
		return LOADS_SP;
	return effects & EFFECT_WRITES_PSP ? LOADS_PSP : LOADS_NO_STACK;
}

bool tcsi_function_may_switch(const struct tcs_mapping *mapping,
			      const struct tcs_function *function, enum tcs_isa isa)
{
	return function && function->end - function->start <= LONGEST_SWITCH &&
	       tcsi_stack_load(mapping, function->start + mapping->bias,
			       function->end + mapping->bias, isa);
}
