// SPDX-License-Identifier: BSD-3-Clause
/* Which lines of a source file count: by lcov's markers in it, and by a diff. */
#include <stdlib.h>
#include <unistd.h>

#include "coverage/changes.h"
#include "coverage/model.h"
#include "image/paths.h"
#include "image/source/text.h"
#include "pass/pass.h"

/* The source files that have the name of one in the diff. */
struct change_match {
	const struct covered_file *file; /* the last that is taken for it */
	const struct covered_file *unread[2]; /* those of them whose text could not be compared */
	const struct covered_file *different; /* its text is not the diff's */
	unsigned different_line;
	const struct covered_file *namesake; /* in another folder */
};

static bool set_flags(struct covered_file *file, unsigned line, unsigned flags)
{
	while (flags && file->line_flags.count <= line)
		if (!ARRAY_PUSH(&file->line_flags, 0))
			return false;
	if (flags)
		file->line_flags.items[line] |= (uint8_t)flags;
	return true;
}

/* As in lcov, a section takes in the line of its START, and not that of its STOP. */
static bool read_markers(struct tcs_coverage *coverage, struct covered_file *file,
			 struct source_text *source)
{
	static const struct {
		const char *line, *start, *stop;
		unsigned flag;
	} kinds[] = {
		{ "LCOV_EXCL_LINE", "LCOV_EXCL_START", "LCOV_EXCL_STOP", LINE_EXCLUDED },
		{ "LCOV_EXCL_BR_LINE", "LCOV_EXCL_BR_START", "LCOV_EXCL_BR_STOP",
		  LINE_BRANCHES_EXCLUDED },
	};
	unsigned open = 0;
	const char *text;

	for (unsigned line = 1; (text = tcsi_source_text_line(source, NULL, file->path, line));
	     line++) {
		unsigned own = 0;

		for (size_t i = 0; i < COUNT_OF(kinds) && strstr(text, "LCOV_EXCL_"); i++) {
			if (strstr(text, kinds[i].stop))
				open &= ~kinds[i].flag;
			else if (strstr(text, kinds[i].start))
				open |= kinds[i].flag;
			own |= strstr(text, kinds[i].line) ? kinds[i].flag : 0;
		}
		if (!set_flags(file, line, open | own))
			return false;
	}
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (open & kinds[i].flag)
			tcsi_warn(tcsi_pass_notes(coverage->decoder),
				  "%s: %s excludes all the rest of the file; end it with %s",
				  file->path, kinds[i].start, kinds[i].stop);
	return true;
}

/* The first added line that the source does not have, or 0. Only their ASCII need agree. */
static unsigned first_difference(const struct changed_file *change, struct source_text *source,
				 const char *path)
{
	for (size_t i = 0; i < change->lines.count; i++) {
		const struct added_line *added = &change->lines.items[i];
		const char *a = added->text;
		const char *b = tcsi_source_text_line(source, NULL, path, added->number);

		for (; b; a++, b++) {
			while (*a && (signed char)*a <= ' ')
				a++;
			while (*b && (signed char)*b <= ' ')
				b++;
			if (*a != *b || !*a)
				break;
		}
		if (!b || *a != *b)
			return added->number;
	}
	return 0;
}

static bool ends_with_path(const char *path, const char *end)
{
	size_t length = strlen(path), part = strlen(end);

	return part <= length && !strcmp(path + length - part, end) &&
	       (part == length || path[length - part - 1] == '/');
}

/* Where both are files below the current folder, that tells whether they are one. */
static bool compare_here(const char *name, const char *path, bool *same)
{
	char here[PATH_MAX], changed[PATH_MAX], source[PATH_MAX];

	if (!realpath(".", here) || !realpath(name, changed) || !realpath(path, source))
		return false;
	*same = !strcmp(changed, source);
	return *same || (starts_with(source, here) && source[strlen(here)] == '/');
}

static bool is_changed_file(const struct changed_file *change, const struct covered_file *file,
			    struct source_text *source, struct change_match *match)
{
	bool same;
	unsigned line;

