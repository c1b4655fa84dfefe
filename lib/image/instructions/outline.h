/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_OUTLINE_H
#define TCS_IMAGE_INSTRUCTIONS_OUTLINE_H

#include "image/instructions/code_marks.h"
#include "image/instructions/isa.h"

/* What is known of one byte. Zero is nothing. */
enum {
	CELL_BEGINS = 3, /* an instruction: its enum tcs_isa, plus one */
	CELL_CODE = 1 << 2, /* any byte of one */
	CELL_RAN = 1 << 3, /* with CELL_BEGINS; it overrules CELL_DATA */
	CELL_DATA = 1 << 4,
	CELL_FOLLOWED = 1 << 5,
	CELL_DOUBTFUL = 1 << 6, /* its address is taken, so it may be either */
};

/* Which bytes of a function are instructions, and which are data. Addresses are the image's. */
struct outline {
	const struct tcs_function *function;
	const struct space *space;
	uint64_t bias; /* of the image in that space */
	uint8_t *cells; /* one for each byte of the function */
};

static inline uint8_t *outline_cell(const struct outline *outline, uint64_t address)
{
	return &outline->cells[address - outline->function->start];
}

static inline enum tcs_isa cell_isa(uint8_t cell)
{
	return (enum tcs_isa)((cell & CELL_BEGINS) - 1);
}

/* ADR gives the address of a jump table or of a 64-bit constant, but also of code. */
#define ADDRESS_ONLY 1

struct literal {
	uint64_t address;
	unsigned size; /* 0 if the instruction names none, or ADDRESS_ONLY */
};

/* The word of a 32-bit T32 instruction has its first halfword on top. */
struct literal tcsi_literal_of(enum tcs_isa isa, uint32_t word, uint64_t address);

/* As tcsi_instruction_at(), but a branch in an IT block is conditional too. */
unsigned tcsi_outline_instruction(const struct outline *outline, enum tcs_isa isa, uint64_t address,
				  struct instruction *instruction);

void tcsi_outline_ran(struct outline *outline, enum tcs_isa isa, uint64_t address, unsigned size);

/*
 * Adds what did not run: from the marks, and where there are none, by following branches and
 * literal loads. `usual` is the instruction set of its entry.
 */
void tcsi_outline_complete(struct outline *outline, const struct code_marks *marks,
			   enum tcs_isa usual);

#endif
