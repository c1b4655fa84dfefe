// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/clues.h"

#include <stdlib.h>

/* To doubt one mark changes what is found for those that it leads to. */
#define ROUNDS 3

static int compare_clues(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->order, b->order);
}

static bool add_way(struct clue_graph *graph, uint32_t from, struct block_edge edge, bool falls)
{
	struct clue_block *to;

	if (edge.to == NO_BLOCK)
		return true;
	to = &graph->blocks[edge.to];
	to->way_count++;
	if (!edge.count)
		return true;
	if (!ARRAY_PUSH(&graph->ways, (struct way_in){ from, to->first_way, edge.count, falls }))
		return false;
	to->first_way = (uint32_t)graph->ways.count;
	to->unexplained -= MIN(to->unexplained, edge.count);
	return true;
}

static bool add_ways_out(struct clue_graph *graph, uint32_t from)
{
	const struct body *body = graph->body;
	const struct body_block *block = &body->blocks.items[from];
	const struct body_instruction *last = &body->code.items[block->end - 1];

	for (uint32_t i = 0; i < last->case_count; i++) {
		const struct body_case *one = &body->cases.items[last->first_case + i];
		const struct body_instruction *target = tcsi_body_at(body, one->target);

		if (target &&
		    !add_way(graph, from, (struct block_edge){ target->block, one->count }, false))
			return false;
	}
	return add_way(graph, from, block->fall, true) && add_way(graph, from, block->jump, false);
}

static bool list_blocks(struct clue_graph *graph)
{
	const struct body *body = graph->body;

	for (size_t i = 0; i < body->code.count; i++) {
		const struct body_instruction *instruction = &body->code.items[i];
		struct clue_block *block = &graph->blocks[instruction->block];

		if (i == body->blocks.items[instruction->block].first)
			block->unexplained = instruction->count;
		block->selects |= instruction->role == ROLE_CONDITIONAL;
		block->chains |= instruction->isa == TCS_ISA_A64
					 ? a64_is_conditional_compare(encoding_of(instruction))
					 : block->selects;
	}
	for (uint32_t i = 0; i < body->blocks.count; i++)
		if (!add_ways_out(graph, i))
			return false;
	return true;
}

static void note_facts(const struct clue_graph *graph, const struct clue *clue)
{
	struct flow_line *line = flow_line_of(clue);
	bool is_effect = role_of_clue(clue) == ROLE_EFFECT;
	unsigned facts = facts_of(graph, line);

	facts |= (clue->statement ? LINE_HAS_MARK : 0U) | (is_effect ? LINE_HAS_EFFECT : 0U);
	if (clue->count && !clue->doubtful)
		facts |= LINE_CLUE_RAN | (clue->instruction ? LINE_CODE_RAN : 0U) |
			 (is_effect ? LINE_EFFECT_RAN : 0U);
	line->facts = facts;
	line->facts_number = graph->number;
}

static bool can_be_judged(const struct clue *clue)
{
	return clue->flow && clue->count && !flow_line_of(clue)->is_mixed;
}

/* True if that changes anything. */
static bool find_shared(struct clue_graph *graph, struct clue *clue, const struct clue *end)
{
	bool changed = false;

	for (; clue < end; clue++) {
		bool was_shared = clue->shared;

		if (can_be_judged(clue) &&
		    (clue->statement || clue->placement == PLACED_ALONE ||
		     role_of_clue(clue) == ROLE_DECISION || role_of_clue(clue) == ROLE_EFFECT))
			clue->shared = tcsi_is_shared(graph, clue);
		changed |= clue->shared != was_shared;
	}
	return changed;
}

static void judge(struct clue_graph *graph, struct clue *clues, struct clue *end)
{
	for (struct clue *clue = clues; clue < end; clue++) {
		struct clue_block *block = &graph->blocks[clue->block];

		if (!block->first)
			block->first = clue;
		block->end = clue + 1;
		if (clue->flow)
			note_facts(graph, clue);
	}
	for (struct clue *clue = clues; clue < end; clue++)
		if (can_be_judged(clue))
			clue->placement = tcsi_placement_of(graph, clue);
	for (unsigned round = 0; round < ROUNDS && find_shared(graph, clues, end); round++)
		;
	/* The mark of a statement without code is left wherever the code around it ends up. */
	for (struct clue *clue = clues; clue < end; clue++)
		if (clue->flow && !(facts_of(graph, flow_line_of(clue)) & LINE_CODE_RAN))
			clue->confirmed = false;
}

bool tcsi_judge_clues(const struct body *body, struct clue *clues, size_t count, uint32_t *searches)
{
	struct clue_graph graph = { .body = body,
				    .blocks = calloc(body->blocks.count, sizeof(*graph.blocks)),
				    .number = *searches + 1,
				    .search = *searches + 1 };
	bool ok = graph.blocks && list_blocks(&graph);

	if (ok && count) {
		qsort(clues, count, sizeof(*clues), compare_clues);
		judge(&graph, clues, clues + count);
	}
	*searches = graph.search;
	free(graph.blocks);
	free(graph.ways.items);
	return ok;
}
