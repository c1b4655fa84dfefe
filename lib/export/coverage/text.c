// SPDX-License-Identifier: BSD-3-Clause
/* The summary of a coverage, for a terminal. */
#include <inttypes.h>

#include "export/coverage/formats.h"
#include "image/image_private.h"
#include "util/notes.h"

/* Of a longer list, only so many are named. */
#define MOST_NAMED 8

struct name_list {
	struct writer *out;
	const char *heading;
	size_t count;
};

static void list_name(struct name_list *list, const char *name)
{
	if (list->count++ >= MOST_NAMED)
		return;
	put(list->out, list->count == 1 ? list->heading : ", ");
	tcsi_put_name(list->out, name);
}

static void end_list(const struct name_list *list, const char *remark)
{
	if (list->count > MOST_NAMED)
		tcsi_put_format(list->out, " and %zu more", list->count - MOST_NAMED);
	if (list->count)
		tcsi_put_format(list->out, "%s\n", remark);
}

static void put_objects(struct writer *out, const struct binaries *objects)
{
	static const char *const reasons[] = {
		[SCOPE_NAMED] = " (chosen by name)",
		[SCOPE_LINE_TABLES] = " (all that has line tables)",
		[SCOPE_MAIN_PROGRAM] = " (the main program, as it has no line tables)",
		[SCOPE_ALL_THAT_RAN] = " (all that ran, as nothing has line tables)",
	};
	struct name_list scope = { out, "Scope: ", 0 }, others = { out, "Ran, but left out: ", 0 };
	struct name_list unverified = { out, "Unverified: ", 0 };
	struct name_list system = { out, "System libraries, left out: ", 0 };

	for (size_t i = 0; i < objects->list.count; i++)
		if (objects->list.items[i].in_scope)
			list_name(&scope, tcs_image_name(objects->list.items[i].image));
	end_list(&scope, reasons[objects->rule]);
	for (size_t i = 0; i < objects->list.count; i++)
		if (!objects->list.items[i].in_scope && objects->list.items[i].ran &&
		    !objects->list.items[i].is_system)
			list_name(&others, tcs_image_name(objects->list.items[i].image));
	end_list(&others, " (see --object)");
	for (size_t i = 0; i < objects->list.count; i++)
		if (!objects->list.items[i].in_scope && objects->list.items[i].is_system)
			list_name(&system, tcs_image_name(objects->list.items[i].image));
	end_list(&system, " (they have line tables; see --object)");
	for (size_t i = 0; i < objects->list.count; i++)
		if (objects->list.items[i].unverified)
			list_name(&unverified, tcs_image_name(objects->list.items[i].image));
	end_list(&unverified, " (only the trace vouches that this build ran)");
}

static void put_globs(struct writer *out, const char *heading, const struct strings *globs)
{
	struct name_list list = { out, heading, 0 };

	for (size_t i = 0; i < globs->count; i++)
		list_name(&list, globs->items[i]);
	end_list(&list, "");
}

static void put_units(struct writer *out, const struct tcs_coverage *coverage, const char *heading,
		      enum optimisation optimisation)
{
	struct name_list list = { out, heading, 0 };

	for (size_t i = 0; i < coverage->units.count; i++) {
		const struct covered_unit *unit = table_entry(&coverage->units, i);

		if (unit->in_scope && unit->optimisation == optimisation)
			list_name(&list, base_name(unit->name));
	}
	end_list(&list, "");
}

void tcsi_put_coverage_preamble(struct writer *out, const struct tcs_coverage *coverage)
{
	const struct tcs_health *health = &coverage->health;
	uint64_t unproven = coverage->totals.unproven;

	put_objects(out, &coverage->objects);
	put_globs(out, "Included: ", &coverage->include);
	put_globs(out, "Excluded: ", &coverage->exclude);
	if (coverage->excluded_lines)
		tcsi_put_format(out, "Excluded by markers: %" PRIu64 " line%s (see --no-markers)\n",
				coverage->excluded_lines, plural(coverage->excluded_lines));
	if (coverage->only_changed)
		put(out, "Only changed lines count\n");
	put_globs(out, "Changed, with no code in scope: ", &coverage->unmeasured);
	put_units(out, coverage, "Optimised units: ", OPTIMISATION_ON);
	put_units(out, coverage, "Units that may be optimised: ", OPTIMISATION_UNKNOWN);
	if (unproven)
		tcsi_put_format(
			out,
			"Unproven: %" PRIu64 " line%s of which only conditional or hoisted code "
			"ran, counted as %s\n",
			unproven, plural(unproven),
			coverage->flags & TCS_COVERAGE_ACCEPT_UNPROVEN ? "covered" : "missed");
	if (coverage->totals.unrecovered)
		tcsi_put_format(out,
				"Not recovered: %" PRIu64 " condition%s, counted as missed "
				"(--format=annotate says why)\n",
				coverage->totals.unrecovered, plural(coverage->totals.unrecovered));
	put(out, "Decode: ");
	tcsi_put_health(out, health);
	put(out, coverage->accuracy == TCS_COVERAGE_LOWER_BOUND ? "; coverage is a lower bound\n"
								: "\n");
	if (coverage->accuracy == TCS_COVERAGE_UNCERTAIN) {
		put(out, "Coverage is uncertain: ");
		tcsi_put_name(out, coverage->doubt);
		put(out, "\n");
	}
}

