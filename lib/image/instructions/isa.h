/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_ISA_H
#define TCS_IMAGE_INSTRUCTIONS_ISA_H

#include <tracecs/event.h>

#include "image/space.h"

#define A64_NOP UINT32_C(0xd503201f)
#define A64_BTI_C UINT32_C(0xd503245f)
#define A64_ADRP UINT32_C(0x90000000)
#define A64_ADRP_MASK UINT32_C(0x9f000000)

/* What an instruction does to the flow of control. */
struct instruction {
	enum tcs_branch branch;
	bool conditional;
	uint64_t target; /* of a direct branch */
};

static inline bool branch_is_direct(unsigned branch)
{
	return branch == TCS_BRANCH_JUMP || branch == TCS_BRANCH_CALL;
}

static inline bool branch_is_indirect(unsigned branch)
{
	return branch >= TCS_BRANCH_INDIRECT_JUMP && branch <= TCS_BRANCH_EXCEPTION_RETURN;
}

static inline bool branch_is_call(unsigned branch)
{
	return branch == TCS_BRANCH_CALL || branch == TCS_BRANCH_INDIRECT_CALL;
}

static inline bool branch_can_leave(unsigned branch)
{
	return branch_is_direct(branch) || branch_is_indirect(branch);
}

/* Whether the next instruction can run after it, if only when a call returns. */
static inline bool goes_on(const struct instruction *instruction)
{
	return instruction->conditional || !branch_can_leave(instruction->branch) ||
	       branch_is_call(instruction->branch);
}

/* The flags of a range that ends in this instruction, given the trace's atom for it. */
static inline uint8_t range_flags(const struct instruction *last, bool executed)
{
	if (!branch_can_leave(last->branch))
		return 0;
	return (executed ? TCS_RANGE_TAKEN : 0) | (last->conditional ? TCS_RANGE_CONDITIONAL : 0);
}

/* Exact, up to Armv9.6. `waits` tells whether the trace unit treats WFI and WFE as branches. */
struct instruction tcsi_a64_classify(uint32_t word, uint64_t address, bool waits);

/* In the trace of any unit. */
static inline bool a64_takes_atom(uint32_t word)
{
	return tcsi_a64_classify(word, 0, true).branch != TCS_BRANCH_NONE;
}

/* Whether a B or BL can go from one address to the other. */
static inline bool a64_reaches(uint64_t from, uint64_t to)
{
	return to - from + (UINT64_C(1) << 27) < UINT64_C(1) << 28;
}

static inline uint32_t a64_branch(uint64_t from, uint64_t to, bool link)
{
	return (link ? 0x94000000 : 0x14000000) | ((uint32_t)((to - from) >> 2) & 0x03ffffff);
}

/* An ADRP with another distance, in pages. */
static inline uint32_t a64_with_pages(uint32_t word, uint64_t pages)
{
	return (word & 0x9f00001f) | (uint32_t)(pages & 3) << 29 |
	       (uint32_t)(pages & 0x1ffffc) << 3;
}

/* Bits 28:26 select the group of branch, exception and system instructions. */
static inline bool a64_may_branch(uint32_t word)
{
	return (word >> 26 & 7) == 5;
}

/* Where a direct branch has its distance, in words. It has no bits in any other instruction. */
struct a64_distance {
	uint8_t lowest, bits;
};

/* For B, BL, B.cond, BC.cond, CBZ, CBNZ, TBZ and TBNZ, which their top byte tells. */
static inline struct a64_distance a64_distance_by_top(unsigned top)
{
	if ((top & 0x7c) == 0x14)
		return (struct a64_distance){ 0, 26 };
	if (top == 0x54 || (top & 0x7e) == 0x34)
		return (struct a64_distance){ 5, 19 };
	return (struct a64_distance){ 5, (top & 0x7e) == 0x36 ? 14 : 0 };
}

/* UDF, as zeros and most small numbers are. It never completes, so no range can hold it. */
static inline bool a64_is_data(uint32_t word)
{
	return word >> 16 == 0;
}

/* PACIASP or PACIBSP. */
static inline bool a64_signs_return(uint32_t word)
{
	return (word & ~0x40U) == 0xd503233f;
}

static inline uint32_t rotate_right(uint32_t value, unsigned by)
{
	return value >> by | value << (-by & 31);
}

/* The rotated constant of a data-processing instruction. */
static inline uint32_t a32_immediate(uint32_t word)
{
	return rotate_right(word & 0xff, word >> 7 & 30);
}

/* Whether a halfword begins a 32-bit T32 instruction. */
static inline unsigned t32_size(uint16_t first)
{
	return first >= 0xe800 ? 4 : 2;
}

/* The loop branches of Armv8.1-M: LE, LETP, WLS and WLSTP. */
bool tcsi_t32_loop_branch(uint16_t first, uint16_t second, uint64_t address, uint64_t *target);

/* For any instruction set; it agrees with OpenCSD. `bytes` has the whole instruction. */
struct instruction tcsi_classify(enum tcs_isa isa, const uint8_t *bytes, uint64_t address,
				 bool waits);

/* Whether a direct call is BLX, which goes from A32 to T32 or back. */
static inline bool call_exchanges(enum tcs_isa isa, const uint8_t *bytes)
{
	return isa == TCS_ISA_A32 ? bytes[3] >> 4 == 15 : isa == TCS_ISA_T32 && !(bytes[3] & 0x10);
}

/* The same for the instruction at an address. Returns its size, or 0 if the code is missing. */
unsigned tcsi_instruction_at(const struct space *space, enum tcs_isa isa, uint64_t address,
			     struct instruction *instruction);

/*
 * The condition that an IT block gives the T32 instruction at `address`, or -1. `known` is an
 * address at or below it that is known to begin an instruction.
 */
int tcsi_t32_condition(const struct space *space, uint64_t known, uint64_t address);

#endif
