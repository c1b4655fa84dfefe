/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_STEP_H
#define SIM_STEP_H

#include "classify.h"
#include "support.h"

/* Exception numbers of A-profile trace. */
enum {
	EXCEPTION_DEBUG_HALT = 1,
	EXCEPTION_CALL = 2,
	EXCEPTION_TRAP = 3,
	EXCEPTION_INSTRUCTION_DEBUG = 6,
	EXCEPTION_ALIGNMENT = 10,
	EXCEPTION_INSTRUCTION_FAULT = 11,
	EXCEPTION_DATA_FAULT = 12,
	EXCEPTION_IRQ = 14,
	EXCEPTION_FIQ = 15,
};

#define M_EXCEPTION_DEBUG_HALT 24
/* A tail-chained exception interrupts no code, and has this for a return address. */
#define M_TAIL_CHAIN_ADDRESS 0xfffffffe

struct place {
	uint64_t address;
	enum isa isa;
	uint8_t level;
};

/* With --fast, the plain instructions from a step's place up to its own. */
struct lead {
	uint16_t instructions, bytes;
};

enum step_kind {
	STEP_INSTRUCTION,
	STEP_EXCEPTION, /* `place` is its preferred return address */
	STEP_UNTRACED, /* execution goes on at `place`, which is filtered out */
};

/* What ran, in terms that no trace protocol has shaped yet. */
struct step {
	struct place place;
	enum step_kind kind;
	enum instruction_kind instruction;
	uint8_t size;
	bool taken;
	bool link;
	bool exception_return;
	uint32_t word; /* the instruction, as it ran */
	uint16_t exception;
	uint16_t mapping; /* that holds the instruction: a number from mappings.h */
	uint16_t new_mapping; /* that this system call made */
	struct lead lead;
	bool lost; /* to a full perf buffer */
	/* The scheduler fills these in. */
	bool switched_in;
	uint16_t thread; /* an index into its list */
	uint32_t thread_id;
	uint64_t time; /* in cycles */
};

typedef LIST(struct step) step_list;

static inline uint64_t address_after_lead(struct place place, struct lead lead)
{
	return place.address + lead.bytes;
}

struct thread {
	step_list steps;
	uint32_t pid;
	uint32_t tid;
	size_t run; /* which of the command line's programs */
	bool follows_exec; /* it goes on from the run before */
};

typedef LIST(struct thread) thread_list;

#endif