/* In tenths, and neither 0 nor 100 unless it is exactly that. */
static unsigned permille(const struct tcs_coverage_count *ratio)
{
	uint64_t tenths = (1000 * ratio->covered + ratio->total / 2) / ratio->total;

	if (ratio->covered && ratio->covered < ratio->total)
		tenths = MAX(MIN(tenths, 999), 1);
	return (unsigned)tenths;
}

void tcsi_put_coverage_totals(struct writer *out, const struct totals *totals)
{
	const char *separator = "";

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const struct tcs_coverage_count *ratio = &totals->of[i];

		if (ratio->total) {
			tcsi_put_format(out, "%s%s %" PRIu64 "/%" PRIu64 " (%u.%u%%)", separator,
					tcsi_metric_names[i], ratio->covered, ratio->total,
					permille(ratio) / 10, permille(ratio) % 10);
			separator = ", ";
		}
		if (i == TCS_COVERAGE_BRANCHES && totals->hidden) {
			tcsi_put_format(out, "%s%" PRIu64 " hidden condition%s", separator,
					totals->hidden, plural(totals->hidden));
			separator = ", ";
		}
	}
}

struct columns {
	struct writer *out;
	int widths[METRIC_COUNT]; /* 0 for a column that is left out */
	bool unproven, hidden;
};

static int digits(uint64_t value)
{
	return snprintf(NULL, 0, "%" PRIu64, value);
}

/* As in "12/345   3.5%". */
static void put_ratio(struct writer *out, const struct tcs_coverage_count *ratio, size_t width)
{
	char share[] = "   0.0%", counts[2 * DECIMAL_DIGITS + 1], *end = counts + sizeof(counts);
	char *start;
	unsigned tenths;

	if (!ratio->total) {
		tcsi_put_padded(out, "-", 1, width);
		return;
	}
	start = tcsi_decimal_before(end, ratio->total);
	*--start = '/';
	start = tcsi_decimal_before(start, ratio->covered);
	tcsi_put_padded(out, start, (size_t)(end - start), width - (sizeof(share) - 1));
	tenths = permille(ratio);
	tcsi_decimal_before(&share[4], tenths / 10);
	tcsi_decimal_before(&share[6], tenths % 10);
	put_bytes(out, share, sizeof(share) - 1);
}

static void put_number(struct writer *out, uint64_t value, size_t width, const char *after)
{
	tcsi_put_padded_decimal(out, value, width);
	put(out, after);
}

/* A function has its calls where a file has its functions. */
static void put_row(const struct columns *columns, const struct totals *totals,
		    const struct covered_function *function)
{
	struct writer *out = columns->out;

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		size_t width = (size_t)columns->widths[i];

		if (!width)
			continue;
		if (i == TCS_COVERAGE_FUNCTIONS && function) {
			put_number(out, function->count, width - strlen(" calls"),
				   function->count == 1 ? " call   " : " calls  ");
		} else {
			put_ratio(out, &totals->of[i], width);
			put(out, "  ");
		}
		if (i == TCS_COVERAGE_LINES && columns->unproven)
			put_number(out, totals->unproven, 8, "  ");
		if (i == TCS_COVERAGE_BRANCHES && columns->hidden)
			put_number(out, totals->hidden, 6, "  ");
	}
}

static struct columns put_heading(struct writer *out, const struct tcs_coverage *coverage)
{
	static const char *const headings[] = { "Lines",        "Functions",  "Branches",
						"Instructions", "Conditions", "MC/DC" };
	struct columns columns = { .out = out,
				   .unproven = coverage->totals.unproven,
				   .hidden = coverage->totals.hidden };
	uint64_t most_calls = 0;

	for (size_t i = 0; i < coverage->functions.count; i++)
		most_calls = MAX(most_calls, coverage->functions.items[i]->count);
	for (size_t i = 0; i < METRIC_COUNT; i++) {
		const struct tcs_coverage_count *ratio = &coverage->totals.of[i];
		int width = digits(ratio->covered) + digits(ratio->total) + (int)strlen("/ 100.0%");
		bool has_hidden = i == TCS_COVERAGE_BRANCHES && columns.hidden;

		if (!ratio->total && !has_hidden)
			continue;
		if (i == TCS_COVERAGE_FUNCTIONS)
			width = MAX(width, digits(most_calls) + (int)strlen(" calls"));
		columns.widths[i] = MAX(width, (int)strlen(headings[i]));
		tcsi_put_format(out, "%*s  %s", columns.widths[i], headings[i],
				i == TCS_COVERAGE_LINES && columns.unproven ? "Unproven  " : "");
		put(out, has_hidden ? "Hidden  " : "");
	}
	put(out, "Name\n");
	return columns;
}

