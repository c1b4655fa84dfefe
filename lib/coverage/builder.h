/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_BUILDER_H
#define TCS_COVERAGE_BUILDER_H

#include "coverage/body.h"
#include "coverage/model.h"
#include "coverage/visits.h"
#include "image/inlines.h"

/* A sign that a line ran: one of its instructions, or a mark where one of its statements begins. */
struct clue {
	struct line_key line;
	uint32_t block;
	uint32_t order;
	uint64_t count;
	struct body_instruction *instruction; /* NULL for a mark */
	bool statement;
	bool doubtful; /* a mark that may lie on another path to its address */
};

/* An instruction of an inlined function, or of one that is inlined into that. */
struct inlined_clue {
	const struct inline_scope *scope;
	const struct body_instruction *instruction;
	struct covered_function *function;
};

/* Adds one object to a coverage, a function at a time. */
struct builder {
	struct tcs_coverage *coverage;
	struct binary *object;
	struct disassembler *disassembler;
	struct body body;
	struct covered_unit unit; /* of the body */
	struct table scopes; /* struct known_scope, of the body */
	ARRAY(struct clue) clues;
	ARRAY(struct inlined_clue) inlined;
	struct block_set set;
};

struct known_scope {
	const struct inline_scope *scope;
	struct covered_function *function;
};

/* For a body that ran. Each is false when memory runs out; the second needs the first's work. */
bool tcsi_count_lines(struct builder *builder);
bool tcsi_count_inlined(struct builder *builder);

#endif
