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

/* A quick test: such an instruction has no role, is no branch or IT, and names no literal. */
static inline bool aarch32_is_plain(enum tcs_isa isa, uint32_t word)
{
	/* A bit for each value of the top five bits: 01000, 01001, 10100, 1011x, 1101x, 11100. */
	const uint32_t narrow = 0x1cd00300;
	unsigned base = word >> 16 & 15;

	if (isa == TCS_ISA_A32)
		return (word >> 26 & 3) < 2 && base != 13 && base != 15 && (word >> 12 & 15) != 15;
	if (word >> 16)
		return base != 13 && base != 15 && !(word & 0x8000);
	return !(narrow >> (word >> 11) & 1);
}

/* Which of the two sets the code at a function's start looks like. `before` settles a doubt. */
enum tcs_isa tcsi_aarch32_likely_isa(const uint8_t *bytes, uint64_t size, uint64_t address,
				     enum tcs_isa before);

#endif
