// SPDX-License-Identifier: BSD-3-Clause
/*
 * Decisions, in each format. The code does not tell which way of a branch is true, so a way is
 * named by where it leads.
 */
#include <inttypes.h>

#include "export/coverage/formats.h"

static void put_target(struct writer *out, const struct decision *decision, unsigned next)
{
	if (next < FIRST_EXIT)
		tcsi_put_format(out, "condition %u", next + 1);
	else
		tcsi_put_format(out, "%u:%u", decision->exits[next - FIRST_EXIT].line,
				decision->exits[next - FIRST_EXIT].column);
}

static void put_condition(struct writer *out, const struct decision *decision,
			  const struct condition *conditions, unsigned index)
{
	const struct condition *one = &conditions[index];
	struct vector vector;

	tcsi_put_format(out, "  condition %u at %u:%u: %s\n", index + 1, one->position.line,
			one->position.column,
			one->decided[0] && one->decided[1] ? "covered" : "not covered");
	for (unsigned way = 0; way < 2; way++) {
		if (one->decided[way] ||
		    !tcsi_find_vector(conditions, decision->count, index, way, &vector))
			continue;
		put(out,
		    one->count[way] ? "    always masked when it went to " : "    never went to ");
		put_target(out, decision, one->next[way]);
		put(out, "; needs the path ");
		for (unsigned i = 0; i < decision->count; i++)
			if (vector.ways[i] >= 0)
				tcsi_put_format(out, "%u > ", i + 1);
		put_target(out, decision, FIRST_EXIT + vector.exit);
		put(out, "\n");
	}
}

void tcsi_put_decision(struct writer *out, const struct tcs_coverage *coverage,
		       const struct decision *decision)
{
	tcsi_put_format(out, "decision of %u condition%s", decision->count,
			plural(decision->count));
	if (decision->problem) {
		tcsi_put_format(out, ", not recovered: %s\n", decision->problem);
		return;
	}
	put(out, "\n");
	for (unsigned i = 0; i < decision->count; i++)
		put_condition(out, decision, conditions_of(coverage, decision), i);
}

static void put_json_position(struct writer *out, struct position position)
{
	tcsi_json_number(out, "line", position.line);
	tcsi_json_number(out, "column", position.column);
}

static void put_json_way(struct writer *out, const struct decision *decision,
			 const struct condition *conditions, unsigned index, unsigned way)
{
	static const char *const names[] = { NULL, "not_taken", "taken" };
	const struct condition *one = &conditions[index];
	struct vector vector;

	tcsi_json_begin_object(out, names[way + 1]);
	tcsi_json_number(out, "count", one->count[way]);
	tcsi_json_number(out, "decided", one->decided[way]);
	if (one->next[way] < FIRST_EXIT)
		tcsi_json_number(out, "condition", one->next[way]);
	else
		put_json_position(out, decision->exits[one->next[way] - FIRST_EXIT]);
	if (!one->decided[way] &&
	    tcsi_find_vector(conditions, decision->count, index, way, &vector)) {
		tcsi_json_begin_array(out, "vector");
		for (unsigned i = 0; i < decision->count; i++)
			tcsi_json_string(out, NULL, names[vector.ways[i] + 1]);
		tcsi_json_end_array(out);
	}
	tcsi_json_end_object(out);
}

static void put_json_conditions(struct writer *out, const struct decision *decision,
				const struct condition *conditions)
{
	tcsi_json_begin_array(out, "by_condition");
	for (unsigned i = 0; i < decision->count; i++) {
		tcsi_json_begin_object(out, NULL);
		put_json_position(out, conditions[i].position);
		tcsi_json_address(out, "address", conditions[i].address);
		put_json_way(out, decision, conditions, i, 1);
		put_json_way(out, decision, conditions, i, 0);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

void tcsi_put_json_decisions(struct writer *out, const struct tcs_coverage *coverage,
			     const struct covered_file *file)
{
	tcsi_json_begin_array(out, "decisions");
	for (size_t i = 0; i < file->decision_count; i++) {
		const struct decision *decision = &file->decisions[i];

		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "line", decision->line);
		tcsi_json_number(out, "size", decision->count);
		if (decision->problem)
			tcsi_json_string(out, "unrecovered", decision->problem);
		else
			put_json_conditions(out, decision, conditions_of(coverage, decision));
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

/* Returns how many of its ways have decided. */
static unsigned put_records(struct writer *out, const struct tcs_coverage *coverage,
			    const struct decision *decision, unsigned size, unsigned first)
{
	unsigned hit = 0;

	for (unsigned i = 0; i < 2 * decision->count; i++) {
		const struct condition *one =
			decision->problem ? NULL : &conditions_of(coverage, decision)[i / 2];
		uint64_t decided = one ? one->decided[i % 2] : 0;

		tcsi_put_format(out, "MCDC:%u,%u,%c,%" PRIu64 ",%u,%u\n", decision->line, size,
				i % 2 ? 't' : 'f', decided, first + i / 2, first + i / 2);
		hit += decided != 0;
	}
	return hit;
}

/* lcov tells the groups of a line apart only by their sizes, so each line has one. */
void tcsi_put_lcov_decisions(struct writer *out, const struct tcs_coverage *coverage,
			     const struct covered_file *file)
{
	const struct decision *list = file->decisions;
	uint64_t hit = 0;

	for (size_t first = 0, end = 0; first < file->decision_count;) {
		unsigned size = 0;

		while (end < file->decision_count && list[end].line == list[first].line)
			size += list[end++].count;
		for (unsigned index = 0; first < end; index += list[first++].count)
			hit += put_records(out, coverage, &list[first], size, index);
	}
	if (file->decision_count)
		tcsi_put_format(out, "MCF:%" PRIu64 "\nMCH:%" PRIu64 "\n",
				2 * file->totals.of[TCS_COVERAGE_MCDC].total, hit);
}
