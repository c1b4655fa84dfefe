// SPDX-License-Identifier: BSD-3-Clause
/* The instructions and source lines of the page's hottest functions. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/annotation.h"
#include "export/html/html.h"
#include "export/reports/annotation_text.h"
#include "image/source/text.h"
#include "pass/pass.h"

#define MOST_FUNCTIONS 100
#define ENOUGH_ROWS 20000
#define LONGEST_UNRUN 12 /* rows; a longer stretch that never ran becomes one row */
#define CONTEXT_LINES 2
#define LONGEST_LINE 240

struct source_line {
	size_t file; /* its place among the listing's */
	size_t number;
};

struct lister {
	struct writer *out;
	const struct page *page;
	struct source_text *sources;
	struct annotator *annotator;
	struct table files, lines, scopes; /* of the current listing */
	size_t rows; /* of all listings */
};

/* Notes the line and its neighbours for put_source(), and writes which it is. */
static void put_line_members(struct lister *lister, const char *path, unsigned number)
{
	const char **file = tcsi_table_get(&lister->files, &path);
	struct source_line line = { .number = MAX(number, CONTEXT_LINES + 1) - CONTEXT_LINES };

	if (!file) {
		lister->out->failure = ENOMEM;
		return;
	}
	line.file = table_index(&lister->files, file);
	for (size_t i = 0; i <= 2 * (size_t)CONTEXT_LINES; i++, line.number++)
		if (!tcsi_table_get(&lister->lines, &line))
			lister->out->failure = ENOMEM;
	tcsi_json_number(lister->out, "file", line.file);
	tcsi_json_number(lister->out, "line", number);
}

/* Notes the scope for put_scopes(), and writes its place there. */
static void put_scope_member(struct lister *lister, const char *key,
			     const struct inline_scope *scope)
{
	const void *entry = tcsi_table_get(&lister->scopes, &scope);

	if (entry)
		tcsi_json_number(lister->out, key, table_index(&lister->scopes, entry));
	else
		lister->out->failure = ENOMEM;
}

/* Each is a call that was inlined, with the line of that call. The table grows meanwhile. */
static void put_scopes(struct lister *lister, const struct tcs_image *image)
{
	struct writer *out = lister->out;

	tcsi_json_begin_array(out, "scopes");
	for (size_t i = 0; i < lister->scopes.count; i++) {
		const struct inline_scope *scope =
			*(const struct inline_scope **)table_entry(&lister->scopes, i);

		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_put_page_label(out, lister->page, scope->name, TCS_FRAME_INLINED, image);
		if (scope->call_file)
			put_line_members(lister, scope->call_file, scope->call_line);
		if (scope->outer)
			put_scope_member(lister, "outer", scope->outer);
		tcsi_json_end_object(out);
	}
	tcsi_json_end_array(out);
	tcsi_table_clear(&lister->scopes);
}

/* A branch within the function has only its offset there, as in "<+0x1c>". */
static void put_text(struct writer *out, const struct annotated_row *row,
		     const struct tcs_function *function)
{
	tcsi_json_begin_string(out, "text");
	if (row->target_name == function->name && row->target != function->start) {
		tcsi_put_name_start(out, row->text, row->target_name_at);
		tcsi_put_name(out, row->text + row->target_name_at + strlen(row->target_name));
	} else {
		tcsi_put_row_text(out, row);
	}
	tcsi_json_end_string(out);
}

static void put_row(struct lister *lister, const struct annotated_row *row,
		    const struct tcs_function *function)
{
	struct writer *out = lister->out;

	tcsi_json_number(out, "count", row->count);
	if (row->cycles)
		tcsi_json_number(out, "cycles", row->cycles);
	tcsi_json_address(out, "address", row->address);
	put_text(out, row, function);
	if (row->file)
		put_line_members(lister, row->file, row->line);
	if (row->scope)
		put_scope_member(lister, "scope", row->scope);
	if (row->conditional) {
		tcsi_json_number(out, "taken", row->taken);
		tcsi_json_number(out, "not_taken", row->not_taken);
	}
	if (row->suspect)
		tcsi_json_number(out, "suspect", row->suspect);
}

