// SPDX-License-Identifier: BSD-3-Clause
/* How often inlined functions ran. No instruction calls them, so it is told from their code. */
#include <stdlib.h>
#include <string.h>

#include "coverage/builder.h"

/* GCC splits a function in two, and may then inline the rest back behind the start. */
static bool is_rest_of(const struct inline_scope *scope, const struct inline_scope *outer)
{
	return outer && scope->call_line == scope->line && !strcmp(scope->symbol, outer->symbol);
}

/* It speaks for the functions around its own too. */
bool tcsi_add_inlined_clue(struct builder *builder, struct inlined_clue clue)
{
	for (; clue.scope; clue.scope = clue.scope->outer) {
		if (!is_rest_of(clue.scope,
				clue.scope->outer ? clue.scope->outer : builder->real) &&
		    !ARRAY_PUSH(&builder->inlined, clue))
			return false;
	}
	return true;
}

/* GCC drops the marks of a call that it turns into a select, and may lend it the compare. */
static enum trust trust_in(const struct body_instruction *instruction, enum statements statements)
{
	if (instruction->role == ROLE_EFFECT && !instruction->is_shared)
		return TRUST_PROOF;
	if (instruction->role == ROLE_CONDITIONAL)
		return statements == STATEMENTS_BY_ROW ? TRUST_NONE : TRUST_MARK;
	return statements == STATEMENTS_UNTOLD ? TRUST_NONE : TRUST_GUESS;
}

static bool add_instructions(struct builder *builder)
{
	const struct body *body = &builder->body;

	for (uint32_t i = 0; i < body->code.count; i++) {
		const struct body_instruction *instruction = &body->code.items[i];
		struct inlined_clue clue = {
			.scope = instruction->scope,
			.block = instruction->block,
			.order = (uint32_t)builder->clues.count + i,
			.trust = trust_in(instruction, builder->compilation.statements),
			.ends_block = i + 1 == body->blocks.items[instruction->block].end,
		};

		clue.count = clue.trust == TRUST_MARK ? 0 : instruction->count;
		if (!tcsi_add_inlined_clue(builder, clue))
			return false;
	}
	return true;
}

static bool add_marks(struct builder *builder)
{
	for (size_t i = 0;
	     builder->compilation.statements == STATEMENTS_MARKED && i < builder->clues.count;
	     i++) {
		const struct clue *mark = &builder->clues.items[i];

		if (mark->statement &&
		    !tcsi_add_inlined_clue(builder, (struct inlined_clue){ .scope = mark->scope,
									   .block = mark->block,
									   .order = mark->order,
									   .trust = TRUST_MARK }))
			return false;
	}
	return true;
}

static int compare_clues(const void *left, const void *right)
{
	const struct inlined_clue *a = left, *b = right;

	if (a->scope != b->scope)
		return COMPARE((uintptr_t)a->scope, (uintptr_t)b->scope);
	return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->order, b->order);
}

/* The clues are those of one copy. Only the most trusted kind among them counts. */
static bool count_copy(struct builder *builder, const struct inlined_clue *first,
		       const struct inlined_clue *end)
{
	const struct known_scope *known = tcsi_table_find(&builder->scopes, &first->scope);
	struct block_set *set = &builder->set;
	enum trust best = TRUST_GUESS;

	for (const struct inlined_clue *clue = first; clue < end; clue++)
		best = MAX(best, clue->trust);
	set->count = 0;
	for (const struct inlined_clue *clue = first; clue < end; clue++) {
		bool listed = set->count && set->items[set->count - 1].block == clue->block;
		struct visited_block block = { .block = clue->block,
					       .count = clue->count,
					       .loops_outside = true };

		if (!listed && clue->trust == best && !ARRAY_PUSH(set, block))
			return false;
		/* A loop that the copy itself closes is its own, and not its caller's. */
		if (listed && clue->ends_block)
			set->items[set->count - 1].loops_outside = false;
	}
	*calls_of(known->function, first->scope->symbol) +=
		tcsi_count_visits(&builder->body, set, false);
	return true;
}

bool tcsi_count_inlined(struct builder *builder)
{
	struct inlined_clue *clue, *end;

	if (!add_instructions(builder) || !add_marks(builder))
		return false;
	if (!builder->inlined.count)
		return true;
	clue = builder->inlined.items;
	end = clue + builder->inlined.count;
	qsort(clue, builder->inlined.count, sizeof(*clue), compare_clues);
	for (struct inlined_clue *next = clue; clue < end; clue = next) {
		while (next < end && next->scope == clue->scope)
			next++;
		if (!count_copy(builder, clue, next))
			return false;
	}
	return true;
}
