// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <stdlib.h>

#include "export/coverage/formats.h"
#include "image/image.h"
#include "image/paths.h"

struct document {
	struct writer *out;
	const struct tcs_coverage *coverage;
	struct disassembler *disassembler;
};

static void put_kinds_of_branch(struct writer *out, const struct totals *totals)
{
	static const char *const outcomes[] = { "neither", "taken_only", "not_taken_only", "both" };

	for (size_t i = 0; i < COUNT_OF(outcomes); i++)
		tcsi_json_number(out, outcomes[i], totals->branches[i]);
	tcsi_json_number(out, "cases", totals->cases.total);
	tcsi_json_number(out, "cases_covered", totals->cases.covered);
	tcsi_json_number(out, "hidden", totals->hidden);
}

static void put_totals(const struct document *document, const struct totals *totals,
		       bool with_functions)
{
	struct writer *out = document->out;

	for (size_t i = 0; i < metric_count(document->coverage); i++) {
		if (i == TCS_COVERAGE_FUNCTIONS && !with_functions)
			continue;
		tcsi_json_begin_object(out, tcsi_metric_names[i]);
		tcsi_json_number(out, "total", totals->of[i].total);
		tcsi_json_number(out, "covered", totals->of[i].covered);
		if (i == TCS_COVERAGE_LINES)
			tcsi_json_number(out, "unproven", totals->unproven);
		if (i >= TCS_COVERAGE_CONDITIONS)
			tcsi_json_number(out, "unrecovered", totals->unrecovered);
		if (i == TCS_COVERAGE_BRANCHES)
			put_kinds_of_branch(out, totals);
		tcsi_json_end_object(out);
	}
}

static void put_tests(const struct document *document, const void *owner)
{
	const char *test;

	if (!tcsi_test_at(document->coverage, owner, 0))
		return;
	tcsi_json_begin_array(document->out, "tests");
	for (size_t i = 0; (test = tcsi_test_at(document->coverage, owner, i)); i++)
		tcsi_json_string(document->out, NULL, test);
	tcsi_json_end_array(document->out);
}

static void put_cases(struct writer *out, const struct covered_case *one)
{
	tcsi_json_begin_array(out, "cases");
	for (; one; one = next_case(one)) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_address(out, "target", one->target);
		tcsi_json_number(out, "count", one->count);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_code(const struct document *document, struct chain code)
{
	const struct tcs_coverage *coverage = document->coverage;
	struct writer *out = document->out;

	if (!document->disassembler || !code.first)
		return;
	tcsi_json_begin_array(out, "code");
	for (struct covered_instruction instruction = first_instruction(coverage, code);
	     instruction.number; instruction = next_instruction(coverage, &instruction)) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(
			out, "object",
			tcs_image_name(coverage->objects.list.items[instruction.object].image));
		tcsi_json_address(out, "address", instruction.address);
		tcsi_json_number(out, "count", instruction.count);
		if (instruction.is_branch) {
			tcsi_json_number(out, "taken", instruction.taken);
			tcsi_json_number(out, "not_taken", instruction.count - instruction.taken);
		}
		if (instruction.cases)
			put_cases(out, first_case(coverage, &instruction));
		if (instruction.hides)
			tcsi_json_bool(out, "hidden", true);
		tcsi_json_begin_string(out, "text");
		tcsi_put_covered_text(out, coverage, document->disassembler, &instruction);
		tcsi_json_end_string(out);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_function(const struct document *document, const struct covered_function *function)
{
	struct writer *out = document->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "name", function->name);
	if (function->file->path)
		tcsi_json_number(out, "line", function->line);
	else
		tcsi_json_address(out, "address", function->address);
	tcsi_json_number(out, "count", function->count);
	if (function->uncounted)
		tcsi_json_bool(out, "counted", false);
	put_totals(document, &function->totals, false);
	put_tests(document, function);
	put_code(document, function->code);
	tcsi_json_end_object(out);
}

static void put_file(const struct document *document, const struct covered_file *file)
{
	struct writer *out = document->out;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, file->path ? "path" : "object",
			 file->path ? file->path : tcs_image_name(file->object->image));
	put_totals(document, &file->totals, true);
	if (document->coverage->flags & TCS_COVERAGE_MCDC_PATHS)
		tcsi_put_json_decisions(out, document->coverage, file);
	tcsi_json_begin_array(out, "by_function");
	for (size_t i = 0; i < file->function_count; i++)
		put_function(document, file->functions[i]);
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "by_line");
	for (size_t i = 0; i < file->line_count; i++) {
		const struct covered_line *line = &file->lines[i];

		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "line", line->key.number);
		tcsi_json_number(out, "count", line_hits(document->coverage, line));
		if (line_is_unproven(line))
			tcsi_json_bool(out, "unproven", true);
		put_tests(document, line);
		put_code(document, line->code);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_json_end_object(out);
}

