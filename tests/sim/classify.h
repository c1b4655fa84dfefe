/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_CLASSIFY_H
#define SIM_CLASSIFY_H

#include <stdbool.h>
#include <stdint.h>

enum isa {
	ISA_A64,
	ISA_A32,
	ISA_T32,
};

enum instruction_kind {
	INSN_PLAIN,
	INSN_SYSTEM_CALL,
	INSN_WAIT, /* WFI and WFE, which take an atom only in some trace units */
	INSN_ISB,
	INSN_DIRECT,
	INSN_INDIRECT,
};

struct instruction {
	enum instruction_kind kind;
	uint8_t size;
	bool conditional; /* by its own encoding: an IT block is the caller's business */
	bool link;
	/* Direct branches only. */
	enum isa target_isa;
	uint64_t target;
};

/* `word` is the four bytes at `address`, little-endian. */
struct instruction classify(enum isa isa, uint64_t address, uint32_t word);

#endif
