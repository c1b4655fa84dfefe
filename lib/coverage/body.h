/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_BODY_H
#define TCS_COVERAGE_BODY_H

#include "coverage/binaries.h"
#include "image/instructions/code_marks.h"
#include "image/instructions/disassembler.h"
#include "image/instructions/isa.h"
#include "image/source/inlines.h"
#include "image/source/rows.h"
#include "util/bytes.h"

#define NO_BLOCK UINT32_MAX

/* The condition codes below this come in pairs, of a condition and its opposite. */
#define ALWAYS 14

/* What it shows about its source line that an instruction ran. */
enum role {
	ROLE_PLAIN, /* it may have been hoisted */
	ROLE_CONDITIONAL, /* it runs whether or not its condition holds, or only feeds such code */
	ROLE_COMPARE,
	ROLE_EFFECT, /* a store, call or return, which no compiler runs on speculation */
	ROLE_DECISION, /* a conditional jump */
};

struct body_instruction {
	uint64_t address;
	uint64_t count;
	uint64_t taken;
	uint64_t passed; /* if it has a condition and is no branch, as far as the trace tells */
	struct instruction flow;
	const uint8_t *bytes;
	const struct source_row *row; /* NULL if it belongs to no line */
	const struct inline_scope *scope; /* the innermost inlined function, or NULL */
	uint32_t block;
	uint32_t first_mark, mark_count; /* the empty rows at its address */
	uint32_t first_case, case_count; /* of its jump table */
	enum tcs_isa isa;
	bool is_site; /* a kernel may write another word there */
	enum role role;
	uint8_t size;
	int8_t condition; /* from a T32 IT block, or -1 */
	bool jumped_to;
	bool is_shared; /* it has run only for other lines than its own */
	bool hides; /* it stands for a condition that compiled to no branch */
	bool has_outcomes; /* `passed` is exact */
};

/* One of the places that a jump table leads to. */
struct body_case {
	uint64_t target;
	uint64_t count;
	uint32_t entered; /* the instruction there, or the table's own branch to it */
};

struct block_edge {
	uint32_t to; /* NO_BLOCK if there is no such edge */
	uint64_t count;
};

/* Calls do not end a block, so its instructions can have different counts. */
struct body_block {
	uint32_t first, end;
	struct block_edge fall, jump;
	uint64_t jumps_in;
};

/* The code of one function, without data and padding. Its arrays are reused for the next. */
struct body {
	const struct tcs_function *function;
	ARRAY(struct body_instruction) code;
	ARRAY(struct body_block) blocks;
	ARRAY(struct body_case) cases;
	struct source_rows rows;
	bool ran;
	bool has_table; /* or another indirect jump */
};

/* Each of these is false when memory runs out. The first reads only the rows. */
bool tcsi_body_begin(struct body *body, const struct binary *object,
		     const struct tcs_function *function);
bool tcsi_body_read_code(struct body *body, struct binary *object, const struct code_marks *marks);

static inline bool body_read(struct body *body, struct binary *object,
			     const struct code_marks *marks, const struct tcs_function *function)
{
	return tcsi_body_begin(body, object, function) && tcsi_body_read_code(body, object, marks);
}

/* The steps of reading the code, in their order. */
void tcsi_body_find_hidden(struct body *body);
bool tcsi_body_read_tables(struct body *body, struct tcs_image *image);
bool tcsi_body_count_cases(struct body *body);

/* The condition of the flags that it tests, as Arm encodes it: 14 or 15 for none. */
unsigned tcsi_condition_code(const struct body_instruction *instruction);
bool tcsi_sets_flags(const struct body_instruction *instruction);

/* By itself, and not by calling a function. */
bool tcsi_a64_sets_flags(uint32_t word);

/* The instruction set that code without mapping symbols is taken for. */
enum tcs_isa tcsi_object_isa(const struct binary *object, uint64_t address);

/* The instruction that begins at an address, or NULL. */
struct body_instruction *tcsi_body_at(const struct body *body, uint64_t address);

/* For a function that ran, but whose start was not traced: the calls that are certain, or 0. */
uint64_t tcsi_body_untraced_entries(const struct body *body);

void tcsi_body_assign_roles(struct body *body, struct disassembler *disassembler);
void tcsi_body_clear(struct body *body);

static inline bool falls_through(const struct instruction *flow)
{
	return flow->conditional || !branch_can_leave(flow->branch) || branch_is_call(flow->branch);
}

static inline bool is_conditional_branch(const struct instruction *flow)
{
	return flow->conditional && branch_can_leave(flow->branch);
}

/* CCMP, CCMN and FCCMP. */
static inline bool a64_is_conditional_compare(uint32_t word)
{
	return (word & 0x1fe00000) == 0x1a400000 || (word & 0xff200c00) == 0x1e200400;
}

static inline unsigned a64_condition(uint32_t word)
{
	if (word >> 24 == 0x54) /* B.cond */
		return word & 15;
	if ((word & 0x1fe00000) == 0x1a800000 || a64_is_conditional_compare(word) ||
	    (word & 0xff200c00) == 0x1e200c00) /* CSEL and its aliases, FCSEL */
		return word >> 12 & 15;
	return ALWAYS;
}

/* Some versions of Clang write an unoptimised branch as CSET, perhaps AND #1, and then TBNZ. */
static inline bool a64_masks_flag(uint32_t set, uint32_t word)
{
	return word == (0x12000000 | (set & 31) << 5 | (set & 31));
}

static inline bool a64_branches_on_flag(uint32_t set, uint32_t word)
{
	return (set & 0x7fff0fe0) == 0x1a9f07e0 && (word & 0x7c00001f) == (0x34000000 | (set & 31));
}

/* A NOP, or what linkers put between sections. */
static inline bool a64_is_filler(uint32_t word)
{
	return word == A64_NOP || word == 0xd4d4d4d4 || !word;
}

/* With the first halfword of a wide T32 instruction on top, as the manuals write it. */
static inline uint32_t encoding_of(const struct body_instruction *instruction)
{
	const uint8_t *bytes = instruction->bytes;

	if (instruction->size == 2)
		return load16(bytes);
	return instruction->isa == TCS_ISA_T32 ? (uint32_t)load16(bytes) << 16 | load16(bytes + 2)
					       : load32(bytes);
}

#endif
