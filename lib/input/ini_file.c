// SPDX-License-Identifier: BSD-3-Clause
#include "input/ini_file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct reader {
	struct ini_file *file;
	FILE *stream;
	char *line;
	size_t capacity;
	unsigned number;
	const char *value; /* of the current line, which inih's buffer may be too short for */
	bool out_of_memory;
};

/*
 * Hands inih one line, without what it would misread: indentation, which it takes for a
 * continuation, and "(id:0x4)", where it splits at the colon.
 */
static char *next_line(char *buffer, int size, void *data)
{
	struct reader *reader = data;
	char *line, *equals;

	if (getline(&reader->line, &reader->capacity, reader->stream) < 0)
		return NULL;
	reader->number++;
	line = reader->line + strspn(reader->line, " \t");
	equals = *line && strchr(";#[", *line) ? NULL : strchr(line, '=');
	reader->value = NULL;
	if (equals) {
		int length = (int)MIN(strcspn(line, "(="), (size_t)size / 2);

		if (snprintf(buffer, (size_t)size - 1, "%.*s%s", length, line, equals) >= size - 1)
			reader->value = equals + 1 + strspn(equals + 1, " \t");
	} else {
		snprintf(buffer, (size_t)size - 1, "%s", line);
	}
	return buffer;
}

static int add_entry(void *data, const char *section, const char *key, const char *value)
{
	struct reader *reader = data;
	struct ini_entry entry = { .line = reader->number };
	int length;

	if (reader->value)
		value = reader->value;
	length = (int)strcspn(value, "\r\n");
	if (!ARRAY_RESERVE(&reader->file->entries, 1) ||
	    asprintf(&entry.section, "%s%c%s%c%.*s", section, 0, key, 0, length, value) < 0) {
		reader->out_of_memory = true;
		return 0;
	}
	entry.key = entry.section + strlen(section) + 1;
	entry.value = entry.key + strlen(key) + 1;
	return ARRAY_PUSH(&reader->file->entries, entry);
}

struct tcs_error *tcsi_ini_read(const char *path, struct ini_file *file)
{
	struct reader reader = { .file = file };
	struct tcs_error *error = NULL;
	int bad_line;

	*file = (struct ini_file){ .path = strdup(path) };
	if (!file->path)
		return tcsi_error_memory();
	reader.stream = fopen(path, "re");
	if (!reader.stream)
		return tcsi_error_errno(errno, path, "open");
	bad_line = ini_parse_stream(next_line, &reader, add_entry, &reader);
	if (ferror(reader.stream))
		error = tcsi_error_errno(errno, path, "read");
	else if (reader.out_of_memory || bad_line < 0)
		error = tcsi_error_memory();
	else if (bad_line)
		error = tcsi_error(TCS_ERROR_FORMAT,
				   "%s:%d: this line is neither [section] nor key=value; correct "
				   "it, or begin it with ';'",
				   path, bad_line);
	free(reader.line);
	fclose(reader.stream);
	return error;
}

void tcsi_ini_free(struct ini_file *file)
{
	for (size_t i = 0; i < file->entries.count; i++)
		free(file->entries.items[i].section);
	free(file->entries.items);
	free(file->path);
}

const struct ini_entry *tcsi_ini_next(const struct ini_file *file, const char *section,
				      const struct ini_entry *previous)
{
	size_t i = previous ? (size_t)(previous - file->entries.items) + 1 : 0;

	for (; i < file->entries.count; i++)
		if (strcasecmp(file->entries.items[i].section, section) == 0)
			return &file->entries.items[i];
	return NULL;
}

const struct ini_entry *tcsi_ini_find(const struct ini_file *file, const char *section,
				      const char *key)
{
	const struct ini_entry *entry = NULL;

	while ((entry = tcsi_ini_next(file, section, entry)))
		if (strcasecmp(entry->key, key) == 0)
			break;
	return entry;
}

struct tcs_error *tcsi_ini_require(const struct ini_file *file, const char *section,
				   const char *key, const struct ini_entry **entry)
{
	*entry = tcsi_ini_find(file, section, key);
	if (*entry)
		return NULL;
	return tcsi_error(TCS_ERROR_FORMAT, "%s: section [%s] lacks %s=; add it", file->path,
			  section, key);
}

struct tcs_error *tcsi_ini_number(const struct ini_file *file, const struct ini_entry *entry,
				  uint64_t limit, uint64_t *value)
{
	const char *text = entry->value;
	bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	/* C would read 0100 as octal, and its writer probably meant hex. */
	bool ambiguous = !hex && text[0] == '0' && strlen(text + strspn(text, "0")) > 1;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	if (isdigit((unsigned char)text[0]) && !ambiguous && !*end && !errno && *value <= limit)
		return NULL;
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s:%u: %s is '%s'; write a number up to 0x%" PRIx64
			  ", in hex after 0x or in decimal without leading zeros",
			  file->path, entry->line, entry->key, text, limit);
}
