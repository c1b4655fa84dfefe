// SPDX-License-Identifier: BSD-3-Clause
#include "classify.h"

#define PC 15

static uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

static uint64_t as_signed(uint32_t value, unsigned width)
{
	return value >> (width - 1) ? value - (UINT64_C(1) << width) : value;
}

static void direct(struct instruction *insn, uint64_t target, bool conditional)
{
	insn->kind = INSN_DIRECT;
	insn->target = target;
	insn->conditional = conditional;
}

static void classify_a64(struct instruction *insn, uint64_t address, uint32_t word)
{
	if (bits(word, 30, 26) == 0x05) { /* B, BL */
		direct(insn, address + 4 * as_signed(bits(word, 25, 0), 26), false);
		insn->link = bits(word, 31, 31);
	} else if (bits(word, 31, 24) == 0x54 || bits(word, 30, 25) == 0x1a) { /* B.cond, CBZ */
		direct(insn, address + 4 * as_signed(bits(word, 23, 5), 19), true);
	} else if (bits(word, 30, 25) == 0x1b) { /* TBZ, TBNZ */
		direct(insn, address + 4 * as_signed(bits(word, 18, 5), 14), true);
	} else if (bits(word, 31, 25) == 0x6b) { /* BR, BLR, RET, ERET, authenticated or not */
		insn->kind = INSN_INDIRECT;
		insn->link = bits(word, 23, 21) == 1;
	} else if ((word & 0xfffff0ff) == 0xd50330df) {
		insn->kind = INSN_ISB;
	} else if (word == 0xd503205f || word == 0xd503207f || (word & 0xffffffc0) == 0xd5031000) {
		insn->kind = INSN_WAIT;
	} else if ((word & 0xffe0001f) == 0xd4000001) {
		insn->kind = INSN_SYSTEM_CALL;
	}
}

static bool a32_writes_pc(uint32_t word)
{
	bool load = bits(word, 20, 20);
	bool to_pc = bits(word, 15, 12) == PC;
	/* Comparisons, moves of 16 bits, hints and MSR share these opcodes. */
	bool has_no_result = bits(word, 24, 23) == 2;

	switch (bits(word, 27, 25)) {
	case 0: /* data processing, unless bits 7 and 4 make it a multiply or a halfword access */
		return to_pc && !has_no_result && (word & 0x90) != 0x90;
	case 1:
		return to_pc && !has_no_result;
	case 2: /* LDR */
		return to_pc && load;
	case 3: /* LDR, unless bit 4 makes it a media instruction */
		return to_pc && load && !bits(word, 4, 4);
	case 4: /* LDM */
		return load && bits(word, PC, PC);
	default:
		return false;
	}
}

static void classify_a32(struct instruction *insn, uint64_t address, uint32_t word)
{
	uint32_t condition = bits(word, 31, 28);
	uint64_t target = address + 8 + 4 * as_signed(bits(word, 23, 0), 24);

	insn->conditional = condition < 14;
	if (condition == 15) {
		if (bits(word, 27, 25) == 5) { /* BLX */
			direct(insn, target + 2 * bits(word, 24, 24), false);
			insn->link = true;
			insn->target_isa = ISA_T32;
		} else if (bits(word, 27, 4) == 0x57ff06) {
			insn->kind = INSN_ISB;
		}
	} else if (bits(word, 27, 25) == 5) { /* B, BL */
		direct(insn, target, insn->conditional);
		insn->link = bits(word, 24, 24);
	} else if (bits(word, 27, 6) == 0x4bffc && bits(word, 5, 4)) { /* BX, BXJ, BLX */
		insn->kind = INSN_INDIRECT;
		insn->link = bits(word, 5, 4) == 3;
	} else if (bits(word, 27, 1) == 0x320f002 >> 1) {
		insn->kind = INSN_WAIT;
	} else if (bits(word, 27, 24) == 15) {
		insn->kind = INSN_SYSTEM_CALL;
	} else if (a32_writes_pc(word)) {
		insn->kind = INSN_INDIRECT;
	}
}

