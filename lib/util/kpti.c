// SPDX-License-Identifier: BSD-3-Clause
/* No symbol has the trampoline's address, but it is the only constant of its kind in ret_to_user.
 */
#include "util/kpti.h"

#include <stdbool.h>

/* In instructions. */
#define LONGEST_CONSTANT 4
#define LONGEST_SUM 4

static uint64_t wide_immediate(uint32_t word)
{
	return (uint64_t)(word >> 5 & 0xffff) << 16 * (word >> 21 & 3);
}

/* A MOVN and two or three MOVKs of one register. Returns their number, or 0 if there are none. */
static unsigned read_constant(const uint32_t *words, uint64_t *value)
{
	unsigned parts = 1;

	if (words[0] >> 23 != 0x125)
		return 0;
	*value = ~wide_immediate(words[0]);
	for (; parts < LONGEST_CONSTANT && words[parts] >> 23 == 0x1e5 &&
	       (words[parts] & 31) == (words[0] & 31);
	     parts++)
		*value = (*value & ~wide_immediate(words[parts] | 0xffff << 5)) |
			 wide_immediate(words[parts]);
	return parts >= 3 ? parts : 0;
}

static bool adds_to(const uint32_t *words, unsigned reg)
{
	for (unsigned i = 0; i < LONGEST_SUM; i++)
		if ((words[i] >> 24 == 0x91 || words[i] >> 24 == 0x8b) &&
		    (words[i] & 0x3ff) == (reg << 5 | reg))
			return true;
	return false;
}

/* Older kernels add an offset to the trampoline's start; newer ones have the sum as their constant.
 */
uint64_t tcsi_trampoline_address(const uint32_t way_out[WAY_OUT_WORDS], uint64_t exit_offset)
{
	for (unsigned i = 0; i < WAY_OUT_WORDS - LONGEST_CONSTANT - LONGEST_SUM; i++) {
		uint64_t constant;
		unsigned parts = read_constant(way_out + i, &constant);

		if (!parts)
			continue;
		if (adds_to(way_out + i + parts, way_out[i] & 31))
			return constant;
		return exit_offset ? constant - exit_offset : 0;
	}
	return 0;
}
