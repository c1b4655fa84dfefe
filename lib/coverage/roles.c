// SPDX-License-Identifier: BSD-3-Clause
/* Tells the instructions that prove something in optimised code from those that do not. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "coverage/body.h"

struct role_pattern {
	uint32_t mask;
	uint32_t value;
	enum role role;
};

/* In each list the first match counts, and the last matches everything. */
static const struct role_pattern a64_roles[] = {
	{ 0x1fe00000, 0x1a800000, ROLE_CONDITIONAL }, /* CSEL, CSINC, CSINV, CSNEG */
	{ 0x1fe00000, 0x1a400000, ROLE_CONDITIONAL }, /* CCMP, CCMN */
	{ 0xff200400, 0x1e200400, ROLE_CONDITIONAL }, /* FCSEL, FCCMP */
	{ 0x3f000000, 0x31000000, ROLE_COMPARE }, /* ADDS, SUBS */
	{ 0x3f000000, 0x2b000000, ROLE_COMPARE },
	{ 0x7f800000, 0x72000000, ROLE_COMPARE }, /* ANDS */
	{ 0x7f000000, 0x6a000000, ROLE_COMPARE },
	{ 0xff203c00, 0x1e202000, ROLE_COMPARE }, /* FCMP */
	{ 0x3b000000, 0x18000000, ROLE_PLAIN }, /* LDR, literal */
	{ 0x3e800000, 0x38800000, ROLE_PLAIN }, /* LDRSB, LDRSH, LDRSW, PRFM */
	{ 0x0a400000, 0x08000000, ROLE_EFFECT }, /* stores */
	{ 0xff000000, 0xd4000000, ROLE_EFFECT }, /* SVC, BRK and the like */
	{ 0, 0, ROLE_PLAIN },
};

static const struct role_pattern a32_roles[] = {
	{ 0x0e1000b0, 0x000000b0, ROLE_EFFECT }, /* STRH, STRD */
	{ 0x0e000090, 0x00000090, ROLE_PLAIN }, /* multiplications, LDRH and the like */
	{ 0x0c100000, 0x00100000, ROLE_COMPARE }, /* data processing that sets flags */
	{ 0x0fffffff, 0x0ef1fa10, ROLE_COMPARE }, /* VMRS APSR_nzcv */
	{ 0x0e000010, 0x06000010, ROLE_PLAIN }, /* media */
	{ 0x0c100000, 0x04000000, ROLE_EFFECT }, /* STR, STRB */
	{ 0x0e100000, 0x08000000, ROLE_EFFECT }, /* STM */
	{ 0x0f300e00, 0x0d000a00, ROLE_EFFECT }, /* VSTR */
	{ 0, 0, ROLE_PLAIN },
};

static const struct role_pattern t32_roles[] = {
	{ 0xfffff800, 0x00002800, ROLE_COMPARE }, /* CMP */
	{ 0xffffff00, 0x00004500, ROLE_COMPARE },
	{ 0xffffff80, 0x00004280, ROLE_COMPARE }, /* CMP, CMN */
	{ 0xffffffc0, 0x00004200, ROLE_COMPARE }, /* TST */
	{ 0xfffffe00, 0x00005600, ROLE_PLAIN }, /* LDRSB */
	{ 0xfffff800, 0x00005000, ROLE_EFFECT }, /* STR, STRH, STRB */
	{ 0xffffe800, 0x00006000, ROLE_EFFECT },
	{ 0xffffe800, 0x00008000, ROLE_EFFECT },
	{ 0xfffffe00, 0x0000b400, ROLE_EFFECT }, /* PUSH */
	{ 0xfffff800, 0x0000c000, ROLE_EFFECT }, /* STM */
	{ 0xffffff0f, 0x0000bf00, ROLE_PLAIN }, /* hints */
	{ 0xffffff00, 0x0000bf00, ROLE_CONDITIONAL }, /* IT */
	{ 0xfa108000, 0xf0100000, ROLE_COMPARE }, /* data processing that sets flags */
	{ 0xfe100000, 0xea100000, ROLE_COMPARE },
	{ 0xffffffff, 0xeef1fa10, ROLE_COMPARE }, /* VMRS APSR_nzcv */
	{ 0xff100000, 0xf8000000, ROLE_EFFECT }, /* STR, STRH, STRB */
	{ 0xfe100000, 0xe8000000, ROLE_EFFECT }, /* STM, STRD, STREX */
	{ 0xff300e00, 0xed000a00, ROLE_EFFECT }, /* VSTR */
	{ 0, 0, ROLE_PLAIN },
};

static enum role find_role(const struct role_pattern *pattern, uint32_t word)
{
	while ((word & pattern->mask) != pattern->value)
		pattern++;
	return pattern->role;
}

static enum role role_by_encoding(const struct body_instruction *instruction)
{
	static const struct role_pattern *const lists[] = {
		[TCS_ISA_A64] = a64_roles,
		[TCS_ISA_A32] = a32_roles,
		[TCS_ISA_T32] = t32_roles,
	};

	return find_role(lists[instruction->isa], encoding_of(instruction));
}

