// SPDX-License-Identifier: BSD-3-Clause
/*
 * GCC merges equal tails, and keeps the lines of one. So a clue is believed only if, on some path
 * that was taken, the mark before it is that of a statement that can come before its own.
 */
#include "coverage/clues.h"

/* A condition that is known is skipped, mark and all. So a path may lack this many marks. */
#define MISSING_MARKS 1

/* What the source says of the statements before a clue's. Their lines have the search's number. */
struct predecessors {
	bool ran;
	bool include_entry; /* or a label */
};

/* How many marks a path lacks if it passes the statement unseen. */
static unsigned note_predecessor(const struct clue_graph *graph, const struct source_flow *flow,
				 const struct statement *statement, struct predecessors *found)
{
	unsigned facts = 0;

	for (unsigned number = statement->line; number <= statement->last_line; number++) {
		struct flow_line *line = flow_line_at(flow, number);

		line->searched = graph->search;
		facts |= facts_of(graph, line);
	}
	found->ran |= (facts & LINE_CLUE_RAN) != 0;
	if (statement->jumps)
		return 0;
	/* No store or call is ever skipped. */
	if (statement->kind == STATEMENT_SIMPLE && facts & LINE_HAS_EFFECT)
		return MISSING_MARKS + 1;
	return (facts & LINE_HAS_MARK) != 0;
}

/* False if any code may come before the clue. */
static bool find_predecessors(const struct clue_graph *graph, const struct clue *clue,
			      struct predecessors *found)
{
	const struct source_flow *flow = clue->flow;
	struct {
		const struct statement *statement;
		unsigned missing;
	} queue[SEARCH_LIMIT];
	size_t count = 1;

	queue[0].statement = statement_of(clue);
	queue[0].missing = 0;
	for (size_t i = 0; i < count; i++) {
		for (uint32_t edge = queue[i].statement->first_edge; edge;
		     edge = flow->edges.items[edge - 1].next) {
			uint32_t from = flow->edges.items[edge - 1].from;
			struct statement *statement = &flow->statements.items[from];

			if (count == SEARCH_LIMIT || (from == ANYWHERE && !queue[i].missing))
				return false;
			found->include_entry |= from == ANYWHERE;
			if (from == ANYWHERE || statement->searched == graph->search)
				continue;
			statement->searched = graph->search;
			queue[count].statement = statement;
			queue[count].missing =
				queue[i].missing + note_predecessor(graph, flow, statement, found);
			count += queue[count].missing <= MISSING_MARKS;
		}
	}
	return true;
}

struct marks_found {
	bool predecessor, others;
	uint64_t foreign; /* as of the predecessor */
};

/* The scheduler mixes the marks of a block, so any one of them will do. */
static struct marks_found search_marks(const struct clue_graph *graph, const struct clue *clue,
				       const struct clue *mark, const struct clue *end, bool falls)
{
	struct marks_found found = { 0 };

	for (; mark < end && !found.predecessor; mark++) {
		bool own, precedes;

		if (mark->flow != clue->flow || !mark->statement || (mark->on_exit && !falls))
			continue;
		own = statement_of(mark) == statement_of(clue);
		precedes = own ? !clue->statement : flow_line_of(mark)->searched == graph->search;
		if (mark->doubtful) {
			found.predecessor = !own && precedes && mark->confirmed;
			continue;
		}
		/* Merged tails rarely hold a condition, so a doubt of one ends with it. */
		if (precedes &&
		    (!mark->shared || (!own && statement_of(mark)->kind != STATEMENT_SIMPLE)))
			found = (struct marks_found){ true, .foreign = own ? 0 : mark->foreign };
		else
			found.others |= own ? precedes : !mark->shared;
	}
	return found;
}

/* Goes back from the clue's block to the nearest marks, by the edges that were taken. */
static bool is_entered_from_predecessor(struct clue_graph *graph, struct clue *clue,
					struct predecessors predecessors)
{
	uint32_t queue[SEARCH_LIMIT];
	size_t count = 1;

	queue[0] = clue->block;
	for (size_t i = 0; i < count && !clue->confirmed; i++) {
		const struct clue_block *block = &graph->blocks[queue[i]];

		if (block->unexplained &&
		    (queue[i] ? predecessors.ran : predecessors.include_entry))
			return true;
		for (uint32_t next = block->first_way; next;
		     next = graph->ways.items[next - 1].next) {
			const struct way_in *way = &graph->ways.items[next - 1];
			struct clue_block *from = &graph->blocks[way->from];
			struct marks_found found = { 0 };

			if (count == SEARCH_LIMIT)
				return true;
			if (from->first)
				found = search_marks(graph, clue, first_near(from, from->end),
						     from->end, way->falls);
			/* If the predecessor is shared too, this edge may be all the others' doing.
			 */
			if (found.predecessor && way->count > found.foreign)
				clue->confirmed = true;
			else if (found.predecessor || found.others)
				clue->foreign += i ? 0 : way->count;
			else if (from->searched != graph->search)
				queue[count++] = way->from;
			from->searched = graph->search;
		}
	}
	return clue->confirmed;
}

bool tcsi_is_shared(struct clue_graph *graph, struct clue *clue)
{
	const struct clue_block *block = &graph->blocks[clue->block];
	const struct clue *first = first_near(block, clue);
	struct predecessors predecessors = { 0 };

	graph->search++;
	clue->confirmed = false;
	clue->foreign = 0;
	if (!find_predecessors(graph, clue, &predecessors))
		return false;
	if (search_marks(graph, clue, first, end_near(block, clue), clue->on_exit).predecessor) {
		clue->confirmed = true;
		return false;
	}
	/* A tail begins a block, so a mark after another that is believed is no such thing. */
	if (search_marks(graph, clue, first, clue, clue->on_exit).others)
		return !clue->statement;
	return !is_entered_from_predecessor(graph, clue, predecessors);
}
