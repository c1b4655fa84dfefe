// SPDX-License-Identifier: BSD-3-Clause
#include "image/instructions/outline.h"

#include "util/bytes.h"

/* A longer function is an undivided copy of memory: only what can be reached in it is listed. */
#define LONGEST_SWEEP (1 << 20)
/* Each further round follows one more backward jump into code that did not run. */
#define MOST_ROUNDS 64

static bool inside(const struct outline *outline, uint64_t address)
{
	return address >= outline->function->start && address < outline->function->end;
}

static void set(struct outline *outline, uint64_t address, uint64_t size, uint8_t bits)
{
	for (; size && inside(outline, address); size--, address++)
		*outline_cell(outline, address) |= bits;
}

/* A 32-bit T32 instruction has its first halfword on top. */
static uint32_t word_at(const struct outline *outline, enum tcs_isa isa, uint64_t address)
{
	uint8_t bytes[4] = { 0 };

	tcsi_space_read(outline->space, address + outline->bias, bytes, sizeof(bytes));
	if (isa != TCS_ISA_T32)
		return load32(bytes);
	return t32_size(load16(bytes)) == 2 ? load16(bytes)
					    : (uint32_t)load16(bytes) << 16 | load16(bytes + 2);
}

static bool in_it_block(const struct outline *outline, uint64_t address)
{
	int condition = tcsi_t32_condition(outline->space, outline->function->start + outline->bias,
					   address + outline->bias);

	return condition >= 0 && condition < 14;
}

unsigned tcsi_outline_instruction(const struct outline *outline, enum tcs_isa isa, uint64_t address,
				  struct instruction *instruction)
{
	unsigned size =
		tcsi_instruction_at(outline->space, isa, address + outline->bias, instruction);

	instruction->target -= outline->bias;
	if (!branch_can_leave(instruction->branch))
		instruction->conditional = false;
	else if (isa == TCS_ISA_T32 && in_it_block(outline, address))
		instruction->conditional = true;
	return size;
}

void tcsi_outline_ran(struct outline *outline, enum tcs_isa isa, uint64_t address, unsigned size)
{
	if (!(*outline_cell(outline, address) & CELL_BEGINS))
		set(outline, address, 1, (uint8_t)(CELL_RAN | (isa + 1)));
	set(outline, address, size, CELL_CODE);
}

/* Claims the instruction at an address if nothing else lies there. Returns its size, or 0. */
static unsigned claim(struct outline *outline, enum tcs_isa isa, uint64_t address)
{
	struct instruction instruction;
	unsigned size;

	if (!inside(outline, address) || address % (isa == TCS_ISA_T32 ? 2 : 4))
		return 0;
	size = tcsi_instruction_at(outline->space, isa, address + outline->bias, &instruction);
	for (unsigned i = 0; i < size; i++)
		if (!inside(outline, address + i) || *outline_cell(outline, address + i))
			return 0;
	set(outline, address, MIN(size, 1), (uint8_t)(isa + 1));
	set(outline, address, size, CELL_CODE);
	return size;
}

/* Bit 23 tells whether the offset is added. */
static struct literal relative(uint64_t base, uint32_t word, uint32_t offset, unsigned size)
{
	return (struct literal){ word >> 23 & 1 ? base + offset : base - offset, size };
}

static struct literal a64_literal(uint32_t word, uint64_t address)
{
	static const unsigned sizes[2][4] = { { 4, 8, 4, 0 }, { 4, 8, 16, 0 } };

	if ((word & 0x3b000000) != 0x18000000)
		return (struct literal){ 0 };
	return (struct literal){ address + 4 * sign_extend(word >> 5, 19),
				 sizes[word >> 26 & 1][word >> 30] };
}

static struct literal a32_literal(uint32_t word, uint64_t base)
{
	uint32_t low = word & 0xff;

	if ((word & 0x0f7f0000) == 0x051f0000) /* LDR */
		return relative(base, word, word & 0xfff, 4);
	if ((word & 0x0f7f00f0) == 0x014f00d0) /* LDRD */
		return relative(base, word, (word >> 4 & 0xf0) | (word & 15), 8);
	if ((word & 0x0f3f0e00) == 0x0d1f0a00) /* VLDR */
		return relative(base, word, 4 * low, word & 0x100 ? 8 : 4);
	if ((word & 0x0fff0000) == 0x028f0000) /* ADR */
		return relative(base, word, a32_immediate(word), ADDRESS_ONLY);
	return (struct literal){ 0 };
}

static struct literal t32_literal(uint32_t word, uint64_t base)
{
	uint32_t low = word & 0xff;

