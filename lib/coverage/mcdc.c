// SPDX-License-Identifier: BSD-3-Clause
/* Adds a function's decisions to a coverage, with the paths that were taken through them. */
#include "coverage/builder.h"
#include "pass/pass.h"
#include "pass/restore.h"

bool tcsi_gather_paths(struct builder *builder)
{
	const struct table *paths = &tcsi_pass_restored(builder->coverage->decoder)->paths;
	const struct tcs_image *last = NULL;
	bool same = false;

	for (size_t i = 0; i < paths->count; i++) {
		const struct decision_path *path = table_entry(paths, i);

		if (path->image != last)
			same = tcsi_same_build(path->image, builder->object->image);
		last = path->image;
		if (same && !ARRAY_PUSH(&builder->paths, *path))
			return false;
	}
	SORT_BY_ADDRESS(&builder->paths);
	return true;
}

static void credit_paths(struct builder *builder, struct condition *conditions, unsigned count)
{
	const struct decision_path *paths = builder->paths.items;
	uint64_t untold = 0;

	for (unsigned i = 0; i < 2 * count; i++)
		if (conditions[i / 2].next[i % 2] >= FIRST_EXIT)
			untold += conditions[i / 2].count[i % 2];
	for (size_t i = COUNT_UP_TO(&builder->paths, conditions->address);
	     i && paths[i - 1].key.address == conditions->address; i--)
		if (tcsi_credit_path(conditions, count, paths[i - 1].key.ways, paths[i - 1].times))
			untold -= MIN(untold, paths[i - 1].times);
	builder->coverage->untold_paths += untold;
}

/* Puts it on the first of its lines that counts, if any does. False when memory runs out. */
static bool place_decision(struct tcs_coverage *coverage, struct decision *decision,
			   struct position position)
{
	struct covered_file *file = tcsi_covered_file(coverage, position.file);

	if (file && !decision->file &&
	    !(line_flags(file, position.line) & LINE_BRANCHES_EXCLUDED) &&
	    tcsi_table_find(&coverage->lines, &(struct line_key){ file, position.line })) {
		decision->file = file;
		decision->line = position.line;
	}
	return file;
}

/* The optimiser merges, copies and reorders conditions, so each line just has those of its code. */
static bool add_optimised(struct builder *builder)
{
	struct decisions *decisions = &builder->coverage->decisions;
	size_t first = decisions->list.count;
	const struct source_row *row = NULL;

	for (size_t i = 0; i < builder->body.code.count; i++) {
		const struct body_instruction *instruction = &builder->body.code.items[i];
		struct decision decision = { .count = 1, .problem = "its unit may be optimised" };
		struct decision *last = decisions->list.count > first
						? &decisions->list.items[decisions->list.count - 1]
						: NULL;

		row = instruction->row ? instruction->row : row;
		if (!row || (!instruction->hides && !is_conditional_branch(&instruction->flow)))
			continue;
		if (!place_decision(builder->coverage, &decision,
				    (struct position){ row->file, row->line, 0 }))
			return false;
		if (last && last->file == decision.file && last->line == decision.line)
			last->count++;
		else if (decision.file && !ARRAY_PUSH(&decisions->list, decision))
			return false;
	}
	return true;
}

bool tcsi_add_decisions(struct builder *builder)
{
	struct decisions *decisions = &builder->coverage->decisions;
	size_t kept = decisions->list.count;

	if (builder->compilation.optimisation != OPTIMISATION_OFF)
		return add_optimised(builder);
	if (!tcsi_find_decisions(
		    &(struct decision_finder){ builder->sources, builder->disassembler },
		    &builder->body, decisions))
		return false;
	for (size_t i = kept; i < decisions->list.count; i++) {
		struct decision decision = decisions->list.items[i];
		struct condition *conditions = &decisions->conditions.items[decision.first];

		for (unsigned j = 0; j < decision.count; j++)
			if (!place_decision(builder->coverage, &decision, conditions[j].position))
				return false;
		if (!decision.file)
			continue;
		decisions->list.items[kept++] = decision;
		if (!decision.problem && tcsi_decision_is_tree(conditions, decision.count))
			tcsi_credit_counts(conditions, decision.count);
		else if (!decision.problem)
			credit_paths(builder, conditions, decision.count);
	}
	decisions->list.count = kept;
	return true;
}

static int compare_decisions(const void *left, const void *right)
{
	const struct decision *a = left, *b = right;

	return FIRST_ORDER(COMPARE(a->file->rank, b->file->rank), COMPARE(a->line, b->line),
			   COMPARE(a->first, b->first), COMPARE(a->count, b->count));
}

static void add_to_totals(const struct tcs_coverage *coverage, const struct decision *decision,
			  struct totals *totals)
{
	totals->of[TCS_COVERAGE_CONDITIONS].total += decision->count;
	totals->of[TCS_COVERAGE_MCDC].total += decision->count;
	totals->unrecovered += decision->problem ? decision->count : 0;
	for (unsigned i = 0; !decision->problem && i < decision->count; i++) {
		const struct condition *one = &conditions_of(coverage, decision)[i];

		totals->of[TCS_COVERAGE_CONDITIONS].covered += one->count[0] && one->count[1];
		totals->of[TCS_COVERAGE_MCDC].covered += one->decided[0] && one->decided[1];
	}
}

void tcsi_sort_decisions(struct tcs_coverage *coverage)
{
	struct decision *list = coverage->decisions.list.items;

	if (!list)
		return;
	qsort(list, coverage->decisions.list.count, sizeof(*list), compare_decisions);
	for (size_t i = 0; i < coverage->decisions.list.count; i++)
		if (!list[i].file->decision_count++)
			list[i].file->decisions = &list[i];
}

void tcsi_sum_decisions(const struct tcs_coverage *coverage, struct covered_file *file)
{
	const struct covered_line *line = file->lines;

	for (size_t i = 0; i < file->decision_count; i++) {
		while (line->key.number < file->decisions[i].line)
			line++;
		add_to_totals(coverage, &file->decisions[i], &file->totals);
		if (line->function)
			add_to_totals(coverage, &file->decisions[i], &line->function->totals);
	}
}
