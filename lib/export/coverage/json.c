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

/* Opens an object in an array, up to the value of its first member. */
static void open_item(struct writer *out, bool first, const char *key)
{
	put(out, first ? "{\"" : ",{\"");
	put(out, key);
	put(out, "\":");
}

static void put_totals(struct writer *out, const struct totals *totals, bool with_functions)
{
	static const char *const outcomes[] = { "neither", "taken_only", "not_taken_only", "both" };

	for (size_t i = 0; i < METRIC_COUNT; i++) {
		if (i == TCS_COVERAGE_FUNCTIONS && !with_functions)
			continue;
		put(out, ",\"");
		put(out, tcsi_metric_names[i]);
		put(out, "\":{\"total\":");
		tcsi_put_decimal(out, totals->of[i].total);
		tcsi_put_number_member(out, "covered", totals->of[i].covered);
		if (i == TCS_COVERAGE_LINES)
			tcsi_put_number_member(out, "unproven", totals->unproven);
		for (size_t j = 0; i == TCS_COVERAGE_BRANCHES && j < COUNT_OF(outcomes); j++)
			tcsi_put_number_member(out, outcomes[j], totals->branches[j]);
		put(out, "}");
	}
}

static void put_code(const struct document *document, struct chain code)
{
	const struct tcs_coverage *coverage = document->coverage;
	struct writer *out = document->out;

	if (!document->disassembler || !code.first)
		return;
	put(out, ",\"code\":[");
	for (const struct covered_instruction *instruction = instruction_at(coverage, code.first);
	     instruction; instruction = instruction_at(coverage, instruction->next)) {
		open_item(out, instruction == instruction_at(coverage, code.first), "object");
		tcsi_put_quoted(
			out,
			tcs_image_name(coverage->objects.list.items[instruction->object].image));
		tcsi_put_address_member(out, "address", instruction->address);
		tcsi_put_number_member(out, "count", instruction->count);
		if (instruction->is_branch) {
			tcsi_put_number_member(out, "taken", instruction->taken);
			tcsi_put_number_member(out, "not_taken",
					       instruction->count - instruction->taken);
		}
		put(out, ",\"text\":\"");
		tcsi_put_covered_text(out, coverage, document->disassembler, instruction);
		put(out, "\"}");
	}
	put(out, "]");
}

static void put_function(const struct document *document, const struct covered_function *function,
			 bool first)
{
	struct writer *out = document->out;

	open_item(out, first, "name");
	tcsi_put_quoted(out, function->name);
	if (function->file->path)
		tcsi_put_number_member(out, "line", function->line);
	else
		tcsi_put_address_member(out, "address", function->address);
	tcsi_put_number_member(out, "count", function->count);
	if (function->uncounted)
		tcsi_put_bool_member(out, "counted", false);
	put_totals(out, &function->totals, false);
	put_code(document, function->code);
	put(out, "}");
}

static void put_file(const struct document *document, const struct covered_file *file, bool first)
{
	struct writer *out = document->out;

	open_item(out, first, file->path ? "path" : "object");
	tcsi_put_quoted(out, file->path ? file->path : tcs_image_name(file->object->image));
	put_totals(out, &file->totals, true);
	put(out, ",\"by_function\":[");
	for (size_t i = 0; i < file->function_count; i++)
		put_function(document, file->functions[i], !i);
	put(out, "],\"by_line\":[");
	for (size_t i = 0; i < file->line_count; i++) {
		const struct covered_line *line = &file->lines[i];

		open_item(out, !i, "line");
		tcsi_put_decimal(out, line->key.number);
		tcsi_put_number_member(out, "count", line_hits(document->coverage, line));
		if (line_is_unproven(line))
			tcsi_put_bool_member(out, "unproven", true);
		put_code(document, line->code);
		put(out, "}");
	}
	put(out, "]}");
}

static void put_objects(struct writer *out, const char *key, const struct binaries *objects,
			bool in_scope)
{
	bool first = true;

	tcsi_put_format(out, ",\"%s\":[", key);
	for (size_t i = 0; i < objects->list.count; i++) {
		const struct binary *object = &objects->list.items[i];
		const struct build_id *id = tcsi_image_build_id(object->image);

		if (object->in_scope != in_scope || (!in_scope && !object->ran))
			continue;
		open_item(out, first, "name");
		tcsi_put_quoted(out, tcs_image_name(object->image));
		tcsi_put_string_member(out, "path", tcs_image_path(object->image));
		if (tcsi_build_id_known(id))
			tcsi_put_string_member(out, "build_id", tcsi_build_id_text(id).text);
		if (object->estimated)
			tcsi_put_bool_member(out, "estimated", true);
		if (object->unverified)
			tcsi_put_bool_member(out, "unverified", true);
		put(out, "}");
		first = false;
	}
	put(out, "]");
}

static void put_globs(struct writer *out, const char *key, const struct strings *globs)
{
	tcsi_put_format(out, ",\"%s\":[", key);
	for (size_t i = 0; i < globs->count; i++) {
		put(out, i ? "," : "");
		tcsi_put_quoted(out, globs->items[i]);
	}
	put(out, "]");
}

static void put_units(struct writer *out, const struct tcs_coverage *coverage)
{
	bool first = true;

	put(out, ",\"units\":[");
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
		open_item(out, first, "path");
		tcsi_put_quoted(out, path);
		free(path);
		tcsi_put_string_member(out, "object", tcs_image_name(unit->object->image));
		if (unit->optimisation != OPTIMISATION_UNKNOWN)
			tcsi_put_bool_member(out, "optimised",
					     unit->optimisation == OPTIMISATION_ON);
		put(out, "}");
		first = false;
	}
	put(out, "]");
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
	const struct tcs_health *health = tcs_decoder_health(coverage->decoder);
	struct document document = { out, coverage, disassembler };

	put(out, coverage->accuracy == TCS_COVERAGE_LOWER_BOUND ? "{\"lower_bound\":true"
								: "{\"lower_bound\":false");
	if (coverage->accuracy == TCS_COVERAGE_UNCERTAIN)
		tcsi_put_string_member(out, "uncertain", coverage->doubt);
	put_totals(out, &coverage->totals, true);
	tcsi_put_health(out, health);
	tcsi_put_format(out, ",\"scope\":{\"rule\":\"%s\"", rules[coverage->objects.rule]);
	put_objects(out, "objects", &coverage->objects, true);
	put_objects(out, "left_out", &coverage->objects, false);
	put_globs(out, "include", &coverage->include);
	put_globs(out, "exclude", &coverage->exclude);
	put(out, "}");
	put_units(out, coverage);
	put(out, ",\"files\":[");
	for (size_t i = 0; i < coverage->reported.count; i++)
		put_file(&document, coverage->reported.items[i], !i);
	put(out, "]}\n");
}
