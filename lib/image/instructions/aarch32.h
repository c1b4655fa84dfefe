/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_AARCH32_H
#define TCS_IMAGE_INSTRUCTIONS_AARCH32_H

/* What A32 and T32 instructions tell of the function that they are in. */

#include "image/instructions/isa.h"

enum aarch32_role {
	AARCH32_OTHER,
	AARCH32_PADDING,
	AARCH32_PUSH,
	AARCH32_POP, /* without the PC */
	AARCH32_TRAP,
	AARCH32_ADD_PC, /* makes an address from an offset, in position-independent code */
	AARCH32_BYTE_TABLE, /* TBB */
	AARCH32_HALFWORD_TABLE, /* TBH */
	AARCH32_BRANCH_TABLE, /* jumps into the branches that follow */
	AARCH32_ADDRESS_TABLE, /* loads the PC from the words after the next instruction */
};

/* The word of a 32-bit T32 instruction has its first halfword on top. */
enum aarch32_role tcsi_aarch32_role(enum tcs_isa isa, uint32_t word);

static inline bool t32_narrow_is_plain(uint16_t half)
{
	/* A bit for each top byte from 0xa0: ADR, CBZ, CBNZ, PUSH, POP, IT, B and UDF. */
	const uint64_t others = UINT64_C(0x7fff0000ba3a00ff);
	unsigned top = half >> 8;

	if (top >= 0xa0)
		return top < 0xe0 && !(others >> (top - 0xa0) & 1);
	if (top == 0x46) /* MOV PC */
		return (half & 0x87) != 0x87;
	return top != 0x44 && (top < 0x47 || top > 0x4f); /* ADD, BX, BLX, LDR from a literal */
}

static inline bool t32_wide_is_plain(uint32_t word)
{
	if ((word >> 16 & 15) == 15 || (word & 0xf8008000) == 0xf0008000) /* literals, branches */
		return false;
	if ((word & 0xfe400000) == 0xe8000000 || word >> 20 == 0xe8d) /* LDM, STM, TBB */
		return false;
	/* LDR PC, and PUSH or POP of one register */
	return (word & 0xff70f000) != 0xf850f000 && (word & 0xffef0000) != 0xf84d0000;
}

/*
 * A quick test that most instructions pass. Those are no branch or IT, name no literal, and have
 * no role, unless as padding.
 */
static inline bool aarch32_is_plain(enum tcs_isa isa, uint32_t word)
{
	unsigned base = word >> 16 & 15;

	if (isa == TCS_ISA_A32)
		return (word >> 26 & 3) < 2 && base != 13 && base != 15 && (word >> 12 & 15) != 15;
	return word >> 16 ? t32_wide_is_plain(word) : t32_narrow_is_plain((uint16_t)word);
}

/* Which of the two sets the code at a function's start looks like. `before` settles a doubt. */
enum tcs_isa tcsi_aarch32_likely_isa(const uint8_t *bytes, uint64_t size, uint64_t address,
				     enum tcs_isa before);

#endif