	if (strcmp(base_name(change->name), base_name(file->path)) != 0)
		return false;
	if (change->is_binary && ends_with_path(file->path, change->name))
		match->file = file;
	if (!change->lines.count)
		return false;
	if (!compare_here(change->name, file->path, &same)) {
		same = ends_with_path(file->path, change->name);
		match->namesake = file;
	}
	if (!same)
		return false;
	if (!tcsi_source_text_line(source, NULL, file->path, 1)) {
		match->unread[match->unread[0] != NULL] = file;
	} else if ((line = first_difference(change, source, file->path))) {
		match->different = file;
		match->different_line = line;
		return false;
	}
	match->file = file;
	return true;
}

static bool mark_changed(struct tcs_coverage *coverage, struct covered_file *file,
			 struct source_text *source)
{
	for (size_t i = 0; i < coverage->changes->files.count; i++) {
		const struct changed_file *change = &coverage->changes->files.items[i];

		if (!is_changed_file(change, file, source, &coverage->matches[i]))
			continue;
		for (size_t j = 0; j < change->lines.count; j++)
			if (!set_flags(file, change->lines.items[j].number, LINE_CHANGED))
				return false;
	}
	return true;
}

bool tcsi_choose_lines(struct tcs_coverage *coverage, struct covered_file *file)
{
	struct source_text *source = tcsi_source_text_new(NULL);
	bool ok = source;

	if (ok && coverage->changes)
		ok = mark_changed(coverage, file, source);
	if (coverage->changes && !file->line_flags.count)
		file->wanted = false;
	if (ok && file->wanted && !(coverage->flags & TCS_COVERAGE_NO_MARKERS))
		ok = read_markers(coverage, file, source);
	if (ok && file->wanted)
		ok = tcsi_read_indents(file, source);
	tcsi_source_text_free(source);
	return ok;
}

bool tcsi_takes_line(struct tcs_coverage *coverage, struct covered_file *file, unsigned line)
{
	unsigned flags = line_flags(file, line);

	if (!file->wanted || (coverage->only_changed && !(flags & LINE_CHANGED)))
		return false;
	if ((flags & (LINE_EXCLUDED | LINE_TALLIED)) == LINE_EXCLUDED) {
		file->line_flags.items[line] |= LINE_TALLIED;
		coverage->excluded_lines++;
	}
	return !(flags & LINE_EXCLUDED);
}

bool tcsi_changes_begin(struct tcs_coverage *coverage, const struct tcs_changes *changes)
{
	coverage->changes = changes;
	coverage->only_changed = true;
	coverage->matches = calloc(changes->files.count + 1, sizeof(*coverage->matches));
	return coverage->matches;
}

struct tcs_error *tcsi_changes_check(struct tcs_coverage *coverage)
{
	for (size_t i = 0; i < coverage->changes->files.count; i++) {
		const struct changed_file *change = &coverage->changes->files.items[i];
		const struct change_match *match = &coverage->matches[i];

		if (change->is_binary && match->file)
			return tcsi_error(TCS_ERROR_ARGUMENT,
					  "the diff takes %s for a binary file, and does not show "
					  "its lines; make the diff with --text",
					  change->name);
		if (match->unread[1])
			return tcsi_error(TCS_ERROR_ARGUMENT,
					  "%s of the diff may be %s or %s, which cannot be read; "
					  "give --source-map, or --exclude one",
					  change->name, match->unread[0]->path,
					  match->unread[1]->path);
		if (!match->file && match->different)
			return tcsi_error(
				TCS_ERROR_ARGUMENT,
				"line %u of %s is not what the diff adds there; give a diff "
				"that ends at the revision that was built",
				match->different_line, match->different->path);
		if (!match->file && match->namesake)
			tcsi_warn(tcsi_pass_notes(coverage->decoder),
				  "%s of the diff is not taken for %s; if they are one file, give "
				  "--source-map OLD=NEW",
				  change->name, match->namesake->path);
		if (change->lines.count && (!match->file || !match->file->line_count) &&
		    !tcsi_strings_add(&coverage->unmeasured, change->name))
			return tcsi_error_memory();
	}
	return NULL;
}
