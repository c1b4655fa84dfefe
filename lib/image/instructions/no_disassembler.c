// SPDX-License-Identifier: BSD-3-Clause
/* Stands in for disassembler.c in a build without Capstone. */
#include "image/instructions/disassembler.h"

#include "util/error.h"

struct tcs_error *tcsi_disassembler_new(struct disassembler **disassembler)
{
	*disassembler = NULL;
	return tcsi_error(TCS_ERROR_UNSUPPORTED,
			  "this needs the text of instructions, and libtracecs was built without "
			  "Capstone; use a build with it, or ask for ranges, calls or a profile");
}

void tcsi_disassembler_free(struct disassembler *disassembler)
{
	(void)disassembler;
}

void tcsi_disassemble(struct disassembler *disassembler, enum tcs_isa isa, const uint8_t *bytes,
		      unsigned size, uint64_t address, int condition, struct instruction_text *text)
{
	(void)disassembler, (void)isa, (void)bytes, (void)size, (void)address, (void)condition;
	*text = (struct instruction_text){ 0 };
}
