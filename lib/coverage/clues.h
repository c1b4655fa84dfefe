/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_COVERAGE_CLUES_H
#define TCS_COVERAGE_CLUES_H

/*
 * GCC marks where each statement begins, but then moves and merges code, marks and all. Where the
 * source can be read, each sign that a line ran is therefore held against the source's control
 * flow.
 */

#include "coverage/body.h"
#include "coverage/model.h"
#include "coverage/source_flow.h"

/* No search looks at more clues of a block, or at more blocks or statements, than this. */
#define SEARCH_LIMIT 256U

enum clue_placement {
	PLACED_USUALLY,
	PLACED_AHEAD, /* of a condition that its statement depends on */
	PLACED_BY_CHANCE, /* it stands for other lines as much as for its own */
	PLACED_ALONE, /* a plain instruction, in a block that nothing would be hoisted into */
};

/* A sign that a line ran: one of its instructions, or a mark where one of its statements begins. */
struct clue {
	struct line_key line;
	const struct inline_scope *scope; /* which copy of the line it is */
	uint32_t block;
	uint32_t order;
	uint64_t count;
	const struct body_instruction *instruction; /* NULL for a mark */
	bool statement;
	bool on_exit; /* a mark that is passed only when control falls out of the block */
	bool doubtful; /* a mark that may lie on another path to its address */

	struct source_flow
		*flow; /* of its function; NULL unless that has a statement on the line */
	enum clue_placement placement;
	bool shared; /* it has run only after code that does not lead to its statement */
	bool confirmed; /* it has run after code that does */
	uint64_t foreign; /* how often its block was entered from code that does not */
};

/* What the clues of one body show about a line. */
enum line_fact {
	LINE_HAS_MARK = 1 << 0,
	LINE_HAS_EFFECT = 1 << 1,
	LINE_CLUE_RAN = 1 << 2,
	LINE_CODE_RAN = 1 << 3,
	LINE_EFFECT_RAN = 1 << 4,
};

struct clue_block {
	struct clue *first, *end;
	uint32_t way_count; /* into it, whether taken or not */
	uint32_t first_way; /* of those that were; plus one, or 0 */
	uint64_t unexplained; /* entries, as by a computed jump or from the function's cold part */
	uint32_t searched;
	bool selects; /* it has conditional instructions */
	bool chains; /* its branch may stand for several conditions */
};

/* An edge that was taken. */
struct way_in {
	uint32_t from;
	uint32_t next; /* into the same block; plus one, or 0 */
	uint64_t count;
	bool falls;
};

/* A body's clues, by block. */
struct clue_graph {
	const struct body *body;
	struct clue_block *blocks;
	ARRAY(struct way_in) ways;
	uint32_t number; /* for the lines' facts */
	uint32_t search; /* the number of the one in hand */
};

/*
 * Sorts the clues by block, and judges those that have a flow. `searches` numbers the searches in
 * those flows. False when memory runs out.
 */
bool tcsi_judge_clues(const struct body *body, struct clue *clues, size_t count,
		      uint32_t *searches);

/* The steps of that, for a clue that ran. The second sets `confirmed` and `foreign`. */
enum clue_placement tcsi_placement_of(const struct clue_graph *graph, const struct clue *clue);
bool tcsi_is_shared(struct clue_graph *graph, struct clue *clue);

static inline enum role role_of_clue(const struct clue *clue)
{
	return clue->instruction ? clue->instruction->role : ROLE_PLAIN;
}

static inline struct flow_line *flow_line_of(const struct clue *clue)
{
	return flow_line_at(clue->flow, clue->line.number);
}

static inline struct statement *statement_of(const struct clue *clue)
{
	return &clue->flow->statements.items[flow_line_of(clue)->statement];
}

static inline unsigned facts_of(const struct clue_graph *graph, const struct flow_line *line)
{
	return line->facts_number == graph->number ? line->facts : 0;
}

/* These two bound a search of a block around one of its clues, or back from its end. */
static inline const struct clue *first_near(const struct clue_block *block, const struct clue *clue)
{
	return clue - MIN((size_t)(clue - block->first), SEARCH_LIMIT);
}

static inline const struct clue *end_near(const struct clue_block *block, const struct clue *clue)
{
	return clue + MIN((size_t)(block->end - clue), SEARCH_LIMIT);
}

#endif
