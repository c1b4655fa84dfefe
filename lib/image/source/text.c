// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/files.h"

/* Paths come from DWARF and may name anything. SQLite's amalgamation is 9 MiB. */
#define SIZE_LIMIT (64 << 20)

/* A file that cannot be read is remembered too, as one without lines. */
struct source_file {
	const char *path;
	char *text;
	ARRAY(const char *) lines;
	char path_text[];
};

struct source_text {
	void *files; /* a tsearch tree */
	size_t missing;
	const char *first_missing;
};

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct source_file *)a)->path, ((const struct source_file *)b)->path);
}

static void free_file(void *pointer)
{
	struct source_file *file = pointer;

	free(file->lines.items);
	free(file->text);
	free(file);
}

/* The contents, with room for one more byte. */
static char *read_text(const char *path, size_t *size)
{
	struct stat status;
	ssize_t count = 1;
	int descriptor;
	char *text;

	if (stat(path, &status) || status.st_size > SIZE_LIMIT)
		return NULL;
	descriptor = tcsi_open_regular(path);
	if (descriptor < 0)
		return NULL;
	text = malloc((size_t)status.st_size + 1);
	for (*size = 0; text && count > 0 && *size < (size_t)status.st_size;
	     *size += (size_t)count) {
		count = read(descriptor, text + *size, (size_t)status.st_size - *size);
		if (count < 0) {
			free(text);
			text = NULL;
		}
	}
	close(descriptor);
	return text;
}

static void split_lines(struct source_file *file, size_t size)
{
	char *end = file->text + size;

	for (char *line = file->text; line < end;) {
		char *stop = memchr(line, '\n', (size_t)(end - line));

		if (!stop)
			stop = end;
		*stop = '\0';
		if (stop > line && stop[-1] == '\r')
			stop[-1] = '\0';
		if (!ARRAY_PUSH(&file->lines, line))
			return;
		line = stop + 1;
	}
}

static const struct source_file *find_file(struct source_text *sources, const char *path)
{
	struct source_file key = { .path = path };
	struct source_file **known = tfind(&key, &sources->files, compare_files);
	struct source_file *file;
	size_t size;

	if (known)
		return *known;
	size = strlen(path) + 1;
	file = calloc(1, sizeof(*file) + size);
	if (!file)
		return NULL;
	file->path = memcpy(file->path_text, path, size);
	file->text = read_text(path, &size);
	if (file->text)
		split_lines(file, size);
	if (!tsearch(file, &sources->files, compare_files)) {
		free_file(file);
		return NULL;
	}
	if (!file->text && !sources->missing++)
		sources->first_missing = file->path;
	return file;
}

struct source_text *tcsi_source_text_new(void)
{
	return calloc(1, sizeof(struct source_text));
}

void tcsi_source_text_free(struct source_text *sources)
{
	if (sources)
		tdestroy(sources->files, free_file);
	free(sources);
}

const char *tcsi_source_text_line(struct source_text *sources, const char *path, unsigned line)
{
	const struct source_file *file = find_file(sources, path);

	return file && line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

void tcsi_note_missing_sources(struct notes *notes, size_t count, const char *first)
{
	if (count)
		tcsi_note(notes,
			  "cannot read %zu source file%s%s %s; if the sources are elsewhere, give "
			  "--source-map OLD=NEW",
			  count, plural(count), count > 1 ? ", such as" : ",", first);
}

void tcsi_source_text_note(const struct source_text *sources, struct notes *notes)
{
	tcsi_note_missing_sources(notes, sources->missing, sources->first_missing);
}
