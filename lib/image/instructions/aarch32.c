// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/aarch32.h"

#include "util/array.h"
#include "util/bytes.h"

#define WORDS_JUDGED 8

struct pattern {
	uint32_t mask, value;
	enum aarch32_role role;
};

static const struct pattern a32[] = {
	{ 0xffffffff, 0xe320f000, AARCH32_PADDING }, /* NOP */
	{ 0xffffffff, 0xe1a00000, AARCH32_PADDING }, /* MOV R0, R0 */
	{ 0xffff0000, 0xe92d0000, AARCH32_PUSH },
	{ 0xffff0fff, 0xe52d0004, AARCH32_PUSH }, /* one register */
	{ 0x0fff8000, 0x08bd0000, AARCH32_POP },
	{ 0x0fffffff, 0x049de004, AARCH32_POP }, /* only LR */
	{ 0xfff000f0, 0xe7f000f0, AARCH32_TRAP }, /* UDF */
	{ 0x0ffffff0, 0x008ff100, AARCH32_BRANCH_TABLE }, /* ADD PC, PC, Rm, LSL #2 */
	{ 0x0ffffff0, 0x079ff100, AARCH32_ADDRESS_TABLE }, /* LDR PC, [PC, Rm, LSL #2] */
	{ 0x0fff0ff0, 0x008f0000, AARCH32_ADD_PC }, /* ADD Rd, PC, Rm */
};

static const struct pattern t32_narrow[] = {
	{ 0xffff, 0xbf00, AARCH32_PADDING }, /* NOP */
	{ 0xffff, 0x46c0, AARCH32_PADDING }, /* MOV R8, R8 */
	{ 0xffff, 0x0000, AARCH32_PADDING }, /* GNU ld's */
	{ 0xffff, 0xd4d4, AARCH32_PADDING }, /* lld's */
	{ 0xfe00, 0xb400, AARCH32_PUSH },    { 0xff00, 0xbc00, AARCH32_POP },
	{ 0xff00, 0xde00, AARCH32_TRAP }, /* UDF */
	{ 0xff78, 0x4478, AARCH32_ADD_PC }, /* ADD Rdn, PC */
};

static const struct pattern t32_wide[] = {
	{ 0xffffffff, 0xf3af8000, AARCH32_PADDING }, /* NOP.W */
	{ 0xffff0000, 0xe92d0000, AARCH32_PUSH },
	{ 0xffff0fff, 0xf84d0d04, AARCH32_PUSH }, /* one register */
	{ 0xffff8000, 0xe8bd0000, AARCH32_POP },
	{ 0xffffffff, 0xf85dfb04, AARCH32_OTHER }, /* POP.W {PC} */
	{ 0xffff0fff, 0xf85d0b04, AARCH32_POP }, /* one register */
	{ 0xfffffff0, 0xe8dff000, AARCH32_BYTE_TABLE },
	{ 0xfffffff0, 0xe8dff010, AARCH32_HALFWORD_TABLE },
};

static inline enum aarch32_role match(const struct pattern *patterns, size_t count, uint32_t word)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < count; i++)
		if ((word & patterns[i].mask) == patterns[i].value)
			return patterns[i].role;
	return AARCH32_OTHER;
}

enum aarch32_role tcsi_aarch32_role(enum tcs_isa isa, uint32_t word)
{
	if (isa == TCS_ISA_A32)
		return match(a32, COUNT_OF(a32), word);
	return word >> 16 ? match(t32_wide, COUNT_OF(t32_wide), word)
			  : match(t32_narrow, COUNT_OF(t32_narrow), word);
}

/*
 * Unconditional data processing, loads and stores, which in T32 would be a jump in every second
 * halfword; and short jumps forwards and calls backwards.
 */
static bool is_typical_a32(uint32_t word)
{
	return (word >> 24 >= 0xe0 && word >> 24 <= 0xe5) || word >> 16 == 0xea00 ||
	       word >> 16 == 0xebff;
}

enum tcs_isa tcsi_aarch32_likely_isa(const uint8_t *bytes, uint64_t size, uint64_t address,
				     enum tcs_isa before)
{
	unsigned typical = 0;

	if (address % 4 || size < 4 || bytes[3] < 0xe0)
		return TCS_ISA_T32;
	if (before == TCS_ISA_A32 && bytes[3] == 0xea) /* B */
		return TCS_ISA_A32;
	for (uint64_t i = 0; i < MIN(size / 4, WORDS_JUDGED); i++) {
		uint32_t word = load32(bytes + 4 * i);

		if (i < 3 && (word & 0x0ffffff0) == 0x012fff10) /* BX */
			return TCS_ISA_A32;
		if ((word & 0xf8effff0) == 0x908ff100) /* ADDLS PC or LDRLS PC, for a switch */
			return TCS_ISA_A32;
		typical += is_typical_a32(word);
	}
	return typical >= (before == TCS_ISA_A32 ? 1 : 4) ? TCS_ISA_A32 : TCS_ISA_T32;
}
