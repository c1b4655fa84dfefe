// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/isa.h"

#include "util/bytes.h"

struct pattern {
	uint32_t mask;
	uint32_t value;
	enum tcs_branch branch;
};

static enum tcs_branch match(const struct pattern *patterns, size_t count, uint32_t word)
{
	for (size_t i = 0; i < count; i++)
		if ((word & patterns[i].mask) == patterns[i].value)
			return patterns[i].branch;
	return TCS_BRANCH_NONE;
}

static const struct pattern a64_untargeted[] = {
	{ 0xfffffc1f, 0xd65f0000, TCS_BRANCH_RETURN }, /* RET */
	{ 0xfffffc1f, 0xd61f0000, TCS_BRANCH_INDIRECT_JUMP }, /* BR */
	{ 0xfffffc1f, 0xd63f0000, TCS_BRANCH_INDIRECT_CALL }, /* BLR */
	{ 0xfffffbe0, 0xd65f0be0, TCS_BRANCH_RETURN }, /* RETAA, RETAASPPCR and B forms */
	{ 0xffc0001f, 0x5500001f, TCS_BRANCH_RETURN }, /* RETAASPPC, RETABSPPC */
	{ 0xfffff81f, 0xd61f081f, TCS_BRANCH_INDIRECT_JUMP }, /* BRAAZ, BRABZ */
	{ 0xfffff81f, 0xd63f081f, TCS_BRANCH_INDIRECT_CALL }, /* BLRAAZ, BLRABZ */
	{ 0xfffff800, 0xd71f0800, TCS_BRANCH_INDIRECT_JUMP }, /* BRAA, BRAB */
	{ 0xfffff800, 0xd73f0800, TCS_BRANCH_INDIRECT_CALL }, /* BLRAA, BLRAB */
	{ 0xffffffff, 0xd69f03e0, TCS_BRANCH_EXCEPTION_RETURN }, /* ERET */
	{ 0xfffffbff, 0xd69f0bff, TCS_BRANCH_EXCEPTION_RETURN }, /* ERETAA, ERETAB */
	{ 0xfffffbff, 0xd6ff03e0, TCS_BRANCH_EXCEPTION_RETURN }, /* TEXIT */
	{ 0xfffff0ff, 0xd50330df, TCS_BRANCH_BARRIER }, /* ISB */
	{ 0xffffffe0, 0xd5233060, TCS_BRANCH_BARRIER }, /* TSTART */
};

static const struct pattern a64_waits[] = {
	{ 0xffffffdf, 0xd503205f, TCS_BRANCH_BARRIER }, /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, TCS_BRANCH_BARRIER }, /* WFET, WFIT */
};

static const struct pattern a64_compare_and_branch[] = {
	{ 0x7f00c000, 0x74000000, TCS_BRANCH_JUMP }, /* CB<cc>, registers */
	{ 0xff008000, 0x74008000, TCS_BRANCH_JUMP }, /* CBB<cc>, CBH<cc> */
	{ 0x7f004000, 0x75000000, TCS_BRANCH_JUMP }, /* CB<cc>, immediate */
};

static struct instruction conditional_jump(uint64_t target)
{
	return (struct instruction){ TCS_BRANCH_JUMP, true, target };
}

static struct instruction direct(bool call, uint64_t target)
{
	return (struct instruction){ call ? TCS_BRANCH_CALL : TCS_BRANCH_JUMP, false, target };
}

struct instruction tcsi_a64_classify(uint32_t word, uint64_t address, bool waits)
{
	struct instruction other = { TCS_BRANCH_NONE, false, 0 };
	struct a64_distance distance;

