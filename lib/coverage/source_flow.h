/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_SOURCE_FLOW_H
#define TCS_COVERAGE_SOURCE_FLOW_H

/*
 * The control flow between the statements of a C or C++ function, read from its source. Macros and
 * #if hide some of it, so it errs towards more ways into a statement than there are.
 */

#include "coverage/tokens.h"
#include "util/array.h"

/* The first statement stands for the function's entry, and for any way in that is not known. */
#define ANYWHERE 0

enum statement_kind {
	STATEMENT_JOIN, /* no text, only a place where ways meet */
	STATEMENT_SIMPLE,
	STATEMENT_IF, /* of these, only the head */
	STATEMENT_LOOP_OR_SWITCH,
};

struct statement {
	enum statement_kind kind;
	unsigned line, last_line;
	unsigned last_sure_line; /* those after it follow a &&, || or ?, and so need not run */
	unsigned controls_until; /* the last line that its condition can keep from running */
	uint32_t dominator, depth; /* the nearest statement that every way here leads through */
	uint32_t first_edge; /* into it; plus one, or 0 */
	bool jumps;

	/* For those who use the flow. */
	uint32_t searched;
	bool proven;
};

struct statement_edge {
	uint32_t from;
	uint32_t next; /* into the same statement; plus one, or 0 */
};

struct flow_line {
	uint32_t statement; /* the first on it, or ANYWHERE */
	bool has_text;
	bool is_mixed; /* a later statement on it can run without the first */

	/* For those who use the flow. */
	uint32_t searched, facts_number;
	unsigned facts;
};

struct source_flow {
	unsigned first_line;
	ARRAY(struct statement) statements;
	ARRAY(struct statement_edge) edges;
	ARRAY(struct flow_line) lines; /* none if the function cannot be read */
};

/* The function is declared at that place. False when memory runs out. */
bool tcsi_source_flow_read(struct source_flow *flow, struct source_text *sources,
			   struct position heading, const char *name);
void tcsi_source_flow_clear(struct source_flow *flow);

static inline struct flow_line *flow_line_at(const struct source_flow *flow, uintptr_t number)
{
	return number - flow->first_line < flow->lines.count
		       ? &flow->lines.items[number - flow->first_line]
		       : NULL;
}

#endif
