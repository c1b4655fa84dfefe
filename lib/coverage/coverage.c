// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "coverage/model.h"
#include "image/image_private.h"
#include "pass/pass.h"
#include "pass/restore.h"
#include "util/sized.h"

/* The size of the first release's settings: no caller can have smaller ones. */
#define SMALLEST_SETTINGS (offsetof(struct tcs_coverage_settings, exclude) + sizeof(void *))

static bool copy_globs(struct strings *to, const char *const *from)
{
	for (; from && *from; from++) {
		/* A shell completes a folder's name with a slash. */
		char *copy = strndup(*from, (size_t)trimmed_length(*from));

		if (!copy || !ARRAY_PUSH(to, copy)) {
			free(copy);
			return false;
		}
	}
	return true;
}

static bool is_used(const struct tcs_coverage *coverage, const char *glob)
{
	for (size_t i = 0; i < coverage->files.count; i++)
		if (coverage->files.items[i]->path &&
		    tcsi_glob_matches(glob, coverage->files.items[i]->path))
			return true;
	return false;
}

static void note_unused(const struct tcs_coverage *coverage, const char *option,
			const struct strings *globs)
{
	for (size_t i = 0; i < globs->count; i++)
		if (!is_used(coverage, globs->items[i]))
			tcsi_warn(tcsi_pass_notes(coverage->decoder),
				  "%s '%s' matches no source file", option, globs->items[i]);
}

static void note_objects(const struct tcs_coverage *coverage)
{
	struct notes *notes = tcsi_pass_notes(coverage->decoder);
	const char *estimated = NULL, *without_lines = NULL;
	size_t estimated_count = 0, without_count = 0;

	for (size_t i = 0; i < coverage->objects.list.count; i++) {
		const struct binary *object = &coverage->objects.list.items[i];

		if (object->in_scope && object->estimated && !estimated_count++)
			estimated = tcs_image_name(object->image);
		if (object->in_scope && !object->has_lines && !tcsi_has_zstd_lines(object->image) &&
		    !without_count++)
			without_lines = tcs_image_name(object->image);
	}
	if (without_lines)
		tcsi_note(notes,
			  "no line tables in %s%s; for source lines, give --elf a build with -g or "
			  "its debug file",
			  without_lines, without_count > 1 ? " and others" : "");
	if (estimated)
		tcsi_warn(notes,
			  "no mapping symbols tell code from data in %s%s, so the totals are "
			  "estimates; give --elf the unstripped file",
			  estimated, estimated_count > 1 ? " and others" : "");
}

/* By default, a binary is left out for want of line tables, which its debug file would have had. */
static void note_left_out(const struct tcs_coverage *coverage)
{
	char names[200] = "";
	size_t count = 0;

	for (size_t i = 0;
	     coverage->objects.rule != SCOPE_NAMED && i < coverage->objects.list.count; i++) {
		const struct binary *object = &coverage->objects.list.items[i];

		if (object->ran && !object->in_scope && object->image->lacks_debug_file &&
		    !tcsi_is_language_runtime(tcs_image_name(object->image)) && count++ < 4)
			tcsi_append(names, sizeof(names), "%s%s", *names ? ", " : "",
				    tcs_image_name(object->image));
	}
	if (count)
		tcsi_warn(
			tcsi_pass_notes(coverage->decoder),
			"the totals leave out %s%s, whose debug information is missing; give that, "
			"or name the binaries to measure with --object",
			names, count > 4 ? " and others" : "");
}

