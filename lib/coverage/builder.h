/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_BUILDER_H
#define TCS_COVERAGE_BUILDER_H

#include "coverage/a64_scan.h"
#include "coverage/body.h"
#include "coverage/clues.h"
#include "coverage/folding.h"
#include "coverage/visits.h"
#include "pass/restore.h"

/* A sign that one copy of an inlined function ran, in order of trust. */
enum trust {
	TRUST_NONE,
	TRUST_GUESS, /* an instruction that may have been hoisted */
	TRUST_MARK, /* it proves nothing, but shows that the guesses cannot be believed */
	TRUST_EXIT, /* a proof on the way out of a block */
	TRUST_PROOF, /* what proves one of its lines */
};

struct inlined_clue {
	const struct inline_scope *scope;
	uint32_t block;
	uint32_t order;
	uint64_t count;
	enum trust trust;
	bool ends_block;
};

/* What is_stmt tells. */
enum statements {
	STATEMENTS_BY_ROW, /* the row's code is a good place to stop at its line */
	STATEMENTS_MARKED, /* a statement begins where the row does */
	STATEMENTS_UNTOLD, /* nothing: GCC before 8, or with -g1, sets it everywhere */
};

/* How one function was compiled. */
struct compilation {
	enum optimisation optimisation;
	enum statements statements;
	bool follows_source; /* its clues can be held against the source's control flow */
};

/* Adds one object to a coverage, a function at a time. */
struct builder {
	struct tcs_coverage *coverage;
	struct binary *object;
	struct disassembler *disassembler;
	const struct elf_section *plt; /* may be NULL */
	struct covered_file *without_source; /* NULL until some code has none */
	struct a64_scan scan;
	struct body body;
	const struct inline_scope *real; /* the body's own function; may be NULL */
	struct folding folding;
	struct own_calls calls; /* of the body */
	struct covered_unit *unit; /* of the body */
	struct compilation compilation; /* likewise */
	struct table scopes; /* struct known_scope, of the body */
	ARRAY(struct clue) clues;
	ARRAY(struct inlined_clue) inlined;
	struct block_set set;
	struct source_text *sources;
	struct table flows; /* struct known_flow, of the optimised functions that ran */
	const char *unread_source; /* the first that any of those lacks */
	uint32_t searches; /* in those, so far */
	ARRAY(struct decision_path) paths; /* for MC/DC: of the object, by address */
};

struct known_flow {
	struct line_key heading;
	struct source_flow *flow;
};

struct known_scope {
	const struct inline_scope *scope;
	struct covered_function *function;
};

/* These note in a file what speaks against its text, and against its being one file. */
void tcsi_check_row(struct covered_file *file, const struct source_row *row, bool returns);
void tcsi_check_owner(const struct covered_line *line, const struct covered_function *function);

/* Marks the unit as optimised if the function is. */
struct compilation tcsi_compilation_of(struct covered_unit *unit, const struct body *body);

/* For a body that ran. Each is false when memory runs out. Lines give clues, and so come first. */
bool tcsi_count_lines(struct builder *builder);
bool tcsi_add_inlined_clue(struct builder *builder, struct inlined_clue clue);
bool tcsi_count_inlined(struct builder *builder);

/* Sets the `flow` of a body's clues, where its source can be read. False when memory runs out. */
bool tcsi_find_statements(struct builder *builder);

/* Once the object is added, counts the lines that must have run before those that are proven. */
void tcsi_count_implied(struct builder *builder);
void tcsi_flows_clear(struct table *flows);

/* For MC/DC: once for the object, and then for each body after its lines. */
bool tcsi_gather_paths(struct builder *builder);
bool tcsi_add_decisions(struct builder *builder);

#endif
