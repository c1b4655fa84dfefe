// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/disassembly.h"

#include <stdlib.h>

#include "flow/context.h"
#include "image/instructions/isa.h"

struct tcs_disassembler {
	struct disassembler *disassembler;
	struct instruction_text text;
	struct tcs_instruction instruction;
};

unsigned tcsi_disassemble_in_range(struct disassembler *disassembler, const struct space *space,
				   const struct tcs_range *range, uint64_t address,
				   struct instruction_text *text)
{
	struct instruction instruction;
	unsigned size = tcsi_instruction_at(space, range->isa, address, &instruction);
	uint8_t bytes[4] = { 0 };

	if (!size)
		return 0;
	tcsi_space_read(space, address, bytes, size);
	tcsi_disassemble(
		disassembler, range->isa, bytes, size, address,
		range->isa == TCS_ISA_T32 ? tcsi_t32_condition(space, range->start, address) : -1,
		text);
	return size;
}

struct tcs_error *tcs_disassembler_new(struct tcs_disassembler **result)
{
	struct tcs_disassembler *made = calloc(1, sizeof(*made));
	struct tcs_error *error =
		made ? tcsi_disassembler_new(&made->disassembler) : tcsi_error_memory();

	*result = error ? NULL : made;
	if (error)
		free(made);
	return error;
}

void tcs_disassembler_free(struct tcs_disassembler *disassembler)
{
	if (disassembler)
		tcsi_disassembler_free(disassembler->disassembler);
	free(disassembler);
}

const struct tcs_instruction *tcs_disassemble(struct tcs_disassembler *disassembler,
					      const struct tcs_context *context,
					      const struct tcs_range *range, uint64_t address)
{
	struct instruction_text *text = &disassembler->text;
	unsigned size;

	if (address < range->start || address >= range->end)
		return NULL;
	size = tcsi_disassemble_in_range(disassembler->disassembler, context_of(context)->space,
					 range, address, text);
	if (!size)
		return NULL;
	disassembler->instruction =
		(struct tcs_instruction){ address, size, text->text, text->has_target,
					  text->has_target ? text->target : 0 };
	return &disassembler->instruction;
}