static void note_accuracy(const struct tcs_coverage *coverage)
{
	struct notes *notes = tcsi_pass_notes(coverage->decoder);
	const struct covered_file *stale = tcsi_find_stale_file(coverage, false);
	const char *unverified = NULL;
	size_t count = 0;

	for (size_t i = 0; i < coverage->objects.list.count; i++)
		if (coverage->objects.list.items[i].unverified && !count++)
			unverified = tcs_image_name(coverage->objects.list.items[i].image);
	if (stale && coverage->accuracy != TCS_COVERAGE_UNCERTAIN)
		tcsi_warn(notes, STALE_SOURCE, stale->path, stale->misfit_line);
	if (unverified)
		tcsi_note(notes,
			  "only the trace vouches for %s%s: the input has neither its build ID nor "
			  "an equal copy of its code, so make sure that it is the build that ran",
			  unverified, count > 1 ? " and others" : "");
	if (coverage->untold_paths)
		tcsi_warn(notes,
			  "MC/DC is a lower bound: %" PRIu64 " path%s through decisions had a gap, "
			  "or the sources could not be read when the counts were saved",
			  coverage->untold_paths, plural(coverage->untold_paths));
	if (coverage->accuracy == TCS_COVERAGE_UNCERTAIN)
		tcsi_warn(notes, "coverage may be too high or too low: %s", coverage->doubt);
	else if (coverage->accuracy == TCS_COVERAGE_LOWER_BOUND)
		tcsi_warn(notes, "the decode is incomplete, so coverage is a lower bound");
}

static struct tcs_error *explain_empty(const struct tcs_coverage *coverage)
{
	const char *example = coverage->files.count ? coverage->files.items[0]->path : NULL;

	if (coverage->excluded_lines)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "LCOV_EXCL markers exclude every line; give --no-markers");
	if (example)
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "--include and --exclude leave no source file; they are matched "
				  "against paths such as %s",
				  example);
	if (coverage->include.count)
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"--include chooses source files, and the objects in scope have no "
			"line tables; give --elf a build with -g, or use --object");
	return tcsi_error(TCS_ERROR_NOTHING_DECODED,
			  "the objects in scope hold no instructions; choose others with --object");
}

static struct tcs_error *check_changes(struct tcs_coverage *coverage)
{
	struct tcs_error *error = tcsi_changes_check(coverage);

	if (!error && (!coverage->files.count || !coverage->files.items[0]->path))
		return tcsi_error(
			TCS_ERROR_ARGUMENT,
			"--changed chooses source lines, and the objects in scope have no "
			"line tables; give --elf a build with -g");
	if (!error && !coverage->reported.count)
		tcsi_note(tcsi_pass_notes(coverage->decoder),
			  "no changed line has code in the binaries in scope");
	return error;
}

static struct tcs_error *build(struct tcs_coverage *coverage,
			       const struct tcs_coverage_settings *settings)
{
	struct binaries *objects = &coverage->objects;
	struct tcs_error *error;

	if (!copy_globs(&coverage->include, settings->include) ||
	    !copy_globs(&coverage->exclude, settings->exclude) ||
	    (settings->changes && !tcsi_changes_begin(coverage, settings->changes)) ||
	    !tcsi_binaries_collect(objects, coverage->decoder))
		return tcsi_error_memory();
	error = tcsi_binaries_choose(objects, settings->objects);
	for (size_t i = 0; !error && i < objects->list.count; i++)
		if (objects->list.items[i].in_scope)
			error = tcsi_coverage_add_object(coverage, &objects->list.items[i]);
	if (error)
		return error;
	if (!tcsi_coverage_complete(coverage) || !tcsi_attribute_tests(coverage) ||
	    !tcsi_coverage_assess(coverage, settings->objects))
		return tcsi_error_memory();
	if (coverage->only_changed)
		error = check_changes(coverage);
	else if (!coverage->reported.count)
		error = explain_empty(coverage);
	if (error)
		return error;
	note_unused(coverage, "--include", &coverage->include);
	note_unused(coverage, "--exclude", &coverage->exclude);
	note_objects(coverage);
	note_left_out(coverage);
	note_accuracy(coverage);
	return tcsi_pass_notes(coverage->decoder)->out_of_memory ? tcsi_error_memory() : NULL;
}

struct tcs_error *tcs_coverage_new(struct tcs_decoder *decoder,
				   const struct tcs_coverage_settings *settings,
				   struct tcs_coverage **result)
{
	struct tcs_coverage_settings copy = { 0 };
	struct tcs_coverage *coverage;
	struct tcs_error *error = NULL;

