/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_INSTRUCTIONS_DISASSEMBLER_H
#define TCS_IMAGE_INSTRUCTIONS_DISASSEMBLER_H

#include <tracecs/error.h>
#include <tracecs/image.h>

/* Text for people. Nothing here decides control flow: Capstone lacks the newer instructions. */
struct disassembler;

struct instruction_text {
	char text[192]; /* mnemonic, one space, operands; ".inst 0x..." when unknown */
	bool has_target; /* a direct branch, whose text ends in the target as 0x... */
	uint64_t target;
};

struct tcs_error *tcsi_disassembler_new(struct disassembler **disassembler);
void tcsi_disassembler_free(struct disassembler *disassembler);

/*
 * One instruction of `size` bytes (2 or 4). `condition` is the A32 condition code that an
 * enclosing T32 IT block gives it, or -1. The result depends on the arguments alone.
 */
void tcsi_disassemble(struct disassembler *disassembler, enum tcs_isa isa, const uint8_t *bytes,
		      unsigned size, uint64_t address, int condition,
		      struct instruction_text *text);

#endif
