// SPDX-License-Identifier: BSD-3-Clause
/* Reads the lines that a unified diff adds. */
#include "coverage/changes.h"

#include <ctype.h>
#include <stdlib.h>

#include "image/paths.h"
#include "util/files.h"
#include "util/text.h"
#include "util/text_reader.h"

/* Far above the length of any source file. */
#define LAST_LINE (1U << 24)

struct parser {
	struct tcs_changes *changes;
	const char *path;
	char *next, *end;
	size_t number; /* of the line that was read last */
	char *git_names; /* of the present file's "diff --git" line, or NULL */
	bool has_header;
};

static char *next_line(struct parser *parser)
{
	char *line = parser->next, *stop;

	if (line >= parser->end)
		return NULL;
	stop = memchr(line, '\n', (size_t)(parser->end - line));
	parser->next = stop ? stop + 1 : parser->end;
	if (stop)
		*stop = '\0';
	parser->number++;
	return line;
}

static struct tcs_error *refuse(const struct parser *parser, const char *cause)
{
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s: line %zu: %s; give the whole output of git diff --no-color, or of "
			  "diff -u",
			  parser->path, parser->number, cause);
}

/* In place. An unusual name is quoted as in C, and a time may follow a tab. */
static char *unquote(char *name)
{
	static const char letters[] = "abtnvfr"; /* from 7 on */
	char *to = name;

	if (*name != '"') {
		to += strcspn(name, "\t");
		while (*to != '\t' && to > name && to[-1] == ' ')
			*--to = '\0';
		*to = '\0';
		return name;
	}
	for (const char *from = name + 1; *from && *from != '"'; from++) {
		if (*from != '\\' || !from[1]) {
			*to++ = *from;
		} else if (strspn(++from, "01234567") >= 3) {
			*to++ = (char)((from[0] & 3) << 6 | (from[1] & 7) << 3 | (from[2] & 7));
			from += 2;
		} else {
			const char *letter = strchr(letters, *from);

			*to++ = (char)(letter ? 7 + (letter - letters) : *from);
		}
	}
	*to = '\0';
	return name;
}

/* As after git diff --no-prefix. */
static bool names_one_path_twice(const char *names)
{
	size_t half = strlen(names) / 2;

	return names[half] == ' ' && !strncmp(names, names + half + 1, half);
}

static const char *without_prefix(const struct parser *parser, const char *old, const char *new)
{
	unsigned shared = tcsi_path_shared_suffix(old, new);
	const char *start = new + strlen(new);

	if (parser->git_names && names_one_path_twice(parser->git_names))
		return new;
	if (parser->git_names || !strcmp(old, "/dev/null"))
		return *new &&new[1] == '/' ? new + 2 : new;
	/* Two trees were compared, or else a file and its backup. */
	while (shared && start > new && (start[-1] != '/' || --shared))
		start--;
	return *start && strcmp(old, new) != 0 ? start : new;
}

static struct tcs_error *add_file(struct parser *parser, char *old, char *new)
{
	struct changed_file file = { 0 };

	file.name = tcsi_path_tidy(without_prefix(parser, unquote(old), unquote(new)), true);
	parser->git_names = NULL;
	parser->has_header = true;
	if (file.name && ARRAY_PUSH(&parser->changes->files, file))
		return NULL;
	free(file.name);
	return tcsi_error_memory();
}

/* `names` ends in the new one. */
static struct tcs_error *add_binary_file(struct parser *parser, char *names, size_t length)
{
	struct changed_file file = { .is_binary = true };
	char *start = names + length;

	*start = '\0';
	if (length > 1 && start[-1] == '"' && (start = memrchr(names, '"', length - 1)))
		names = unquote(start);
	else if (strchr(names, ' ') && (!strchr(names, '/') || strchr(strrchr(names, ' '), '/')))
		names = strrchr(names, ' ') + 1;
	else
		names += base_name(names) - names;
	/* Its first folder stands for the new tree. */
	file.name = strdup(strchr(names, '/') ? strchr(names, '/') + 1 : names);
	parser->has_header = true;
	if (file.name && ARRAY_PUSH(&parser->changes->files, file))
		return NULL;
	free(file.name);
	return tcsi_error_memory();
}

