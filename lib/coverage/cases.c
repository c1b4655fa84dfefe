// SPDX-License-Identifier: BSD-3-Clause
/*
 * How often a jump table led to each case. Counts do not keep the targets of indirect jumps, so it
 * is what the other ways into the case do not explain. Where that is open, it is the least.
 */
#include <stdlib.h>

#include "coverage/body.h"

/* Of a block that tables lead to. */
struct arrivals {
	uint64_t least, most; /* through any table */
	uint64_t unplaced; /* the jumps of those tables that may have gone to a shared block */
	unsigned tables;
};

struct table_sums {
	uint64_t own; /* the least arrivals at the blocks that no other table leads to */
	uint64_t most;
};

static uint64_t less(uint64_t value, uint64_t part)
{
	return value - MIN(value, part);
}

static struct arrivals *arrivals_of(const struct body *body, struct arrivals *all, size_t index)
{
	return &all[body->code.items[body->cases.items[index].entered].block];
}

static void find_bounds(const struct body *body, uint32_t index, struct arrivals *arrivals)
{
	const struct body_instruction *first = &body->code.items[index];
	const struct body_block *block = &body->blocks.items[first->block];
	uint64_t others = less(first->count, block->jumps_in);

	arrivals->tables++;
	arrivals->least = arrivals->most = others;
	if (!index || block[-1].fall.to == NO_BLOCK)
		return;
	arrivals->least = less(others, block[-1].fall.count);
	/* A call need not have returned. */
	if (!branch_is_call(first[-1].flow.branch))
		arrivals->most = arrivals->least;
}

static struct table_sums sum_table(const struct body *body, struct arrivals *all,
				   const struct body_instruction *jump)
{
	struct table_sums sums = { 0 };

	for (uint32_t i = 0; i < jump->case_count; i++) {
		const struct arrivals *arrivals = arrivals_of(body, all, jump->first_case + i);

		sums.own += arrivals->tables == 1 ? arrivals->least : 0;
		sums.most += arrivals->most;
	}
	return sums;
}

static void count_table(struct body *body, struct arrivals *all, struct body_instruction *jump)
{
	struct body_case *cases = &body->cases.items[jump->first_case];
	struct table_sums sums = sum_table(body, all, jump);
	uint64_t unplaced = less(jump->taken, sums.own);
	/* The trace can begin at a case, and so give it an arrival that was not the table's. */
	uint64_t excess = less(sums.own, jump->taken);

	for (uint32_t i = 0; i < jump->case_count; i++) {
		const struct arrivals *arrivals = arrivals_of(body, all, jump->first_case + i);
		uint64_t certain = less(arrivals->least, excess + arrivals->unplaced - unplaced);
		uint64_t left_over = less(jump->taken, sums.most - arrivals->most);

		cases[i].count = MIN(MAX(certain, left_over), MIN(arrivals->most, jump->taken));
	}
}

/* In a table of branches, several may have one target. */
static void merge_cases(struct body *body, struct body_instruction *jump)
{
	struct body_case *cases = &body->cases.items[jump->first_case];
	uint32_t last = 0;

	for (uint32_t i = 1; i < jump->case_count; i++) {
		if (cases[i].target == cases[last].target)
			cases[last].count += cases[i].count;
		else
			cases[++last] = cases[i];
	}
	jump->case_count = last + 1;
}

bool tcsi_body_count_cases(struct body *body)
{
	struct body_instruction *code = body->code.items, *end = code + body->code.count;
	struct arrivals *all;

	if (!body->cases.count)
		return true;
	all = calloc(body->blocks.count, sizeof(*all));
	if (!all)
		return false;
	for (size_t i = 0; i < body->cases.count; i++)
		find_bounds(body, body->cases.items[i].entered, arrivals_of(body, all, i));
	for (const struct body_instruction *jump = code; jump < end; jump++) {
		uint64_t unplaced = less(jump->taken, sum_table(body, all, jump).own);

		for (uint32_t i = 0; i < jump->case_count; i++)
			arrivals_of(body, all, jump->first_case + i)->unplaced += unplaced;
	}
	for (struct body_instruction *jump = code; jump < end; jump++) {
		if (!jump->case_count)
			continue;
		count_table(body, all, jump);
		merge_cases(body, jump);
	}
	free(all);
	return true;
}