	if (!a64_may_branch(word))
		return other;
	distance = a64_distance_by_top(word >> 24);
	if (distance.bits) {
		uint64_t target = address + 4 * sign_extend(word >> distance.lowest, distance.bits);

		return distance.lowest ? conditional_jump(target) : direct(word >> 31, target);
	}
	if (match(a64_compare_and_branch, COUNT_OF(a64_compare_and_branch), word))
		return conditional_jump(address + 4 * sign_extend(word >> 5, 9));
	other.branch = match(a64_untargeted, COUNT_OF(a64_untargeted), word);
	if (!other.branch && waits)
		other.branch = match(a64_waits, COUNT_OF(a64_waits), word);
	return other;
}

/* The first that matches holds, so some only keep other instructions from a later pattern. */
static const struct pattern a32_untargeted[] = {
	{ 0x0ff000f0, 0x01200030, TCS_BRANCH_INDIRECT_CALL }, /* BLX */
	{ 0x0ff000ff, 0x0120001e, TCS_BRANCH_RETURN }, /* BX LR */
	{ 0x0ff000f0, 0x01200010, TCS_BRANCH_INDIRECT_JUMP }, /* BX */
	{ 0x0ff000f0, 0x01200020, TCS_BRANCH_INDIRECT_JUMP }, /* BXJ */
	{ 0x0fffa000, 0x08bd8000, TCS_BRANCH_RETURN }, /* POP {..., PC} */
	{ 0x0e108000, 0x08108000, TCS_BRANCH_INDIRECT_JUMP }, /* LDM with PC */
	{ 0x0ffff000, 0x049df000, TCS_BRANCH_RETURN }, /* POP {PC} */
	{ 0x0e50f000, 0x0410f000, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, immediate */
	{ 0x0e50f010, 0x0610f000, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, register */
	{ 0x0ff0ffff, 0x01a0f00e, TCS_BRANCH_RETURN }, /* MOV PC, LR */
	{ 0x0fe0f000, 0x01a0f000, TCS_BRANCH_INDIRECT_JUMP }, /* MOV PC */
	{ 0x0f900080, 0x01000000, TCS_BRANCH_NONE }, /* MSR and others */
	{ 0x0f9000f0, 0x01800090, TCS_BRANCH_NONE }, /* STREX, STL */
	{ 0x0fb0f000, 0x0320f000, TCS_BRANCH_NONE }, /* hints, MSR with an immediate */
	{ 0x0f90f000, 0x0310f000, TCS_BRANCH_NONE }, /* comparisons */
	{ 0x0c00f000, 0x0000f000, TCS_BRANCH_INDIRECT_JUMP }, /* data processing into PC */
	{ 0x0fff0fff, 0x0e070f95, TCS_BRANCH_BARRIER }, /* CP15ISB */
};

static const struct pattern a32_unconditional[] = {
	{ 0xfe500000, 0xf8100000, TCS_BRANCH_INDIRECT_JUMP }, /* RFE */
	{ 0xfff000f0, 0xf5700060, TCS_BRANCH_BARRIER }, /* ISB */
	{ 0xffff0fff, 0xfe070f95, TCS_BRANCH_BARRIER }, /* OpenCSD takes this MCR2 for CP15ISB */
};

static struct instruction a32_classify(uint32_t word, uint64_t address, bool waits)
{
	uint32_t condition = word >> 28;
	uint64_t target = address + 8 + 4 * sign_extend(word, 24);
	struct instruction instruction = { TCS_BRANCH_NONE, false, 0 };

	if ((word >> 25 & 7) == 5 && condition == 15) /* BLX, whose bit 24 is part of the offset */
		return direct(true, (uint32_t)(target + (word >> 23 & 2)));
	if ((word >> 25 & 7) == 5)
		instruction = direct(word >> 24 & 1, (uint32_t)target);
	else if (condition == 15)
		instruction.branch = match(a32_unconditional, COUNT_OF(a32_unconditional), word);
	else if (waits && (word & 0x0ffffffe) == 0x0320f002) /* WFE, WFI */
		instruction.branch = TCS_BRANCH_BARRIER;
	else
		instruction.branch = match(a32_untargeted, COUNT_OF(a32_untargeted), word);
	instruction.conditional = condition < 14;
	return instruction;
}

bool tcsi_t32_loop_branch(uint16_t first, uint16_t second, uint64_t address, uint64_t *target)
{
	unsigned distance = (second & 0x7feU) << 1 | (second >> 10 & 2);
	bool loop_end = first == 0xf00f || first == 0xf01f || first == 0xf02f;
	bool loop_start = first >= 0xf000 && first < 0xf050;

	if ((second & 0xf001) != 0xc001 || !(loop_end || loop_start))
		return false;
	*target = (uint32_t)(loop_end ? address + 4 - distance : address + 4 + distance);
	return true;
}

static struct instruction t32_classify_narrow(uint16_t half, uint64_t pc, bool waits)
{
	static const struct pattern indirect[] = {
		{ 0xfff8, 0x4770, TCS_BRANCH_RETURN }, /* BX LR, BXNS LR */
		{ 0xff80, 0x4700, TCS_BRANCH_INDIRECT_JUMP }, /* BX */
		{ 0xff80, 0x4780, TCS_BRANCH_INDIRECT_CALL }, /* BLX */
		{ 0xff00, 0xbd00, TCS_BRANCH_RETURN }, /* POP {..., PC} */
		{ 0xffff, 0x46f7, TCS_BRANCH_RETURN }, /* MOV PC, LR */
		{ 0xfd87, 0x4487, TCS_BRANCH_INDIRECT_JUMP }, /* ADD PC, MOV PC */
	};

	if (half >= 0xd000 && half < 0xde00)
		return conditional_jump((uint32_t)(pc + 2 * sign_extend(half, 8)));
	if (half >> 11 == 0x1c)
		return direct(false, (uint32_t)(pc + 2 * sign_extend(half, 11)));
	if ((half & 0xf500) == 0xb100) /* CBZ, CBNZ */
		return conditional_jump((uint32_t)(pc + (half >> 2 & 0x3e) + (half >> 3 & 0x40)));
	if (waits && (half & 0xffef) == 0xbf20) /* WFE, WFI */
		return (struct instruction){ TCS_BRANCH_BARRIER, false, 0 };
	return (struct instruction){ match(indirect, COUNT_OF(indirect), half), false, 0 };
}

static struct instruction t32_classify_wide(uint16_t first, uint16_t second, uint64_t pc,
					    bool waits)
{
	static const struct pattern untargeted[] = {
		{ 0xffff8000, 0xe8bd8000, TCS_BRANCH_RETURN }, /* POP.W {..., PC} */
		{ 0xfff0ffe0, 0xe8d0f000, TCS_BRANCH_INDIRECT_JUMP }, /* TBB, TBH */
		{ 0xfe508000, 0xe8108000, TCS_BRANCH_INDIRECT_JUMP }, /* LDM with PC */
		{ 0xffd00000, 0xe8100000, TCS_BRANCH_INDIRECT_JUMP }, /* RFEDB */
		{ 0xffd00000, 0xe9900000, TCS_BRANCH_INDIRECT_JUMP }, /* RFEIA */
		{ 0xffe0d000, 0xf3c08000, TCS_BRANCH_INDIRECT_JUMP }, /* BXJ, SUBS PC, ERET */
		{ 0xffffff00, 0xf85dfb00, TCS_BRANCH_RETURN }, /* POP.W {PC} */
		{ 0xfff0f000, 0xf8d0f000, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, 12-bit offset */
		{ 0xfffff000, 0xf85ff000, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, literal */
		{ 0xfff0f800, 0xf850f800, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, 8-bit offset */
		{ 0xfff0ffc0, 0xf850f000, TCS_BRANCH_INDIRECT_JUMP }, /* LDR PC, register */
		{ 0xfffffff0, 0xf3bf8f60, TCS_BRANCH_BARRIER }, /* ISB */
		{ 0xffff0fff, 0xee070f95, TCS_BRANCH_BARRIER }, /* CP15ISB */
	};
	uint32_t sign = first >> 10 & 1, j1 = second >> 13 & 1, j2 = second >> 11 & 1;
	uint32_t low = second & 0x7ffU, word = (uint32_t)first << 16 | second;
	uint64_t target;

	if (tcsi_t32_loop_branch(first, second, pc - 4, &target))
		return conditional_jump(target);
	if (first >> 11 == 0x1e && second >> 15 &&
	    ((second & 0x1000) || (second & 0x4001) == 0x4000)) { /* B.W, BL, BLX */
		uint32_t high = sign << 2 | (j1 ^ sign ^ 1) << 1 | (j2 ^ sign ^ 1);

		if (!(second & 0x1000))
			pc &= ~UINT64_C(3);
		target = pc + 2 * sign_extend(high << 21 | (first & 0x3ffU) << 11 | low, 24);
		return direct(second & 0x4000, (uint32_t)target);
	}
	if (first >> 11 == 0x1e && (second & 0xd000) == 0x8000 &&
	    (first >> 7 & 7) != 7) { /* B<cond>.W */
		uint32_t high = sign << 2 | j2 << 1 | j1;

		target = pc + 2 * sign_extend(high << 17 | (first & 0x3fU) << 11 | low, 20);
		return conditional_jump((uint32_t)target);
	}
	if (waits && (word & ~1U) == 0xf3af8002) /* WFE.W, WFI.W */
		return (struct instruction){ TCS_BRANCH_BARRIER, false, 0 };
	return (struct instruction){ match(untargeted, COUNT_OF(untargeted), word), false, 0 };
}

struct instruction tcsi_classify(enum tcs_isa isa, const uint8_t *bytes, uint64_t address,
				 bool waits)
{
	if (isa == TCS_ISA_A64)
		return tcsi_a64_classify(load32(bytes), address, waits);
	if (isa == TCS_ISA_A32)
		return a32_classify(load32(bytes), address, waits);
	if (t32_size(load16(bytes)) == 2)
		return t32_classify_narrow(load16(bytes), address + 4, waits);
	return t32_classify_wide(load16(bytes), load16(bytes + 2), address + 4, waits);
}

unsigned tcsi_instruction_at(const struct space *space, enum tcs_isa isa, uint64_t address,
			     struct instruction *instruction)
{
	uint8_t bytes[4] = { 0 };
	size_t available = tcsi_space_read(space, address, bytes, sizeof(bytes));
	unsigned size = isa == TCS_ISA_T32 ? t32_size(load16(bytes)) : 4;

	*instruction = tcsi_classify(isa, bytes, address, false);
	return available >= size ? size : 0;
}

static uint16_t halfword_at(const struct space *space, uint64_t address)
{
	uint8_t bytes[2] = { 0 };

	tcsi_space_read(space, address, bytes, sizeof(bytes));
	return load16(bytes);
}

/*
 * T32 cannot be read backwards in general, but a halfword that cannot begin a 32-bit instruction
 * always ends one, so the run of those that can, just before `address`, decides.
 */
static bool t32_begins_instruction(const struct space *space, uint64_t known, uint64_t address)
{
	unsigned run = 0;

	for (; address != known && run < 64 && t32_size(halfword_at(space, address - 2)) == 4;
	     run++)
		address -= 2;
	return run % 2 == 0;
}

int tcsi_t32_condition(const struct space *space, uint64_t known, uint64_t address)
{
	/* An IT instruction covers at most four, so at most three lie between. */
	for (uint64_t it = address - 2; address - it <= 14; it -= 2) {
		uint16_t half = halfword_at(space, it);
		unsigned state = half & 0xffU;
		uint64_t next = it + 2;

		if (half >> 8 != 0xbf || !(state & 15) || !t32_begins_instruction(space, known, it))
			continue;
		for (; next < address && (state & 15); next += t32_size(halfword_at(space, next)))
			state = (state & 0xe0) | (state << 1 & 0x1f);
		if (next == address && (state & 15))
			return (int)(state >> 4);
	}
	return -1;
}