/* Such as " +12,3", where a count of 1 may be left out. */
static bool read_range(char **text, const char *sign, unsigned long *first, unsigned long *count)
{
	if (!starts_with(*text, sign) || !isdigit((unsigned char)(*text)[2]))
		return false;
	*first = strtoul(*text + 2, text, 10);
	*count = **text == ',' ? strtoul(*text + 1, text, 10) : 1;
	return *first < LAST_LINE && *count < LAST_LINE;
}

/* Its counts say where it ends, since its lines may look like headers. */
static struct tcs_error *read_hunk(struct parser *parser, char *header)
{
	struct tcs_changes *changes = parser->changes;
	unsigned long number, old, new;

	if (header[2] == '@')
		return refuse(parser, "this is the combined diff of a merge");
	header += 2;
	if (!changes->files.count || !read_range(&header, " -", &number, &old) ||
	    !read_range(&header, " +", &number, &new) || !starts_with(header, " @@"))
		return refuse(parser, "this hunk has no file, or no valid range");
	while (old || new) {
		const char *line = next_line(parser);
		bool in_old = line && *line != '+', in_new = line && *line != '-';

		if (line && *line == '\\')
			continue;
		/* An empty line is context that has lost its blank. */
		if (!line || !strchr(" +-", *line) || (in_old && !old) || (in_new && !new))
			return refuse(parser, "the hunk does not have the lines that it announces");
		if (!in_old && !ARRAY_PUSH(&changes->files.items[changes->files.count - 1].lines,
					   (struct added_line){ (unsigned)number, line + 1 }))
			return tcsi_error_memory();
		old -= in_old;
		new -= in_new;
		number += in_new;
	}
	return NULL;
}

static struct tcs_error *parse(struct parser *parser)
{
	struct tcs_error *error = NULL;
	char *line, *previous = NULL;
	bool has_text = false;

	while (!error && (line = next_line(parser))) {
		has_text |= *line != '\0';
		if (starts_with(line, "diff --git ")) {
			parser->git_names = line + strlen("diff --git ");
			parser->has_header = true;
		} else if (previous && starts_with(previous, "--- ") && starts_with(line, "+++ ")) {
			error = add_file(parser, previous + 4, line + 4);
		} else if (starts_with(line, "Binary files ")) {
			error = add_binary_file(parser, line, strlen(line) - strlen(" differ"));
		} else if (parser->git_names && !strcmp(line, "GIT binary patch")) {
			error = add_binary_file(parser, parser->git_names,
						strlen(parser->git_names));
		} else if (starts_with(line, "@@")) {
			error = read_hunk(parser, line);
		}
		previous = line;
	}
	return !error && has_text && !parser->has_header
		       ? refuse(parser, "no unified diff was found up to here")
		       : error;
}

struct tcs_error *tcs_changes_read(const char *path, struct tcs_changes **result)
{
	struct parser parser = { .changes = calloc(1, sizeof(*parser.changes)), .path = path };
	struct tcs_error *error;
	size_t size;

	*result = NULL;
	if (!parser.changes)
		return tcsi_error_memory();
	error = tcsi_text_read(path, &parser.changes->text, &size);
	if (!error) {
		parser.next = parser.changes->text;
		parser.end = parser.next + size;
		error = parse(&parser);
	}
	if (error)
		tcs_changes_free(parser.changes);
	else
		*result = parser.changes;
	return error;
}

void tcs_changes_free(struct tcs_changes *changes)
{
	if (!changes)
		return;
	for (size_t i = 0; i < changes->files.count; i++) {
		free(changes->files.items[i].name);
		free(changes->files.items[i].lines.items);
	}
	free(changes->files.items);
	free(changes->text);
	free(changes);
}
