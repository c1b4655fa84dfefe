// SPDX-License-Identifier: BSD-3-Clause
/*
 * Whether a source file is the one that was compiled. GCC records no checksum, but lines that have
 * moved soon put code where the text has only blanks. Columns further in are not compared, since a
 * build that preprocesses first, as with distcc, changes them.
 */
#include "coverage/builder.h"
#include "image/source/text.h"
#include "pass/pass.h"
#include "util/files.h"

#define BLANK_LINE UINT8_MAX

/* Other files get their lines from #line, and their columns from the C that was made of them. */
static bool is_c_file(const char *path)
{
	static const char *const suffixes[] = { ".c",   ".h",  ".cc",  ".cpp",
						".cxx", ".hh", ".hpp", ".hxx" };
	const char *suffix = strrchr(base_name(path), '.');

	for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
		if (!strcmp(suffix, suffixes[i]))
			return true;
	return false;
}

bool tcsi_read_indents(struct covered_file *file, struct source_text *source)
{
	const char *text;

	for (unsigned line = 1; is_c_file(file->path) &&
				(text = tcsi_source_text_line(source, NULL, file->path, line));
	     line++) {
		size_t indent = strspn(text, " \t");

		if (!ARRAY_PUSH(&file->indents,
				text[indent] ? (uint8_t)MIN(indent, BLANK_LINE - 1) : BLANK_LINE))
			return false;
	}
	return true;
}

/* Such a build also moves a system header's macro one column to the left, but no closing brace. */
void tcsi_check_row(struct covered_file *file, const struct source_row *row, bool returns)
{
	unsigned indent =
		row->line <= file->indents.count ? file->indents.items[row->line - 1] : BLANK_LINE;

	if (!file->misfit_line && file->indents.count && row->column &&
	    (indent == BLANK_LINE || row->column < indent + returns))
		file->misfit_line = row->line;
}

/* A prefix map can give the sources of several folders one relative path. */
void tcsi_check_owner(const struct covered_line *line, const struct covered_function *function)
{
	const struct covered_function *other = line->function;
	struct covered_file *file = line->key.file;

	if (other && other->unit && function->unit && other->unit != function->unit &&
	    function->file == file && *file->path != '/')
		file->has_two_units = true;
}

const struct covered_file *tcsi_find_merged_file(const struct tcs_coverage *coverage)
{
	for (size_t i = 0; i < coverage->files.count; i++) {
		const struct covered_file *file = coverage->files.items[i];

		/* One file may be compiled twice under other names, and then fits both units. */
		if (file->has_two_units && (file->misfit_line || !file->indents.count))
			return file;
	}
	return NULL;
}

const struct covered_file *tcsi_find_stale_file(const struct tcs_coverage *coverage, bool chooses)
{
	for (size_t i = 0; i < coverage->files.count; i++) {
		const struct covered_file *file = coverage->files.items[i];

		if (file->misfit_line && (file->line_flags.count || !chooses))
			return file;
	}
	return NULL;
}