bool tcsi_a64_sets_flags(uint32_t word)
{
	return find_role(a64_roles, word) == ROLE_COMPARE || a64_is_conditional_compare(word) ||
	       (word & 0x3fe0fc00) == 0x3a000000; /* ADCS, SBCS */
}

bool tcsi_sets_flags(const struct body_instruction *instruction)
{
	uint32_t word = encoding_of(instruction);

	if (branch_is_call(instruction->flow.branch))
		return true;
	if (instruction->isa == TCS_ISA_A64)
		return tcsi_a64_sets_flags(word);
	/* Outside an IT block, all of the 16-bit arithmetic on low registers does. */
	return role_by_encoding(instruction) == ROLE_COMPARE ||
	       (instruction->size == 2 && instruction->condition < 0 && word < 0x4400);
}

static enum role role_of(const struct body_instruction *instruction)
{
	const struct instruction *flow = &instruction->flow;

	if (flow->conditional)
		return flow->branch == TCS_BRANCH_JUMP ? ROLE_DECISION : ROLE_CONDITIONAL;
	/* A jump that only joins blocks has the line of whatever came before it. */
	if (branch_can_leave(flow->branch))
		return flow->branch == TCS_BRANCH_JUMP ? ROLE_PLAIN : ROLE_EFFECT;
	return role_by_encoding(instruction);
}

/* A bit for each register; the floating-point ones are the upper 32. 0 for any other word. */
static uint64_t register_bit(const char *word, size_t length)
{
	static const char *const aliases[] = { "sb", "sl", "fp", "ip", "sp", "lr" };
	unsigned long number = strtoul(word + 1, NULL, 10);

	for (size_t i = 0; length == 2 && i < COUNT_OF(aliases); i++)
		if (!strncmp(word, aliases[i], 2))
			return UINT64_C(1) << (9 + i);
	if (length < 2 || !isdigit((unsigned char)word[1]) || number > 31)
		return 0;
	if (strchr("wxr", *word))
		return UINT64_C(1) << number;
	return strchr("bhsdqv", *word) ? UINT64_C(1) << (32 + number) : 0;
}

struct operands {
	uint64_t first;
	uint64_t others;
	bool keeps_first; /* its old value goes into the result */
};

/* From the text, which has the same shape in all three instruction sets. */
static struct operands operands_of(const struct body_instruction *instruction,
				   struct disassembler *disassembler)
{
	struct operands operands = { 0 };
	struct instruction_text result;
	const char *text = result.text;

	tcsi_disassemble(disassembler, instruction->isa, instruction->bytes, instruction->size,
			 instruction->address, instruction->condition, &result);
	operands.keeps_first = !strncmp(text, "movk", 4) || !strncmp(text, "movt", 4) ||
			       !strncmp(text, "bf", 2) ||
			       (instruction->size == 2 && strchr(text, ',') == strrchr(text, ',') &&
				strncmp(text, "mov", 3) != 0 && strncmp(text, "ldr", 3) != 0);
	for (text += strcspn(text, " "); *text;) {
		size_t length = strcspn(text, " ,.[]{}!");
		uint64_t bit = length ? register_bit(text, length) : 0;

		*(operands.first ? &operands.others : &operands.first) |= bit;
		text += length ? length : 1;
	}
	return operands;
}

/* Goes back from the block's end, to find results that only conditional instructions use. */
static void mark_feeders(struct body *body, const struct body_block *block,
			 struct disassembler *disassembler)
{
	uint64_t conditional = 0, needed = 0;

	for (uint32_t i = block->end; i-- > block->first;) {
		struct body_instruction *instruction = &body->code.items[i];
		struct operands operands = operands_of(instruction, disassembler);

		if (instruction->role == ROLE_PLAIN && operands.first & conditional & ~needed)
			instruction->role = ROLE_CONDITIONAL;
		else if (instruction->role == ROLE_CONDITIONAL && instruction->isa != TCS_ISA_A64)
			operands.keeps_first = true;
		if (instruction->role != ROLE_PLAIN && instruction->role != ROLE_CONDITIONAL)
			operands.keeps_first = true;
		if (operands.keeps_first) {
			operands.others |= operands.first;
		} else {
			conditional &= ~operands.first;
			needed &= ~operands.first;
		}
		*(instruction->role == ROLE_CONDITIONAL ? &conditional : &needed) |=
			operands.others;
		if (branch_is_call(instruction->flow.branch) && !instruction->flow.conditional)
			needed |= instruction->isa == TCS_ISA_A64 ? 0xff000000ff : 0xff0000000f;
	}
}

void tcsi_body_assign_roles(struct body *body, struct disassembler *disassembler)
{
	for (size_t i = 0; i < body->blocks.count; i++) {
		const struct body_block *block = &body->blocks.items[i];
		bool any = false;

		for (uint32_t j = block->first; j < block->end; j++) {
			body->code.items[j].role = role_of(&body->code.items[j]);
			any |= body->code.items[j].role == ROLE_CONDITIONAL;
		}
		if (any)
			mark_feeders(body, block, disassembler);
	}
}