	*result = NULL;
	if (settings)
		error = tcsi_copy_sized(&copy, sizeof(copy), settings, SMALLEST_SETTINGS,
					"tcs_coverage_settings");
	if (!error)
		error = tcsi_check_flags(copy.flags,
					 TCS_COVERAGE_ACCEPT_UNPROVEN | TCS_COVERAGE_NO_MARKERS |
						 TCS_COVERAGE_MCDC_PATHS,
					 __func__);
	if (!error && copy.flags & TCS_COVERAGE_MCDC_PATHS)
		error = tcsi_trace_decisions(decoder);
	if (!error)
		error = tcs_decoder_count(decoder);
	if (error)
		return error;
	coverage = malloc(sizeof(*coverage));
	if (!coverage)
		return tcsi_error_memory();
	*coverage = (struct tcs_coverage){
		.decoder = decoder,
		.capture = tcsi_pass_capture(decoder),
		.health = *tcs_decoder_health(decoder),
		.notes = tcsi_notes_link(tcsi_pass_notes(decoder)),
		.flags = copy.flags,
		.units = TABLE_OF(struct covered_unit, const void *),
		.lines = TABLE_OF(struct covered_line, struct line_key),
		.test_runs = TABLE_OF(struct test_run, struct test_run),
		.files_by_pointer = TABLE_OF(struct known_path, const void *),
	};
	error = coverage->notes ? build(coverage, &copy) : tcsi_error_memory();
	coverage->decoder = NULL;
	error = tcsi_first_error(tcsi_finder_check_files(coverage->capture->finder), error);
	if (error)
		tcs_coverage_free(coverage);
	else
		*result = coverage;
	return error;
}

struct tcs_error *tcs_coverage_set_test(struct tcs_decoder *decoder, const char *name)
{
	struct tcs_error *error = tcsi_refuse_if_begun(decoder);
	struct restored *restored = tcsi_pass_restored(decoder);

	if (error)
		return error;
	if (!*name || strlen(name) > SAVED_LONGEST_TEXT)
		return tcsi_error(TCS_ERROR_ARGUMENT, "give the test a name of 1 to %d bytes",
				  SAVED_LONGEST_TEXT);
	restored->test = tcsi_intern(&tcsi_pass_capture(decoder)->saved_texts, strdup(name));
	return restored->test ? NULL : tcsi_error_memory();
}

static void keep(void *node)
{
	(void)node;
}

void tcs_coverage_free(struct tcs_coverage *coverage)
{
	if (!coverage)
		return;
	tdestroy(coverage->file_tree, keep);
	tdestroy(coverage->function_tree, keep);
	for (size_t i = 0; i < coverage->files.count; i++) {
		free(coverage->files.items[i]->path);
		free(coverage->files.items[i]->line_flags.items);
		free(coverage->files.items[i]->indents.items);
		free(coverage->files.items[i]);
	}
	tcsi_pool_clear(&coverage->pool);
	free(coverage->files.items);
	free(coverage->reported.items);
	free(coverage->functions.items);
	free(coverage->traits.items);
	free(coverage->runs.items);
	free(coverage->stretches.items);
	free(coverage->cases.items);
	free(coverage->thunks.items);
	tcsi_table_clear(&coverage->lines);
	tcsi_table_clear(&coverage->units);
	tcsi_table_clear(&coverage->files_by_pointer);
	tcsi_binaries_clear(&coverage->objects);
	tcsi_strings_clear(&coverage->include);
	tcsi_strings_clear(&coverage->exclude);
	tcsi_strings_clear(&coverage->unmeasured);
	free(coverage->matches);
	decisions_clear(&coverage->decisions);
	tcsi_table_clear(&coverage->test_runs);
	free(coverage->doubt);
	tcsi_notes_unlink(coverage->notes);
	free(coverage);
}

enum tcs_coverage_accuracy tcs_coverage_accuracy(const struct tcs_coverage *coverage)
{
	return coverage->accuracy;
}

uint64_t tcs_coverage_hidden(const struct tcs_coverage *coverage)
{
	return coverage->totals.hidden;
}

const struct tcs_coverage_count *tcs_coverage_total(const struct tcs_coverage *coverage,
						    enum tcs_coverage_metric metric)
{
	return (unsigned)metric < metric_count(coverage) ? &coverage->totals.of[metric] : NULL;
}
