// SPDX-License-Identifier: BSD-3-Clause
/* The sources of the optimised functions that ran, and the lines that proven ones imply. */
#include <stdlib.h>

#include "coverage/builder.h"

static struct source_flow *flow_of(struct builder *builder, const struct inline_scope *function)
{
	struct line_key heading = { tcsi_covered_file(builder->coverage, function->file),
				    function->line };
	struct known_flow *known = heading.file ? tcsi_table_get(&builder->flows, &heading) : NULL;

	if (!known || known->flow)
		return known ? known->flow : NULL;
	if (!builder->unread_source && heading.file->wanted &&
	    !tcsi_source_text_line(builder->sources, NULL, function->file, 1))
		builder->unread_source = function->file;
	known->flow = calloc(1, sizeof(*known->flow));
	if (known->flow && heading.file->wanted &&
	    !tcsi_source_flow_read(known->flow, builder->sources,
				   (struct position){ function->file, function->line, 1 },
				   function->name))
		return NULL;
	return known->flow;
}

struct heading {
	struct line_key line;
	const struct inline_scope *function;
};

struct headings {
	struct heading *items;
	size_t count;
};

static int compare_lines(const void *left, const void *right)
{
	const struct line_key *a = left, *b = right;

	return FIRST_ORDER(COMPARE((uintptr_t)a->file, (uintptr_t)b->file),
			   COMPARE(a->number, b->number));
}

/* Of the body's own function and of those inlined into it. */
static struct headings list_headings(const struct table *scopes)
{
	struct headings headings = { calloc(scopes->count + 1, sizeof(*headings.items)), 0 };

	for (size_t i = 0; headings.items && i < scopes->count; i++) {
		const struct known_scope *known = table_entry(scopes, i);

		if (known->function->declared)
			headings.items[headings.count++] = (struct heading){
				{ known->function->file, known->function->declared }, known->scope
			};
	}
	if (headings.count)
		qsort(headings.items, headings.count, sizeof(*headings.items), compare_lines);
	return headings;
}

static const struct inline_scope *function_around(struct headings headings, struct line_key line)
{
	size_t low = 0, high = headings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_lines(&headings.items[middle], &line) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && headings.items[low - 1].line.file == line.file
		       ? headings.items[low - 1].function
		       : NULL;
}

bool tcsi_find_statements(struct builder *builder)
{
	struct headings headings = list_headings(&builder->scopes);
	struct clue *clues = builder->clues.items;
	bool ok = headings.items;

	for (size_t i = 0; ok && i < builder->clues.count; i++) {
		struct clue *clue = &clues[i];
		const struct inline_scope *function = function_around(headings, clue->line);
		const struct flow_line *line;

		if (!function)
			continue;
		clue->flow = flow_of(builder, function);
		ok = clue->flow != NULL;
		line = clue->flow ? flow_line_of(clue) : NULL;
		/* Code on an empty line shows that this is not the source that was compiled. */
		if (line && !line->has_text)
			tcsi_source_flow_clear(clue->flow);
	}
	for (size_t i = 0; i < builder->clues.count; i++) {
		const struct flow_line *line = clues[i].flow ? flow_line_of(&clues[i]) : NULL;

		if (!line || line->statement == ANYWHERE)
			clues[i].flow = NULL;
	}
	free(headings.items);
	return ok;
}

static void count_statement(struct tcs_coverage *coverage, struct covered_file *file,
			    const struct statement *statement)
{
	for (unsigned number = statement->line;
	     number <= MIN(statement->last_line, statement->last_sure_line); number++) {
		struct covered_line *line =
			tcsi_table_find(&coverage->lines, &(struct line_key){ file, number });

		if (line && !line->count)
			line->count = 1;
	}
}

void tcsi_count_implied(struct builder *builder)
{
	for (size_t i = 0; i < builder->flows.count; i++) {
		const struct known_flow *known = table_entry(&builder->flows, i);
		struct statement *all = known->flow->statements.items;
		size_t count = known->flow->statements.count;

		for (size_t j = 1; j < count; j++)
			for (size_t k = j; all[k].proven && !all[all[k].dominator].proven;) {
				k = all[k].dominator;
				all[k].proven = true;
			}
		for (size_t j = 1; j < count; j++)
			if (all[j].proven)
				count_statement(builder->coverage, known->heading.file, &all[j]);
	}
}

void tcsi_flows_clear(struct table *flows)
{
	for (size_t i = 0; i < flows->count; i++) {
		struct known_flow *known = table_entry(flows, i);

		if (known->flow)
			tcsi_source_flow_clear(known->flow);
		free(known->flow);
	}
	tcsi_table_clear(flows);
}
