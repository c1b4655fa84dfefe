// SPDX-License-Identifier: BSD-3-Clause
#include "image/source/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/find/finder.h"
#include "util/array.h"
#include "util/files.h"

/* Paths come from DWARF and may name anything. SQLite's amalgamation is 9 MiB. */
#define SIZE_LIMIT (64 << 20)

/* A checkout or an unpacking writes sources and binaries in any order. */
#define SLACK_SECONDS 10

/* A file that cannot be read is remembered too, as one without lines. */
struct source_file {
	const char *path;
	char *text;
	ARRAY(const char *) lines;
	time_t changed;
	const struct tcs_image *compared; /* the last whose age it was compared with */
	bool newer;
	char path_text[];
};

struct file_list {
	size_t count;
	const char *first;
};

struct source_text {
	void *files; /* a tsearch tree */
	struct finder *finder;
	struct file_list missing, newer;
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
static char *read_text(const char *path, size_t *size, time_t *changed)
{
	struct stat status;
	ssize_t count = 1;
	int descriptor;
	char *text;

	if (stat(path, &status) || status.st_size > SIZE_LIMIT)
		return NULL;
	*changed = status.st_mtime;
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

static void list_file(struct file_list *list, const char *path)
{
	if (!list->count++)
		list->first = path;
}

static struct source_file *find_file(struct source_text *sources, const char *path)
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
	file->text = read_text(path, &size, &file->changed);
	if (file->text)
		split_lines(file, size);
	if (!tsearch(file, &sources->files, compare_files)) {
		free_file(file);
		return NULL;
	}
	if (!file->text)
		list_file(&sources->missing, file->path);
	else if (sources->finder)
		tcsi_finder_add_read(sources->finder, path);
	return file;
}

static void compare_ages(struct source_text *sources, struct source_file *file,
			 const struct tcs_image *image)
{
	struct stat built;

	file->compared = image;
	file->newer = !stat(tcs_image_path(image), &built) &&
		      file->changed - SLACK_SECONDS > built.st_mtime;
	if (file->newer)
		list_file(&sources->newer, file->path);
}

struct source_text *tcsi_source_text_new(struct finder *finder)
{
	struct source_text *sources = calloc(1, sizeof(*sources));

	if (sources)
		sources->finder = finder;
	return sources;
}

void tcsi_source_text_free(struct source_text *sources)
{
	if (sources)
		tdestroy(sources->files, free_file);
	free(sources);
}

const char *tcsi_source_text_line(struct source_text *sources, const struct tcs_image *image,
				  const char *path, unsigned line)
{
	struct source_file *file = find_file(sources, path);

	if (file && file->text && image && image != file->compared && !file->newer)
		compare_ages(sources, file, image);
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
	size_t newer = sources->newer.count;

	tcsi_note_missing_sources(notes, sources->missing.count, sources->missing.first);
	if (newer)
		tcsi_note(notes,
			  "%s%s newer than the binary, so the text shown may not be what was "
			  "compiled",
			  sources->newer.first, newer > 1 ? " and other sources are" : " is");
}