	if (word >> 11 == 0x09 || word >> 11 == 0x14) /* LDR, ADR */
		return (struct literal){ base + 4 * (uint64_t)low,
					 word >> 11 == 0x09 ? 4 : ADDRESS_ONLY };
	if ((word & 0xff7f0000) == 0xf85f0000) /* LDR.W */
		return relative(base, word, word & 0xfff, 4);
	if ((word & 0xff7f0000) == 0xe95f0000) /* LDRD */
		return relative(base, word, 4 * low, 8);
	if ((word & 0xff3f0e00) == 0xed1f0a00) /* VLDR */
		return relative(base, word, 4 * low, word & 0x100 ? 8 : 4);
	if ((word & 0xfbff8000) == 0xf20f0000) /* ADR.W */
		return (struct literal){ base + ((word >> 15 & 0x800) | (word >> 4 & 0x700) | low),
					 ADDRESS_ONLY };
	return (struct literal){ 0 };
}

struct literal tcsi_literal_of(enum tcs_isa isa, uint32_t word, uint64_t address)
{
	if (isa == TCS_ISA_A64)
		return a64_literal(word, address);
	return isa == TCS_ISA_A32 ? a32_literal(word, address + 8)
				  : t32_literal(word, (address + 4) & ~UINT64_C(3));
}

static bool is_undefined(enum tcs_isa isa, uint32_t word)
{
	if (isa == TCS_ISA_A64)
		return a64_is_data(word);
	return isa == TCS_ISA_A32 ? (word & 0xfff000f0) == 0xe7f000f0 : word >> 8 == 0xde;
}

/* Claims what an instruction leads to. True if that lies behind it. */
static bool follow(struct outline *outline, enum tcs_isa isa, uint64_t address)
{
	uint32_t word = word_at(outline, isa, address);
	struct literal literal = tcsi_literal_of(isa, word, address);
	struct instruction instruction;
	unsigned size = tcsi_outline_instruction(outline, isa, address, &instruction);

	if (literal.address % 4 == 0)
		set(outline, literal.address, literal.size,
		    literal.size == ADDRESS_ONLY ? CELL_DOUBTFUL : CELL_DATA);
	if (size && goes_on(&instruction) && !is_undefined(isa, word))
		claim(outline, isa, address + size);
	return instruction.branch == TCS_BRANCH_JUMP && claim(outline, isa, instruction.target) &&
	       instruction.target < address;
}

/* Upwards, so that a pool is known before a call that does not return seems to lead into it. */
static bool follow_all(struct outline *outline, uint64_t start, uint64_t end)
{
	bool again = false;

	for (uint64_t address = start; address < end; address++) {
		uint8_t *cell = outline_cell(outline, address);

		if (!(*cell & CELL_BEGINS) || *cell & CELL_FOLLOWED ||
		    (*cell & (CELL_DATA | CELL_RAN)) == CELL_DATA)
			continue;
		*cell |= CELL_FOLLOWED;
		again |= follow(outline, cell_isa(*cell), address);
	}
	return again;
}

static void sweep(struct outline *outline, enum tcs_isa isa, uint64_t start, uint64_t end)
{
	for (uint64_t address = start; address < end; address++)
		if (!*outline_cell(outline, address))
			claim(outline, isa, address);
}

/* A64 compilers keep jump tables out of the code, so all that is left is taken for instructions. */
static void sweep_unmarked_a64(struct outline *outline, uint64_t start, uint64_t end)
{
	for (uint64_t address = start; address < end; address++) {
		const uint8_t *cell = outline_cell(outline, address);

		if (!*cell)
			claim(outline, TCS_ISA_A64, address);
		follow_all(outline, address, address + 1);
		if (*cell & CELL_BEGINS && a64_is_data(word_at(outline, TCS_ISA_A64, address)))
			set(outline, address, 4, CELL_DATA);
	}
}

static void complete_unmarked(struct outline *outline, enum tcs_isa usual, uint64_t start,
			      uint64_t end)
{
	const struct tcs_function *function = outline->function;

	if (function->origin != TCS_FUNCTION_GUESS && start == function->start)
		claim(outline, usual, start);
	for (int round = 0; round < MOST_ROUNDS && follow_all(outline, start, end); round++)
		;
	if (usual == TCS_ISA_A64 && end - start <= LONGEST_SWEEP)
		sweep_unmarked_a64(outline, start, end);
}

void tcsi_outline_complete(struct outline *outline, const struct code_marks *marks,
			   enum tcs_isa usual)
{
	uint64_t end;

	for (uint64_t start = outline->function->start; start < outline->function->end;
	     start = end) {
		struct code_mark mark = tcsi_code_mark_at(marks, start);

		end = MIN(mark.end, outline->function->end);
		if (mark.kind == MARK_DATA)
			set(outline, start, end - start, CELL_DATA);
		else if (mark.kind == MARK_NONE)
			complete_unmarked(outline, usual, start, end);
		else
			sweep(outline, (enum tcs_isa)mark.kind, start, end);
	}
}
