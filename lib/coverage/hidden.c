// SPDX-License-Identifier: BSD-3-Clause
/* Finds the conditions that compiled to no branch, whose outcomes the trace does not give. */
#include "coverage/body.h"

static unsigned t32_condition(uint32_t word)
{
	if (word >> 12 == 0xd) /* B<c> */
		return word >> 8 & 15;
	if ((word & 0xf800d000) == 0xf0008000) /* B<c>.W */
		return word >> 22 & 15;
	if ((word & 0xfff0c000) == 0xea508000) /* Armv8.1-M's CSEL and its aliases */
		return word >> 4 & 15;
	return ALWAYS;
}

unsigned tcsi_condition_code(const struct body_instruction *instruction)
{
	static const unsigned vsel_conditions[] = { 0, 6, 10, 12 };
	uint32_t word = encoding_of(instruction);

	if (instruction->isa == TCS_ISA_A64)
		return a64_condition(word);
	if (instruction->condition >= 0)
		return (unsigned)instruction->condition;
	if ((word & 0xff800c50) == 0xfe000800 && word & 0x300)
		return vsel_conditions[word >> 20 & 3];
	return instruction->isa == TCS_ISA_A32 ? word >> 28 : t32_condition(word);
}

static bool only_feeds_branch(const struct body_instruction *set,
			      const struct body_instruction *end)
{
	const struct body_instruction *next = set + 1;

	if (next < end && a64_masks_flag(encoding_of(set), encoding_of(next)))
		next++;
	return set->isa == TCS_ISA_A64 && next < end && !next->jumped_to &&
	       a64_branches_on_flag(encoding_of(set), encoding_of(next));
}

/* A condition counts once for each setting of the flags, and not if a branch tests it too. */
void tcsi_body_find_hidden(struct body *body)
{
	struct body_instruction *first_user[ALWAYS / 2] = { 0 };
	struct body_instruction *end = body->code.items + body->code.count;
	unsigned tested = 0;

	for (struct body_instruction *now = body->code.items; now < end; now++) {
		unsigned pair = tcsi_condition_code(now) / 2;

		if (now->jumped_to)
			tested = 0;
		if (pair < ALWAYS / 2) {
			if (!(tested >> pair & 1)) {
				first_user[pair] = now;
				now->hides = !only_feeds_branch(now, end);
			}
			tested |= 1U << pair;
			if (is_conditional_branch(&now->flow))
				first_user[pair]->hides = false;
		}
		if (tested && (tcsi_sets_flags(now) || !falls_through(&now->flow)))
			tested = 0;
	}
}
