/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_DECISIONS_H
#define TCS_COVERAGE_DECISIONS_H

/*
 * A decision is a Boolean expression, and its conditions are the operands of its && and ||. Without
 * optimisation each is a conditional branch. A "way" is 1 if that is taken, and 0 if not.
 */

#include <stdlib.h>

#include "coverage/body.h"
#include "coverage/tokens.h"

/* A path is a 1 and then a bit for each way, in 64 bits. */
#define MOST_CONDITIONS 63
/* Where a way leads that ends the decision is this, or this plus one. */
#define FIRST_EXIT 64

struct condition {
	uint64_t address; /* of its branch */
	struct position position;
	uint64_t count[2];
	uint64_t decided[2]; /* how often each way was not masked */
	uint64_t forces[2]; /* the branch that runs next only to pass the result on; or 0 */
	uint8_t next[2]; /* a later condition, or an exit */
};

struct decision {
	struct covered_file *file; /* these two say where reports show it */
	unsigned line;
	size_t first; /* in the list of conditions, if it is recovered */
	unsigned count;
	struct position exits[2];
	const char *problem; /* why it is not recovered, or NULL */
};

struct decisions {
	ARRAY(struct decision) list;
	ARRAY(struct condition) conditions;
};

struct decision_finder {
	struct source_text *sources;
	struct disassembler *disassembler;
};

/* Appends those of an unoptimised function. False when memory runs out. */
bool tcsi_find_decisions(const struct decision_finder *finder, const struct body *body,
			 struct decisions *decisions);

struct position tcsi_position_of(const struct body_instruction *instruction);

/* Whether the source there is a switch or the like, whose branches are the compiler's own. */
bool tcsi_is_no_condition(struct source_text *sources, struct position position);

/* Whether the source shows that two places lie in different statements. */
bool tcsi_statement_ends_between(struct source_text *sources, struct position a, struct position b);

/* What becomes of a constant that Clang makes the value of an && or ||. */
struct forced_branch {
	const struct body_instruction *join; /* where it is picked up; NULL if there is none */
	const struct body_instruction *branch; /* what tests it; NULL if it is used as a value */
	bool taken;
};

struct forced_branch tcsi_follow_constant(const struct body *body,
					  struct disassembler *disassembler, uint32_t from_block,
					  uint32_t to_block);

/* Whether only one path leads to each condition, so that the counts of its ways give the paths. */
bool tcsi_decision_is_tree(const struct condition *conditions, unsigned count);

/* These fill in `decided`. A path that does not fit the decision adds nothing, and gives false. */
void tcsi_credit_counts(struct condition *conditions, unsigned count);
bool tcsi_credit_path(struct condition *conditions, unsigned count, uint64_t path, uint64_t times);

/* A test vector: the way of each condition, or -1 where it is not evaluated. */
struct vector {
	int8_t ways[MOST_CONDITIONS];
	unsigned exit; /* 0 or 1 */
};

/* One in which this way of this condition decides. False if there is none. */
bool tcsi_find_vector(const struct condition *conditions, unsigned count, unsigned index,
		      unsigned way, struct vector *vector);

/* Makes the decoder's pass, which leaves it the paths of the decisions that are no trees. */
struct tcs_error *tcsi_trace_decisions(struct tcs_decoder *decoder);

static inline void decisions_clear(struct decisions *decisions)
{
	free(decisions->list.items);
	free(decisions->conditions.items);
}

#endif