static void classify_t16(struct instruction *insn, uint64_t address, uint32_t half)
{
	uint64_t pc = address + 4;

	if (bits(half, 15, 8) == 0xdf) {
		insn->kind = INSN_SYSTEM_CALL;
	} else if (bits(half, 15, 12) == 0xd && bits(half, 11, 8) < 14) { /* B<cond> */
		direct(insn, pc + 2 * as_signed(bits(half, 7, 0), 8), true);
	} else if (bits(half, 15, 11) == 0x1c) { /* B */
		direct(insn, pc + 2 * as_signed(bits(half, 10, 0), 11), false);
	} else if ((half & 0xf500) == 0xb100) { /* CBZ, CBNZ */
		direct(insn, pc + 64 * bits(half, 9, 9) + 2 * bits(half, 7, 3), true);
	} else if (bits(half, 15, 8) == 0x47) { /* BX, BLX */
		insn->kind = INSN_INDIRECT;
		insn->link = bits(half, 7, 7);
	} else if (bits(half, 15, 8) == 0xbd || (half & 0xfd87) == 0x4487) { /* POP, ADD, MOV */
		insn->kind = INSN_INDIRECT;
	} else if (half == 0xbf20 || half == 0xbf30) {
		insn->kind = INSN_WAIT;
	}
}

/* The group "branches and miscellaneous control". */
static void classify_t32_control(struct instruction *insn, uint64_t pc, uint32_t first,
				 uint32_t second)
{
	uint32_t sign = bits(first, 10, 10);
	uint32_t j1 = bits(second, 13, 13);
	uint32_t j2 = bits(second, 11, 11);
	uint32_t low = bits(second, 10, 0);

	if (second & 0x5000) { /* B, BL, BLX */
		uint32_t top = sign << 2 | (uint32_t)(j1 == sign) << 1 | (j2 == sign);

		if (!bits(second, 12, 12)) {
			pc -= pc % 4;
			insn->target_isa = ISA_A32;
		}
		direct(insn, pc + 2 * as_signed(top << 21 | bits(first, 9, 0) << 11 | low, 24),
		       false);
		insn->link = bits(second, 14, 14);
	} else if (bits(first, 9, 6) < 14) { /* B<cond> */
		uint32_t top = sign << 2 | j2 << 1 | j1;

		direct(insn, pc + 2 * as_signed(top << 17 | bits(first, 5, 0) << 11 | low, 20),
		       true);
	} else if (first == 0xf3bf && bits(second, 7, 4) == 6) {
		insn->kind = INSN_ISB;
	} else if (first == 0xf3af && (second == 0x8002 || second == 0x8003)) {
		insn->kind = INSN_WAIT;
	} else if (bits(first, 15, 5) == 0xf3c0 >> 5) { /* BXJ, SUBS PC */
		insn->kind = INSN_INDIRECT;
	}
}

static void classify_t32(struct instruction *insn, uint64_t address, uint32_t first,
			 uint32_t second)
{
	bool table_branch = bits(first, 15, 4) == 0xe8d && bits(second, 15, 5) == 0xf000 >> 5;
	bool load_multiple = (first & 0xfe50) == 0xe810 && bits(second, PC, PC);
	bool load_word = (first & 0xff70) == 0xf850 && bits(second, 15, 12) == PC;

	if (bits(first, 15, 11) == 0x1e && bits(second, 15, 15))
		classify_t32_control(insn, address + 4, first, second);
	else if (table_branch || load_multiple || load_word)
		insn->kind = INSN_INDIRECT;
}

struct instruction classify(enum isa isa, uint64_t address, uint32_t word)
{
	struct instruction insn = { .size = 4, .target_isa = isa };

	if (isa == ISA_A64) {
		classify_a64(&insn, address, word);
	} else if (isa == ISA_A32) {
		classify_a32(&insn, address, word);
	} else if (bits(word, 15, 11) > 0x1c) {
		classify_t32(&insn, address, bits(word, 15, 0), bits(word, 31, 16));
	} else {
		insn.size = 2;
		classify_t16(&insn, address, bits(word, 15, 0));
	}
	return insn;
}
