/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TRACECS_DISASSEMBLY_H
#define TRACECS_DISASSEMBLY_H

#include <stdbool.h>
#include <stdint.h>

#include <tracecs/error.h>
#include <tracecs/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Turns the code that ran into text. Only the thread that is using the capture may use one. */
struct tcs_disassembler;

/* The disassembler owns this until its next use, and it may gain members at the end. */
struct tcs_instruction {
	uint64_t address;
	unsigned size; /* in bytes */
	const char *text; /* the mnemonic, one space and the operands; ".inst 0x..." if unknown */
	bool has_target; /* it is a direct branch */
	uint64_t target;
};

/* The caller frees the result. */
struct tcs_error *tcs_disassembler_new(struct tcs_disassembler **result);

/* Takes NULL too. */
void tcs_disassembler_free(struct tcs_disassembler *disassembler);

/*
 * The instruction at an address in a range; NULL outside it. Begin at the range's start and add
 * each size. The range gives the instruction set, and the condition inside a T32 IT block.
 */
const struct tcs_instruction *tcs_disassemble(struct tcs_disassembler *disassembler,
					      const struct tcs_context *context,
					      const struct tcs_range *range, uint64_t address);

#ifdef __cplusplus
}
#endif

#endif