static void put_file(const struct columns *columns, const struct covered_file *file)
{
	struct writer *out = columns->out;

	put_row(columns, &file->totals, NULL);
	tcsi_put_name(out, file->path ? file->path : tcs_image_name(file->object->image));
	put(out, file->path ? "\n" : " (without source)\n");
	/* Beside code with source, these are start-up code and static libraries. */
	if (!file->path && file->object->has_lines)
		return;
	for (size_t i = 0; i < file->function_count; i++) {
		const struct covered_function *function = file->functions[i];

		if (function->uncounted)
			continue;
		put_row(columns, &function->totals, function);
		put(out, "  ");
		tcsi_put_function_name(out, function->name);
		put(out, "\n");
	}
}

static void put_kinds_of_branch(struct writer *out, const struct totals *totals)
{
	const uint64_t *branches = totals->branches;

	if (totals->of[TCS_COVERAGE_BRANCHES].total || totals->hidden)
		tcsi_put_format(out,
				"\nConditional branches: %" PRIu64 " went both ways, %" PRIu64
				" only taken, %" PRIu64 " only not taken, %" PRIu64
				" never reached\n",
				branches[OUTCOMES_BOTH], branches[OUTCOMES_TAKEN],
				branches[OUTCOMES_NOT_TAKEN], branches[OUTCOMES_NEITHER]);
	if (totals->cases.total)
		tcsi_put_format(out, "Cases of jump tables: %" PRIu64 " of %" PRIu64 " taken\n",
				totals->cases.covered, totals->cases.total);
	if (totals->hidden)
		tcsi_put_format(out,
				"Hidden: %" PRIu64 " condition%s with unknown outcomes, in no "
				"percentage of branches\n",
				totals->hidden, plural(totals->hidden));
}

static void put_missed_lines(struct writer *out, const struct tcs_coverage *coverage)
{
	const struct covered_line *lines = table_entry(&coverage->lines, 0);
	const char *heading = "\nChanged lines that did not run:\n";

	for (size_t first = 0, end = 1; first < coverage->lines.count; first = end++) {
		const struct covered_line *line = &lines[first];

		if (line_hits(coverage, line))
			continue;
		while (end < coverage->lines.count && lines[end].key.file == line->key.file &&
		       lines[end].key.number == line->key.number + (end - first) &&
		       !line_hits(coverage, &lines[end]) &&
		       line_is_unproven(&lines[end]) == line_is_unproven(line))
			end++;
		tcsi_put_format(out, "%s  ", heading);
		heading = "";
		tcsi_put_name(out, line->key.file->path);
		tcsi_put_format(out, ":%" PRIuPTR, line->key.number);
		if (end - first > 1)
			tcsi_put_format(out, "-%" PRIuPTR, lines[end - 1].key.number);
		put(out, line_is_unproven(line) ? " (unproven)\n" : "\n");
	}
}

void tcsi_put_coverage_summary(struct writer *out, const struct tcs_coverage *coverage)
{
	static const char *const total_names[] = {
		[TCS_COVERAGE_EXACT] = "Total\n",
		[TCS_COVERAGE_LOWER_BOUND] = "Total (a lower bound)\n",
		[TCS_COVERAGE_UNCERTAIN] = "Total (uncertain)\n",
	};
	struct columns columns;
	const char *test;

	tcsi_put_coverage_preamble(out, coverage);
	if (!coverage->reported.count)
		return;
	put(out, "\n");
	columns = put_heading(out, coverage);
	for (size_t i = 0; i < coverage->reported.count; i++)
		put_file(&columns, coverage->reported.items[i]);
	put(out, "\n");
	if (coverage->reported.items[0]->path &&
	    !coverage->reported.items[coverage->reported.count - 1]->path) {
		put_row(&columns, &coverage->with_source, NULL);
		put(out, "Total with source (as --include '*' gives)\n");
	}
	put_row(&columns, &coverage->totals, NULL);
	put(out, total_names[coverage->accuracy]);
	put_kinds_of_branch(out, &coverage->totals);
	if (coverage->only_changed && coverage->lines.count)
		put_missed_lines(out, coverage);
	for (size_t i = 0; (test = tcsi_test_at(coverage, coverage, i)); i++) {
		put(out, i ? "  " : "\nTests that ran this code:\n  ");
		tcsi_put_name(out, test);
		put(out, "\n");
	}
}
