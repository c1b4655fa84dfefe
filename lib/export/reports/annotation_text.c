// SPDX-License-Identifier: BSD-3-Clause
#include "export/reports/annotation_text.h"

#include <inttypes.h>

#include "image/image_private.h"

#define COUNT_COLUMN 12
#define TEXT_COLUMN 40

static const char *source_of(struct source_text *sources, const struct annotated_row *row)
{
	const char *text = tcsi_source_text_line(sources, row->image, row->file, row->line);

	return text ? text + strspn(text, " \t") : NULL;
}

static void put_source(struct writer *out, struct source_text *sources,
		       const struct annotated_row *row)
{
	const char *text = row->file ? source_of(sources, row) : NULL;

	put(out, "# ");
	if (!row->file) {
		put(out, "no source line\n");
		return;
	}
	tcsi_put_name(out, base_name(row->file));
	tcsi_put_format(out, ":%u", row->line);
	if (row->scope) {
		put(out, " [");
		tcsi_put_function_name(out, row->scope->name);
		put(out, "]");
	}
	if (text) {
		put(out, "  ");
		tcsi_put_name(out, text);
	}
	put(out, "\n");
}

void tcsi_put_row_text(struct writer *out, const struct annotated_row *row)
{
	const char *rest = row->text;

	if (row->target_name) {
		tcsi_put_name_start(out, rest, row->target_name_at);
		tcsi_put_function_name(out, row->target_name);
		rest += row->target_name_at + strlen(row->target_name);
	}
	tcsi_put_name(out, rest);
}

static void put_text_row(struct writer *out, const struct annotated_row *row, bool cycles)
{
	if (row->count)
		tcsi_put_format(out, "%*" PRIu64 "  ", COUNT_COLUMN, row->count);
	else
		tcsi_put_format(out, "%*s  ", COUNT_COLUMN,
				row->kind == ROW_INSTRUCTION ? "." : "");
	if (cycles && row->count)
		tcsi_put_format(out, "%*" PRIu64 "  ", COUNT_COLUMN, row->cycles);
	else if (cycles)
		tcsi_put_spaces(out, COUNT_COLUMN + 2);
	tcsi_put_hex(out, row->address);
	put(out, "  ");
	tcsi_put_row_text(out, row);
	if (row->taken || row->not_taken) {
		tcsi_put_spaces(out, TEXT_COLUMN - MIN(strlen(row->text), TEXT_COLUMN));
		tcsi_put_format(out, "  taken %" PRIu64 ", not taken %" PRIu64, row->taken,
				row->not_taken);
	}
	if (row->suspect)
		tcsi_put_format(out, "  [%" PRIu64 " suspect]", row->suspect);
	put(out, "\n");
}

static void put_text(struct writer *out, struct source_text *sources,
		     const struct annotation *annotation, bool cycles)
{
	struct annotated_row shown = { 0 };

	for (size_t i = 0; i < annotation->rows.count; i++) {
		const struct annotated_row *row = &annotation->rows.items[i];

		if (row->kind == ROW_INSTRUCTION &&
		    (row->file != shown.file || row->line != shown.line ||
		     (row->file && row->scope != shown.scope))) {
			put_source(out, sources, row);
			shown = *row;
		}
		put_text_row(out, row, cycles);
	}
}

static void put_json_row(struct writer *out, struct source_text *sources,
			 const struct annotated_row *row, bool cycles)
{
	static const char *const types[] = { "insn", "data", "unknown" };
	const char *source = row->file ? source_of(sources, row) : NULL;

	tcsi_json_begin_object(out, NULL);
	tcsi_json_string(out, "type", types[row->kind]);
	tcsi_json_address(out, "address", row->address);
	tcsi_json_number(out, "size", row->size);
	tcsi_json_string(out, "text", row->text);
	if (row->kind == ROW_INSTRUCTION)
		tcsi_json_number(out, "count", row->count);
	if (row->kind == ROW_INSTRUCTION && cycles)
		tcsi_json_number(out, "cycles", row->cycles);
	if (row->conditional) {
		tcsi_json_number(out, "taken", row->taken);
		tcsi_json_number(out, "not_taken", row->not_taken);
	}
	if (row->suspect)
		tcsi_json_number(out, "suspect", row->suspect);
	if (row->has_target)
		tcsi_json_address(out, "target", row->target);
	if (row->file) {
		tcsi_json_string(out, "file", row->file);
		tcsi_json_number(out, "line", row->line);
	}
	if (row->scope)
		tcsi_json_string(out, "inlined", row->scope->name);
	if (source)
		tcsi_json_string(out, "source", source);
	tcsi_json_end_object(out);
}

void tcsi_put_annotation(struct writer *out, struct source_text *sources,
			 const struct annotation *annotation, bool cycles)
{
	if (!out->json) {
		put_text(out, sources, annotation, cycles);
		return;
	}
	tcsi_json_begin_array(out, "listing");
	for (size_t i = 0; i < annotation->rows.count; i++) {
		json_break_line(out);
		put_json_row(out, sources, &annotation->rows.items[i], cycles);
	}
	json_break_line(out);
	tcsi_json_end_array(out);
}