static void put_rows(struct lister *lister, const struct annotation *annotation,
		     const struct tcs_function *function)
{
	const struct annotated_row *rows = annotation->rows.items;
	size_t count = annotation->rows.count;

	tcsi_json_begin_array(lister->out, "rows");
	for (size_t i = 0; i < count; lister->rows++) {
		size_t end = i;

		while (end < count && !rows[end].count)
			end++;
		json_break_line(lister->out);
		tcsi_json_begin_object(lister->out, NULL);
		if (end - i > LONGEST_UNRUN) {
			tcsi_json_number(lister->out, "count", 0);
			tcsi_json_number(lister->out, "skipped",
					 rows[end - 1].address + rows[end - 1].size -
						 rows[i].address);
			i = end;
		} else {
			put_row(lister, &rows[i++], function);
		}
		tcsi_json_end_object(lister->out);
	}
	tcsi_json_end_array(lister->out);
}

/* "source" has [file, number, text] for each line that could be read. */
static void put_source(struct lister *lister, const struct tcs_image *image)
{
	const char **files = (const char **)lister->files.entries;
	struct writer *out = lister->out;

	tcsi_json_begin_array(out, "files");
	for (size_t i = 0; i < lister->files.count; i++)
		tcsi_json_string(out, NULL, files[i]);
	tcsi_json_end_array(out);
	tcsi_json_begin_array(out, "source");
	for (size_t i = 0; i < lister->lines.count; i++) {
		const struct source_line *line = table_entry(&lister->lines, i);
		const char *text = tcsi_source_text_line(lister->sources, image, files[line->file],
							 (unsigned)line->number);

		if (!text)
			continue;
		json_break_line(out);
		tcsi_json_begin_array(out, NULL);
		tcsi_json_number(out, NULL, line->file);
		tcsi_json_number(out, NULL, line->number);
		tcsi_json_begin_string(out, NULL);
		tcsi_put_name_start(out, text, LONGEST_LINE);
		tcsi_json_end_string(out);
		tcsi_json_end_array(out);
	}
	tcsi_json_end_array(out);
	tcsi_table_clear(&lister->files);
	tcsi_table_clear(&lister->lines);
}

static struct tcs_error *put_listings(struct lister *lister)
{
	struct tcs_error *error = NULL;
	struct writer *out = lister->out;

	tcsi_json_begin_array(out, "listings");
	for (size_t i = 0; !error && i < MOST_FUNCTIONS && lister->rows < ENOUGH_ROWS; i++) {
		const struct hot_function *hot = tcsi_annotator_function_at(lister->annotator, i);
		struct annotation annotation = { 0 };

		if (!hot)
			break;
		json_break_line(out);
		tcsi_json_begin_object(out, NULL);
		tcsi_put_page_label(out, lister->page, hot->function->name, TCS_FRAME_FUNCTION,
				    hot->image);
		error = tcsi_annotate(lister->annotator, hot->image, hot->function, &annotation);
		if (!error)
			put_rows(lister, &annotation, hot->function);
		put_scopes(lister, hot->image);
		put_source(lister, hot->image);
		tcsi_json_end_object(out);
		tcsi_annotation_clear(&annotation);
	}
	tcsi_json_end_array(out);
	return error;
}

struct tcs_error *tcsi_put_page_listings(struct writer *out, const struct page *page)
{
	struct tcs_decoder *decoder = page->request->decoder;
	struct lister lister = { .out = out,
				 .page = page,
				 .scopes = TABLE_OF(const void *, const void *),
				 .sources =
					 tcsi_source_text_new(tcsi_pass_capture(decoder)->finder),
				 .files = TABLE_OF(const char *, const char *),
				 .lines = TABLE_OF(struct source_line, struct source_line) };
	struct tcs_error *error =
		lister.sources ? tcsi_annotator_new(&lister.annotator) : tcsi_error_memory();
	const struct tcs_count *count;

	for (size_t i = 0; !error && (count = tcsi_page_count_at(page, i)); i++)
		if (!tcsi_annotator_add(lister.annotator, count))
			error = tcsi_error_memory();
	if (!error)
		error = put_listings(&lister);
	if (!error)
		tcsi_source_text_note(lister.sources, tcsi_pass_notes(decoder));
	tcsi_annotator_free(lister.annotator);
	tcsi_source_text_free(lister.sources);
	return error;
}
