/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_DISASSEMBLY_H
#define TCS_ANALYSIS_DISASSEMBLY_H

#include <tracecs/disassembly.h>

#include "image/instructions/disassembler.h"

struct space;

/* Returns the instruction's size; 0 if there is no code. */
unsigned tcsi_disassemble_in_range(struct disassembler *disassembler, const struct space *space,
				   const struct tcs_range *range, uint64_t address,
				   struct instruction_text *text);

#endif
