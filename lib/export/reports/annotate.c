// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/objects.h"
#include "export/formats.h"
#include "export/limits.h"
#include "export/reports/annotation_text.h"
#include "image/functions/wanted.h"
#include "pass/pass.h"

#define HOTTEST 10

struct report {
	const struct request *request;
	struct annotator *annotator;
	struct source_text *sources;
	uint64_t instructions;
	const struct cycle_totals *shared;
	ARRAY(const struct hot_function *) chosen;
	struct wanted wanted;
	struct row_limit limit;
};

static bool in_object(const struct report *report, const struct hot_function *function)
{
	const char *object = report->request->output.object;

	return !object || tcsi_object_is_named(function->image, object);
}

static struct tcs_error *add_up(struct report *report)
{
	const char *object = report->request->output.object;
	const struct hot_function *function;
	struct objects objects = { 0 };
	struct tcs_error *error = NULL;

	for (size_t i = 0; (function = tcsi_annotator_function_at(report->annotator, i)); i++) {
		report->instructions += function->instructions;
		if (object && !tcsi_objects_add(&objects, function->image, function->instructions))
			error = tcsi_error_memory();
	}
	if (object && !error)
		error = tcsi_objects_check(&objects, object);
	free(objects.list.items);
	return error;
}

static bool is_named(struct report *report, const struct hot_function *hot)
{
	return !report->wanted.text ||
	       tcsi_is_wanted(&report->wanted, hot->function->name, hot->image, hot->function);
}

static bool holds_inlined(struct report *report, const struct hot_function *function)
{
	struct image_inline place = { .end = function->function->start };
	bool holds = false;

	if (is_named(report, function))
		return false;
	while (place.end < function->function->end) {
		place = tcsi_image_inline(function->image, place.end);
		for (const struct inline_scope *scope = place.scope; scope; scope = scope->outer)
			holds |= tcsi_is_wanted(&report->wanted, scope->name, NULL, NULL);
	}
	return holds;
}

static bool choose_by(struct report *report,
		      bool (*matches)(struct report *report, const struct hot_function *function))
{
	const struct hot_function *function;

	for (size_t i = 0; (function = tcsi_annotator_function_at(report->annotator, i)); i++)
		if (in_object(report, function) && matches(report, function) &&
		    tcsi_limit_admits(&report->limit, NULL, function->instructions,
				      function->instructions) &&
		    !ARRAY_PUSH(&report->chosen, function))
			return false;
	return true;
}

static struct tcs_error *choose(struct report *report)
{
	const struct tcs_output *output = &report->request->output;
	size_t named;

	report->limit = tcsi_row_limit(output, report->instructions, 0);
	if (!output->function && !output->top && !output->percent_limit)
		report->limit.most = HOTTEST;
	if (!choose_by(report, is_named))
		return tcsi_error_memory();
	if (!output->function || tcsi_wanted_all_matched(&report->wanted))
		return NULL;
	named = report->chosen.count;
	if (!choose_by(report, holds_inlined))
		return tcsi_error_memory();
	if (!report->chosen.count && !report->limit.left_out && output->object)
		return tcsi_error(TCS_ERROR_NOTHING_DECODED,
				  "no function named '%s' ran in %s; csreport lists those that did",
				  output->function, output->object);
	if (report->chosen.count > named)
		tcsi_note(report->wanted.notes,
			  "%s did not run as a function of its own; showing those that it is "
			  "inlined into",
			  strchr(output->function, '\n') ? "one of these" : output->function);
	return tcsi_wanted_check(&report->wanted);
}

