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
#include <sys/stat.h>

#include "util/text_reader.h"

/* Those of real snapshots have some tens of KiB, and some hundreds of entries. */
#define LARGEST_FILE (4 << 20)
#define MOST_ENTRIES 16384
/* inih cuts a longer name short without a word. */
#define LONGEST_SECTION 49

struct reader {
	struct ini_file *file;
	char *text; /* what is left of it */
	unsigned number;
	const char *value; /* of the current line, which inih's buffer may be too short for */
	struct tcs_error *error;
};

/* Takes off a comment, blanks, and the quotes around the value or the items of a list. */
static char *clean_value(char *text)
{
	char *value = text + strspn(text, " \t"), *end = value, *out = value, quote = 0, last = 0;

	for (const char *in = value; *in; last = *in++) {
		bool starts_item = out == value || (end > value && end[-1] == ',');

		if (!quote && (*in == ';' || *in == '#') && (isblank((unsigned char)last) || !last))
			break;
		if (quote ? *in == quote
			  : starts_item && strchr("\"'", *in) && strchr(in + 1, *in)) {
			quote = (char)(quote ? 0 : *in);
			continue;
		}
		*out++ = *in;
		if (quote || !isblank((unsigned char)*in))
			end = out;
	}
	*end = '\0';
	return value;
}

static char *take_line(struct reader *reader)
{
	char *line = reader->text, *end = line + strcspn(line, "\n");

	reader->text = end + (*end != '\0');
	*end = '\0';
	reader->number++;
	return line + strspn(line, " \t");
}

static void pass_section(struct reader *reader, const char *line, char *buffer, size_t size)
{
	const char *name = line + 1 + strspn(line + 1, " \t");
	size_t length = strcspn(name, "]");
	bool closed = name[length] == ']';

	while (length && isblank((unsigned char)name[length - 1]))
		length--;
	if (length > LONGEST_SECTION && closed)
		reader->error = tcsi_error(TCS_ERROR_FORMAT,
					   "%s:%u: this section's name is longer than %d "
					   "characters; shorten it",
					   reader->file->path, reader->number, LONGEST_SECTION);
	snprintf(buffer, size, "[%.*s%s", (int)length, name, closed ? "]" : "");
}

/*
 * Hands inih one line, without what it would misread: indentation, which it takes for a
 * continuation, and "(id:0x4)", where it splits at the colon.
 */
static char *next_line(char *buffer, int size, void *data)
{
	struct reader *reader = data;
	char *line, *equals;

	if (!*reader->text || reader->error)
		return NULL;
	line = take_line(reader);
	equals = strchr(";#[", *line) ? NULL : strchr(line, '=');
	reader->value = equals ? clean_value(equals + 1) : NULL;
	if (equals)
		snprintf(buffer, (size_t)size - 1,
			 "%.*s=", (int)MIN(strcspn(line, "(="), (size_t)size / 2), line);
	else if (*line == '[')
		pass_section(reader, line, buffer, (size_t)size - 1);
	else
		snprintf(buffer, (size_t)size - 1, "%s", line);
	return buffer;
}

static int add_entry(void *data, const char *section, const char *key, const char *value)
{
	struct reader *reader = data;
	struct ini_entry entry = { .line = reader->number };

	if (reader->file->entries.count == MOST_ENTRIES) {
		reader->error = tcsi_error(TCS_ERROR_UNSUPPORTED,
					   "%s:%u: the file has more than %d entries; split it, or "
					   "remove those that are not needed",
					   reader->file->path, reader->number, MOST_ENTRIES);
		return 0;
	}
	if (!ARRAY_RESERVE(&reader->file->entries, 1) ||
	    asprintf(&entry.section, "%s%c%s%c%s", section, 0, key, 0,
		     reader->value ? reader->value : value) < 0) {
		reader->error = tcsi_error_memory();
		return 0;
	}
	entry.key = entry.section + strlen(section) + 1;
	entry.value = entry.key + strlen(key) + 1;
	return ARRAY_PUSH(&reader->file->entries, entry);
}

static struct tcs_error *read_text(const char *path, char **text)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return tcsi_error_errno(errno, path, "open");
	if (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
		return tcsi_error(TCS_ERROR_FORMAT,
				  "%s: this is not a file of up to %d MiB; name one of the "
				  "snapshot's .ini files",
				  path, LARGEST_FILE >> 20);
	return tcsi_text_read(path, text, NULL);
}

struct tcs_error *tcsi_ini_read(const char *path, struct ini_file *file)
{
	struct reader reader = { .file = file };
	char *text = NULL;
	int bad_line = 0;

	*file = (struct ini_file){ .path = strdup(path) };
	reader.error = file->path ? read_text(path, &text) : tcsi_error_memory();
	reader.text = text;
	if (!reader.error && text)
		bad_line = ini_parse_stream(next_line, &reader, add_entry, &reader);
	free(text);
	if (reader.error || !bad_line)
		return reader.error;
	if (bad_line < 0)
		return tcsi_error_memory();
	return tcsi_error(TCS_ERROR_FORMAT,
			  "%s:%d: this line is neither [section] nor key=value; correct it, or "
			  "begin it with ';'",
			  path, bad_line);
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
