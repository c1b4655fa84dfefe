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
		tcsi_put_name(out, row->scope->name);
		put(out, "]");
	}
	if (text) {
		put(out, "  ");
		tcsi_put_name(out, text);
	}
	put(out, "\n");
}

static void put_text_row(struct writer *out, const struct annotated_row *row)
{
	if (row->count)
		tcsi_put_format(out, "%*" PRIu64 "  ", COUNT_COLUMN, row->count);
	else
		tcsi_put_format(out, "%*s  ", COUNT_COLUMN,
				row->kind == ROW_INSTRUCTION ? "." : "");
	tcsi_put_hex(out, row->address);
	put(out, "  ");
	tcsi_put_name(out, row->text);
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
		     const struct annotation *annotation)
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
		put_text_row(out, row);
	}
}

static void put_json_row(struct writer *out, struct source_text *sources,
			 const struct annotated_row *row)
{
	static const char *const types[] = { "insn", "data", "unknown" };
	const char *source = row->file ? source_of(sources, row) : NULL;

	tcsi_put_format(out, "{\"type\":\"%s\"", types[row->kind]);
	tcsi_put_address_member(out, "address", row->address);
	tcsi_put_number_member(out, "size", row->size);
	tcsi_put_string_member(out, "text", row->text);
	if (row->kind == ROW_INSTRUCTION)
		tcsi_put_number_member(out, "count", row->count);
	if (row->conditional) {
		tcsi_put_number_member(out, "taken", row->taken);
		tcsi_put_number_member(out, "not_taken", row->not_taken);
	}
	if (row->suspect)
		tcsi_put_number_member(out, "suspect", row->suspect);
	if (row->has_target)
		tcsi_put_address_member(out, "target", row->target);
	if (row->file) {
		tcsi_put_string_member(out, "file", row->file);
		tcsi_put_number_member(out, "line", row->line);
	}
	if (row->scope)
		tcsi_put_string_member(out, "inlined", row->scope->name);
	if (source)
		tcsi_put_string_member(out, "source", source);
	put(out, "}");
}

void tcsi_put_annotation(struct writer *out, struct source_text *sources,
			 const struct annotation *annotation)
{
	if (!out->json) {
		put_text(out, sources, annotation);
		return;
	}
	put(out, ",\"listing\":[");
	for (size_t i = 0; i < annotation->rows.count; i++) {
		put(out, i ? ",\n" : "\n");
		put_json_row(out, sources, &annotation->rows.items[i]);
	}
	put(out, "\n]");
}
