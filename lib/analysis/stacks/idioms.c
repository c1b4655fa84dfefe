// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/stacks/idioms.h"

#include "flow/context.h"
#include "image/instructions/isa.h"
#include "util/bytes.h"

#define FP 11
#define SP 13

/* Missing bytes read as zeros. */
static uint32_t word_at(const struct tcs_context *context, uint64_t address)
{
	uint8_t bytes[4] = { 0 };

	tcsi_space_read(context_of(context)->space, address, bytes, sizeof(bytes));
	return load32(bytes);
}

static bool is_call(const struct tcs_context *context, uint64_t address, enum tcs_isa isa,
		    unsigned size)
{
	struct instruction instruction;

	return tcsi_instruction_at(context_of(context)->space, isa, address, &instruction) ==
		       size &&
	       branch_is_call(instruction.branch);
}

uint64_t tcsi_call_before(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	if (is_call(context, address - 4, isa, 4))
		return address - 4;
	return isa == TCS_ISA_T32 && is_call(context, address - 2, isa, 2) ? address - 2 : 0;
}

uint64_t tcsi_callee_before(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	struct instruction instruction;

	return tcsi_instruction_at(context_of(context)->space, isa, address - 4, &instruction) ==
				       4 &&
			       instruction.branch == TCS_BRANCH_CALL
		       ? instruction.target
		       : 0;
}

uint64_t tcsi_immediate_jump(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	struct instruction instruction;

	/* A hint: BTI, or the NOP that stands in for it. */
	if (isa == TCS_ISA_A64 && (word_at(context, address) & 0xfffff01f) == A64_NOP)
		address += 4;
	return tcsi_instruction_at(context_of(context)->space, isa, address, &instruction) &&
			       instruction.branch == TCS_BRANCH_JUMP && !instruction.conditional
		       ? instruction.target
		       : 0;
}

bool tcsi_is_call_stub(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	uint32_t word = word_at(context, address);

	if (isa == TCS_ISA_A64) /* MOV X16, Xm; BR X16 */
		return (word & 0xffe0ffff) == 0xaa0003f0 &&
		       word_at(context, address + 4) == 0xd61f0200;
	return isa == TCS_ISA_T32 && (word & 0xff87) == 0x4700 && (word >> 3 & 15) < SP; /* BX Rm */
}

static bool a32_returns(uint32_t word)
{
	unsigned base = word >> 16 & 15;

	return (word & 0x0e108000) == 0x08108000 && (base == SP || base == FP); /* LDM */
}

/* Where POP cannot load the PC: POP {Rn}, perhaps ADD SP, and then BX Rn. */
static bool t32_returns(const struct tcs_context *context, uint64_t address)
{
	uint16_t half = (uint16_t)word_at(context, address), before;

	if ((half & 0xffc7) != 0x4700)
		return false;
	before = (uint16_t)word_at(context, address - 2);
	if ((before & 0xff80) == 0xb000)
		before = (uint16_t)word_at(context, address - 4);
	return before == (0xbc00 | 1U << (half >> 3 & 7));
}

bool tcsi_jump_is_return(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	if (isa == TCS_ISA_A32)
		return a32_returns(word_at(context, address));
	return isa == TCS_ISA_T32 && t32_returns(context, address);
}

bool tcsi_jump_unwinds(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	unsigned target = word_at(context, address) >> 5 & 31;

	/* X16 and X17 are for tail calls, whose epilogues may restore SP too. */
	if (isa != TCS_ISA_A64 || target == 16 || target == 17)
		return false;
	for (uint64_t back = 4; back <= 16; back += 4) {
		uint32_t word = word_at(context, address - back);

		/* ADD SP, SP, Xm, and MOV SP, Xn */
		if ((word & 0xffe0ffff) == 0x8b2063ff || (word & 0xfffffc1f) == 0x9100001f)
			return true;
	}
	return target == 30;
}

bool tcsi_return_is_jump(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	uint32_t word = word_at(context, address);

	return isa == TCS_ISA_A64 && (word & 0xfffffc1f) == 0xd65f0000 && (word >> 5 & 31) != 30;
}

bool tcsi_jump_ends_exception(const struct tcs_context *context, uint64_t address, enum tcs_isa isa)
{
	uint32_t word = word_at(context, address);

	if (isa == TCS_ISA_T32) /* RFEDB, RFEIA, SUBS PC, LR */
		return (word & 0xffd0) == 0xe810 || (word & 0xffd0) == 0xe990 ||
		       (word & 0xff00ffff) == 0x8f00f3de;
	if (word >> 28 == 15) /* RFE */
		return (word & 0x0e500000) == 0x08100000;
	/* LDM {..., PC}^, and MOVS PC or SUBS PC */
	return (word & 0x0e508000) == 0x08508000 || (word & 0x0c10f000) == 0x0010f000;
}