static void put_heading(const struct report *report, const struct hot_function *function,
			const struct annotation *annotation)
{
	const struct annotated_row *first = annotation->rows.items;
	struct writer *out = report->request->out;
	const struct inline_scope *scope = first->scope;
	const char *file = first->file;

	put(out, "\n== ");
	tcsi_put_function_name(out, function->function->name);
	put(out, " in ");
	tcsi_put_name(out, tcs_image_name(function->image));
	tcsi_put_format(out, ": %" PRIu64 " instruction%s, ", function->instructions,
			plural(function->instructions));
	tcsi_put_share(out, function->instructions, report->instructions, 0);
	if (report->shared->counts) {
		tcsi_put_format(out, "; %" PRIu64 " cycle%s, ", function->cycles,
				plural(function->cycles));
		tcsi_put_share(out, function->cycles, report->shared->cycles, 0);
	}
	if (function->function->origin == TCS_FUNCTION_GUESS)
		put(out, "; where it begins and ends is a guess");
	put(out, "\n");
	for (; scope; scope = scope->outer)
		file = scope->call_file;
	if (file) {
		put(out, "# ");
		tcsi_put_name(out, file);
		put(out, "\n");
	}
}

static void put_members(struct writer *out, const struct hot_function *function, bool cycles)
{
	tcsi_json_begin_object(out, NULL);
	tcsi_json_number(out, "self", function->instructions);
	if (cycles)
		tcsi_json_number(out, "self_cycles", function->cycles);
	tcsi_put_function_members(out, function->function);
	tcsi_put_image_members(out, function->image);
	if (function->suspect)
		tcsi_json_number(out, "suspect", function->suspect);
}

static struct tcs_error *put_function(const struct report *report,
				      const struct hot_function *function)
{
	struct writer *out = report->request->out;
	struct annotation annotation;
	struct tcs_error *error =
		tcsi_annotate(report->annotator, function->image, function->function, &annotation);

	if (!error) {
		if (out->json)
			put_members(out, function, report->shared->counts);
		else
			put_heading(report, function, &annotation);
		tcsi_put_annotation(out, report->sources, &annotation, report->shared->counts);
		if (out->json)
			tcsi_json_end_object(out);
	}
	tcsi_annotation_clear(&annotation);
	return error;
}

static struct tcs_error *put_report(const struct report *report)
{
	struct writer *out = report->request->out;
	struct tcs_error *error = NULL;

	if (out->json) {
		tcsi_json_begin_object(out, NULL);
		tcsi_json_number(out, "instructions", report->instructions);
	} else {
		tcsi_put_format(out, "# %" PRIu64 " instruction%s; ", report->instructions,
				plural(report->instructions));
	}
	tcsi_put_health(out, tcs_decoder_health(report->request->decoder));
	tcsi_put_cycles_comment(out, report->shared->cycles, report->shared);
	if (report->shared->counts && !out->json)
		put(out, "\n# Each instruction has its count, and then its cycles.");
	if (out->json)
		tcsi_json_begin_array(out, "functions");
	else
		put(out, "\n");
	if (report->limit.left_out && !out->json)
		tcsi_put_format(
			out, "# The %zu hottest of %zu functions; --function names another.\n",
			report->chosen.count, report->chosen.count + report->limit.left_out);
	for (size_t i = 0; i < report->chosen.count; i++)
		tcsi_expect_name(out, report->chosen.items[i]->function->name);
	for (size_t i = 0; !error && !out->failure && i < report->chosen.count; i++) {
		if (out->json)
			json_break_line(out);
		error = put_function(report, report->chosen.items[i]);
	}
	if (out->json) {
		json_break_line(out);
		tcsi_json_end_array(out);
		tcsi_json_end_document(out);
	}
	tcsi_source_text_note(report->sources, tcsi_pass_notes(report->request->decoder));
	return error;
}

struct tcs_error *tcsi_write_annotate(const struct request *request)
{
	struct report report = {
		.request = request,
		.wanted = wanted_of(request->output.function, tcsi_pass_notes(request->decoder)),
		.shared = tcsi_pass_cycles(request->decoder),
		.sources = tcsi_source_text_new(tcsi_pass_capture(request->decoder)->finder)
	};
	struct tcs_error *error =
		report.sources ? tcsi_annotator_new(&report.annotator) : tcsi_error_memory();

	if (!error)
		error = tcsi_annotator_add_all(report.annotator, request->decoder);
	if (!error)
		error = add_up(&report);
	if (!error)
		error = choose(&report);
	if (!error)
		error = put_report(&report);
	tcsi_annotator_free(report.annotator);
	tcsi_source_text_free(report.sources);
	tcsi_wanted_clear(&report.wanted);
	free(report.chosen.items);
	return error;
}
