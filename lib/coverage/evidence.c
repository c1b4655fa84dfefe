// SPDX-License-Identifier: BSD-3-Clause
/* How often lines ran, by the code that can be believed. */
#include <stdlib.h>

#include "coverage/builder.h"

/* How many instructions each way count as the code around one. */
#define NEARBY ((size_t)8)

static bool same_line(const struct source_row *a, const struct source_row *b)
{
	return a && a->line == b->line && a->file == b->file;
}

static bool block_has_line(const struct body *body, uint32_t block, const struct source_row *row)
{
	for (uint32_t i = body->blocks.items[block].first; i < body->blocks.items[block].end; i++)
		if (same_line(body->code.items[i].row, row))
			return true;
	return false;
}

static bool may_hold(const struct inline_scope *scope, const struct source_row *row)
{
	return scope && scope->file == row->file && scope->line <= row->line;
}

/*
 * The copy of a function that a row belongs to. Scopes hold instructions and not marks, and the
 * scheduler mixes them, so it is the closest fit among those of the code around.
 */
static const struct inline_scope *copy_of(const struct builder *builder,
					  const struct source_row *row,
					  const struct body_instruction *at)
{
	const struct body_instruction *code = builder->body.code.items;
	const struct inline_scope *best = may_hold(builder->real, row) ? builder->real : NULL;
	size_t index = (size_t)(at - code);

	for (size_t step = 0; step < 2 * NEARBY; step++) {
		size_t i = step < NEARBY ? index + step : index - (step - NEARBY) - 1;

		if (i >= builder->body.code.count)
			continue;
		for (const struct inline_scope *scope = code[i].scope; scope; scope = scope->outer)
			if (may_hold(scope, row) && (!best || scope->line > best->line))
				best = scope;
	}
	if (!best)
		return at->scope;
	return best == builder->real ? NULL : best;
}

static bool add_clue(struct builder *builder, const struct source_row *row,
		     const struct body_instruction *at, struct clue clue)
{
	if (!row || !row->file)
		return true;
	clue.line = (struct line_key){ tcsi_covered_file(builder->coverage, row->file), row->line };
	clue.scope = copy_of(builder, row, at);
	clue.order = (uint32_t)builder->clues.count;
	return clue.line.file && ARRAY_PUSH(&builder->clues, clue);
}

/*
 * Where code falls into the target of a jump, the marks before the label and those after it have
 * one address. Those from the first whose line has code in the new block are taken to come after.
 * The others are sure only as often as control fell in.
 */
static bool add_marks(struct builder *builder, const struct body_instruction *instruction)
{
	const struct body *body = &builder->body;
	uint32_t block = instruction->block;
	const struct block_edge *fall = block ? &body->blocks.items[block - 1].fall : NULL;
	bool doubtful = instruction->jumped_to && fall && fall->to == block;

	for (uint32_t i = 0; i < instruction->mark_count; i++) {
		const struct source_row *row = &body->rows.items[instruction->first_mark + i];
		struct clue mark = { .block = block,
				     .count = instruction->count,
				     .statement = true };

		doubtful = doubtful && !block_has_line(body, block, row);
		mark.doubtful = doubtful;
		if (!add_clue(builder, row, instruction, mark))
			return false;
		if (!doubtful)
			continue;
		mark = (struct clue){
			.block = block - 1, .count = fall->count, .statement = true, .on_exit = true
		};
		if (!add_clue(builder, row, instruction, mark))
			return false;
	}
	return true;
}

/* Without marks, what cannot be hoisted stands in for them. */
static bool shows_statement(const struct body_instruction *instruction, enum statements statements)
{
	const struct source_row *row = instruction->row;

	if (statements == STATEMENTS_UNTOLD)
		return instruction->role == ROLE_DECISION || instruction->role == ROLE_EFFECT;
	return row->statement &&
	       (statements == STATEMENTS_BY_ROW || row->start == instruction->address);
}

static bool collect_clues(struct builder *builder)
{
	builder->clues.count = 0;
	for (size_t i = 0; i < builder->body.code.count; i++) {
		const struct body_instruction *instruction = &builder->body.code.items[i];
		const struct source_row *row = instruction->row;
		struct clue clue = { .block = instruction->block,
				     .count = instruction->count,
				     .instruction = instruction };

		clue.statement =
			row && shows_statement(instruction, builder->compilation.statements);
		if (!add_marks(builder, instruction) || !add_clue(builder, row, instruction, clue))
			return false;
	}
	return true;
}

static int compare_clues(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	if (a->line.file != b->line.file)
		return COMPARE((uintptr_t)a->line.file, (uintptr_t)b->line.file);
	if (a->line.number != b->line.number)
		return COMPARE(a->line.number, b->line.number);
	if (a->scope != b->scope)
		return COMPARE((uintptr_t)a->scope, (uintptr_t)b->scope);
	return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->order, b->order);
}

static bool has_role(const struct clue *first, const struct clue *end, enum role role)
{
	for (; first < end; first++)
		if (first->instruction && first->instruction->role == role)
			return true;
	return false;
}

