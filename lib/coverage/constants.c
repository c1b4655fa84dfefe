// SPDX-License-Identifier: BSD-3-Clause
/*
 * Outside an `if`, Clang computes && and || as values. A short circuit stores 0 or 1 on the stack,
 * the last condition stores its result there too, and code that has no line loads it again. In a
 * loop, one branch then tests that for all the conditions.
 */
#include "coverage/decisions.h"

/* From the load to the branch. */
#define MOST_STEPS 64

/* The text has the same shape in all three instruction sets. */
static struct instruction_text text_of(const struct body_instruction *instruction,
				       struct disassembler *disassembler)
{
	struct instruction_text text;

	tcsi_disassemble(disassembler, instruction->isa, instruction->bytes, instruction->size,
			 instruction->address, instruction->condition, &text);
	return text;
}

/* `names` has a blank before and after each. */
static bool is_one_of(const char *text, const char *names)
{
	char name[16];

	snprintf(name, sizeof(name), " %.*s ", (int)strcspn(text, " ."), text);
	return strstr(names, name);
}

/* The last operand if that is 0 or 1, and else -1. */
static int bit_in(const char *text)
{
	const char *last = strrchr(text, ' ');

	if (last && (!strcmp(last, " #0") || !strcmp(last, " #0x0") || !strcmp(last, " wzr")))
		return 0;
	return last && (!strcmp(last, " #1") || !strcmp(last, " #0x1")) ? 1 : -1;
}

/* The bit that a block leaves in a place on the stack, or -1. */
static int bit_stored(const struct body *body, struct disassembler *disassembler,
		      const struct body_block *block, const char *place)
{
	char stored[16] = "";

	for (uint32_t i = block->end; i-- > block->first;) {
		struct instruction_text one = text_of(&body->code.items[i], disassembler);
		const char *operands = strchr(one.text, ' '), *address = strchr(one.text, '[');
		bool stores = is_one_of(one.text, " str stur ");

		if (!*stored && stores && operands && address && !strcmp(address, place))
			snprintf(stored, sizeof(stored), "%.*s", (int)strcspn(operands, ",") + 1,
				 operands);
		else if (*stored && !stores && operands && starts_with(operands, stored))
			return is_one_of(one.text, " mov movs movw movz ") ? bit_in(one.text) : -1;
		if (!strcmp(stored, " wzr,"))
			return 0;
	}
	return -1;
}

static bool keeps_truth(const struct body_instruction *instruction, const char *text)
{
	if (is_one_of(text, " ldr ldur "))
		return !instruction->row;
	if (is_one_of(text, " cmp subs "))
		return bit_in(text) == 0;
	if (is_one_of(text, " and ands tst "))
		return bit_in(text) == 1;
	return is_one_of(text, " str stur lsls mvn uxtb sxtw nop ");
}

struct forced_branch tcsi_follow_constant(const struct body *body,
					  struct disassembler *disassembler, uint32_t from_block,
					  uint32_t to_block)
{
	const struct body_instruction *now = &body->code.items[body->blocks.items[to_block].first];
	struct forced_branch result = { 0 };
	struct instruction_text one;
	int bit = -1;

	if (now->row)
		return result;
	one = text_of(now, disassembler);
	if (is_one_of(one.text, " ldr ldur ") && strchr(one.text, '['))
		bit = bit_stored(body, disassembler, &body->blocks.items[from_block],
				 strchr(one.text, '['));
	if (bit < 0)
		return result;
	result.join = now;
	for (unsigned step = 0; now && step < MOST_STEPS; step++) {
		bool jumps = now->flow.branch == TCS_BRANCH_JUMP;

		one = text_of(now, disassembler);
		if (jumps && now->flow.conditional) {
			unsigned code = tcsi_condition_code(now);
			bool if_set = code == 1 || is_one_of(one.text, " cbnz tbnz ");

			if (if_set || !code || is_one_of(one.text, " cbz tbz "))
				result.branch = now;
			result.taken = bit == if_set;
			break;
		}
		if (is_one_of(one.text, " eor eors "))
			bit = !bit;
		else if (!jumps && !keeps_truth(now, one.text))
			break;
		now = tcsi_body_at(body, jumps ? now->flow.target : now->address + now->size);
	}
	return result;
}