static void put_objects(struct writer *out, const char *key, const struct binaries *objects,
			bool in_scope)
{

	tcsi_json_begin_array(out, key);
	for (size_t i = 0; i < objects->list.count; i++) {
		const struct binary *object = &objects->list.items[i];
		const struct build_id *id = tcsi_image_build_id(object->image);

		if (object->in_scope != in_scope || (!in_scope && !object->ran))
			continue;
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "name", tcs_image_name(object->image));
		tcsi_json_string(out, "path", tcs_image_path(object->image));
		if (tcsi_build_id_known(id))
			tcsi_json_string(out, "build_id", tcsi_build_id_text(id).text);
		if (object->estimated)
			tcsi_json_bool(out, "estimated", true);
		if (object->is_system && !in_scope)
			tcsi_json_bool(out, "system", true);
		if (object->unverified)
			tcsi_json_bool(out, "unverified", true);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

static void put_strings(struct writer *out, const char *key, const struct strings *list)
{
	tcsi_json_begin_array(out, key);
	for (size_t i = 0; i < list->count; i++)
		tcsi_json_string(out, NULL, list->items[i]);
	tcsi_json_end_array(out);
}

static void put_changed(struct writer *out, const struct tcs_coverage *coverage)
{
	tcsi_json_begin_object(out, "changed");
	tcsi_json_begin_array(out, "missed");
	for (size_t i = 0; i < coverage->lines.count; i++) {
		const struct covered_line *line = table_entry(&coverage->lines, i);

		if (line_hits(coverage, line))
			continue;
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "path", line->key.file->path);
		tcsi_json_number(out, "line", line->key.number);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	put_strings(out, "unmeasured", &coverage->unmeasured);
	tcsi_json_end_object(out);
}

static void put_units(struct writer *out, const struct tcs_coverage *coverage)
{

	tcsi_json_begin_array(out, "units");
	for (size_t i = 0; i < coverage->units.count; i++) {
		const struct covered_unit *unit = table_entry(&coverage->units, i);
		char *path;

		if (!unit->in_scope)
			continue;
		path = tcsi_path_tidy(unit->name, true); /* as the files' paths are */
		if (!path) {
			out->failure = ENOMEM;
			return;
		}
		tcsi_json_begin_object(out, NULL);
		tcsi_json_string(out, "path", path);
		free(path);
		tcsi_json_string(out, "object", tcs_image_name(unit->object->image));
		if (unit->optimisation != OPTIMISATION_UNKNOWN)
			tcsi_json_bool(out, "optimised", unit->optimisation == OPTIMISATION_ON);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
}

void tcsi_put_coverage_json(struct writer *out, const struct tcs_coverage *coverage,
			    struct disassembler *disassembler)
{
	static const char *const rules[] = {
		[SCOPE_NAMED] = "named",
		[SCOPE_LINE_TABLES] = "line-tables",
		[SCOPE_MAIN_PROGRAM] = "main-program",
		[SCOPE_ALL_THAT_RAN] = "all-that-ran",
	};
	const struct tcs_health *health = &coverage->health;
	struct document document = { out, coverage, disassembler };

	tcsi_json_begin_object(out, NULL);
	tcsi_json_bool(out, "lower_bound", coverage->accuracy == TCS_COVERAGE_LOWER_BOUND);
	if (coverage->accuracy == TCS_COVERAGE_UNCERTAIN)
		tcsi_json_string(out, "uncertain", coverage->doubt);
	put_totals(&document, &coverage->totals, true);
	put_tests(&document, coverage);
	tcsi_put_health(out, health);
	tcsi_json_begin_object(out, "scope");
	tcsi_json_string(out, "rule", rules[coverage->objects.rule]);
	put_objects(out, "objects", &coverage->objects, true);
	put_objects(out, "left_out", &coverage->objects, false);
	put_strings(out, "include", &coverage->include);
	put_strings(out, "exclude", &coverage->exclude);
	tcsi_json_number(out, "excluded_lines", coverage->excluded_lines);
	tcsi_json_end_object(out);
	if (coverage->only_changed)
		put_changed(out, coverage);
	put_units(out, coverage);
	tcsi_json_begin_array(out, "files");
	for (size_t i = 0; i < coverage->reported.count; i++)
		put_file(&document, coverage->reported.items[i]);
	tcsi_json_end_array(out);
	tcsi_json_end_document(out);
}