/*
 * Whether the line's code in one block runs whatever the condition that it was written under. A
 * line that holds the condition too has at least been reached.
 */
static bool is_if_converted(const struct clue *first, const struct clue *end)
{
	return has_role(first, end, ROLE_CONDITIONAL) && !has_role(first, end, ROLE_COMPARE) &&
	       !has_role(first, end, ROLE_EFFECT) && !has_role(first, end, ROLE_DECISION);
}

enum belief {
	BELIEVE_ALL,
	BELIEVE_EFFECTS, /* and statements and decisions */
	BELIEVE_STATEMENTS, /* and decisions: stores may have been sunk, or shared between lines */
};

static bool proves(const struct clue *clue, enum belief belief)
{
	enum role role = role_of_clue(clue);

	if (belief == BELIEVE_ALL)
		return true;
	if (clue->shared || clue->placement == PLACED_AHEAD || clue->placement == PLACED_BY_CHANCE)
		return false;
	if (clue->placement == PLACED_ALONE)
		return clue->confirmed && belief == BELIEVE_EFFECTS;
	return (clue->statement && !clue->doubtful) || role == ROLE_DECISION ||
	       (role == ROLE_EFFECT && belief == BELIEVE_EFFECTS);
}

static bool credit_function(struct builder *builder, const struct clue *proof)
{
	struct inlined_clue clue = { .scope = proof->scope,
				     .block = proof->block,
				     .order = proof->order,
				     .count = proof->count,
				     .trust = proof->on_exit ? TRUST_EXIT : TRUST_PROOF };

	return tcsi_add_inlined_clue(builder, clue);
}

/* The clues are those of one copy of a line. */
static bool count_line(struct builder *builder, const struct clue *clue, const struct clue *end,
		       enum belief belief, uint64_t *count)
{
	uint64_t most = 0, exits = 0, passes = 0;

	builder->set.count = 0;
	for (const struct clue *next = clue; clue < end; clue = next) {
		const struct clue *proof = NULL;

		while (next < end && next->block == clue->block)
			next++;
		if (belief != BELIEVE_ALL && is_if_converted(clue, next)) {
			for (; clue < next; clue++)
				passes = MAX(passes,
					     clue->instruction ? clue->instruction->passed : 0);
			continue;
		}
		for (const struct clue *one = clue; one < next; one++) {
			if (!proves(one, belief))
				continue;
			most = MAX(most, one->count);
			if (!proof)
				proof = one;
		}
		if (!proof)
			continue;
		if (proof->on_exit)
			exits += proof->count;
		else if (!ARRAY_PUSH(&builder->set,
				     (struct visited_block){ .block = clue->block,
							     .count = proof->count }))
			return false;
		if (proof->confirmed)
			statement_of(proof)->proven = true;
		if (!credit_function(builder, proof))
			return false;
	}
	*count = most ? exits + tcsi_count_visits(&builder->body, &builder->set, true) : 0;
	/* A jump table or the start of the trace can lead into the middle of a line. */
	if (!*count)
		*count = MAX(most, passes);
	return true;
}

static enum belief belief_for(struct compilation compilation, const struct clue *clue,
			      const struct clue *end)
{
	if (compilation.optimisation == OPTIMISATION_OFF)
		return BELIEVE_ALL;
	for (; compilation.statements == STATEMENTS_MARKED && clue < end; clue++)
		if (clue->statement && clue->placement != PLACED_AHEAD)
			return BELIEVE_STATEMENTS;
	return BELIEVE_EFFECTS;
}

bool tcsi_count_lines(struct builder *builder)
{
	struct clue *clue, *end;

	if (builder->compilation.optimisation != OPTIMISATION_OFF)
		tcsi_body_assign_roles(&builder->body, builder->disassembler);
	if (!collect_clues(builder))
		return false;
	if (builder->compilation.follows_source &&
	    (!tcsi_find_statements(builder) ||
	     !tcsi_judge_clues(&builder->body, builder->clues.items, builder->clues.count,
			       &builder->searches)))
		return false;
	clue = builder->clues.items;
	end = clue + builder->clues.count;
	for (const struct clue *one = clue; one < end; one++)
		if (one->shared && one->instruction)
			builder->body.code.items[one->instruction - builder->body.code.items]
				.is_shared = true;
	qsort(clue, builder->clues.count, sizeof(*clue), compare_clues);
	for (struct clue *next = clue; clue < end; clue = next) {
		struct covered_line *line = tcsi_table_find(&builder->coverage->lines, &clue->line);
		uint64_t count = 0, apparent = 0;

		for (; next < end && next->line.file == clue->line.file &&
		       next->line.number == clue->line.number && next->scope == clue->scope;
		     next++)
			apparent = MAX(apparent, next->count);
		if (builder->calls.proves_lines &&
		    !count_line(builder, clue, next, belief_for(builder->compilation, clue, next),
				&count))
			return false;
		if (!line)
			continue;
		line->count += count;
		line->apparent += apparent;
	}
	return true;
}
