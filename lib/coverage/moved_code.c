// SPDX-License-Identifier: BSD-3-Clause
/* Tells from a clue's own block whether the compiler has moved it away from its statement. */
#include "coverage/clues.h"

static bool is_of_statement(const struct clue *other, const struct clue *clue)
{
	return other->flow == clue->flow && statement_of(other) == statement_of(clue);
}

/*
 * Whether a condition that the statement depends on is still being decided after the clue. A loop's
 * test often follows its body, so that counts only if it had begun before.
 */
static bool is_ahead_of_condition(const struct clue_block *block, const struct clue *clue)
{
	const struct statement *statement = statement_of(clue);
	bool after_mark = false, after_loop_mark = false, ahead = false;

	for (const struct clue *other = first_near(block, clue); other < end_near(block, clue);
	     other++) {
		const struct statement *head =
			other->flow == clue->flow ? statement_of(other) : NULL;
		enum role role = role_of_clue(other);
		bool controls;

		if (head == statement && role == ROLE_EFFECT)
			return false;
		if (!head || head->line >= statement->line)
			continue;
		controls = statement->line <= head->controls_until;
		if (other < clue && other->statement) {
			after_mark = true;
			after_loop_mark |= controls && head->kind == STATEMENT_LOOP_OR_SWITCH;
		}
		if (other > clue && controls && role != ROLE_PLAIN && role != ROLE_EFFECT)
			ahead |= head->kind == STATEMENT_IF ? after_mark : after_loop_mark;
	}
	return ahead;
}

/* A mark without code can outlive the block that it was in, and end up on another path. */
static bool is_stray_mark(const struct clue_graph *graph, const struct clue *mark)
{
	const struct clue_block *block = &graph->blocks[mark->block];
	unsigned facts = facts_of(graph, flow_line_of(mark));

	if (mark->instruction || statement_of(mark)->kind != STATEMENT_SIMPLE)
		return false;
	if (facts & LINE_HAS_EFFECT && !(facts & LINE_EFFECT_RAN))
		return true;
	/* Where only a computed jump leads, no path can confirm it. */
	if (!mark->block || !block->unexplained || block->first_way)
		return false;
	for (const struct clue *other = mark; other < end_near(block, mark); other++)
		if (other->instruction && is_of_statement(other, mark))
			return false;
	return true;
}

static bool is_stray_instruction(const struct clue_graph *graph, const struct clue *clue)
{
	const struct clue_block *block = &graph->blocks[clue->block];
	const struct statement *statement = statement_of(clue);
	bool decides = role_of_clue(clue) == ROLE_DECISION;

	for (const struct clue *other = first_near(block, clue); other < clue; other++)
		if (other->statement && other->placement == PLACED_AHEAD &&
		    is_of_statement(other, clue))
			return true;
	/* One branch for `a || b` runs even where `b` would not have. */
	if (decides && block->chains && clue->line.number > statement->last_sure_line)
		return true;
	if (statement->kind != STATEMENT_SIMPLE || statement->line != clue->line.number ||
	    facts_of(graph, flow_line_of(clue)) & LINE_HAS_MARK)
		return false;
	/* The statement has lost its mark, as when the arms of an `if` become one store. */
	return decides || ((block->selects || block->way_count > 1) &&
			   !branch_is_call(clue->instruction->flow.branch));
}

/* Code is hoisted only above a branch or into a select. A jump has the line of what came before. */
static bool stands_alone(const struct clue_graph *graph, const struct body_instruction *instruction)
{
	const struct body *body = graph->body;
	uint32_t last = body->blocks.items[instruction->block].end - 1;

	return instruction->role == ROLE_PLAIN && instruction->row->start == instruction->address &&
	       instruction->flow.branch != TCS_BRANCH_JUMP &&
	       !graph->blocks[instruction->block].selects &&
	       body->code.items[last].role != ROLE_DECISION;
}

enum clue_placement tcsi_placement_of(const struct clue_graph *graph, const struct clue *clue)
{
	if (!clue->on_exit && is_ahead_of_condition(&graph->blocks[clue->block], clue))
		return PLACED_AHEAD;
	if (clue->statement)
		return is_stray_mark(graph, clue) ? PLACED_BY_CHANCE : PLACED_USUALLY;
	if (is_stray_instruction(graph, clue))
		return PLACED_BY_CHANCE;
	return stands_alone(graph, clue->instruction) ? PLACED_ALONE : PLACED_USUALLY;
}
