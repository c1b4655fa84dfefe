// SPDX-License-Identifier: BSD-3-Clause
#include "case_file.h"

#include <stdlib.h>
#include <string.h>

bool take_word(const char **text, const char *word)
{
	size_t size = strcspn(*text, " ");

	if (size != strlen(word) || strncmp(*text, word, size) != 0)
		return false;
	*text += size + ((*text)[size] == ' ');
	return true;
}

uint64_t take_number(const char **text)
{
	char *end;
	uint64_t number = strtoull(*text, &end, 0);

	ck_assert_msg(end != *text && (!*end || *end == ' '), "not a number: '%s'", *text);
	*text = end + (*end == ' ');
	return number;
}

/* Splits at semicolons, and drops the comment and spare white space. */
static void add_statements(text_list *list, char *line)
{
	char *statement;

	line[strcspn(line, "#")] = '\0';
	while ((statement = strsep(&line, ";"))) {
		size_t size = 0;

		for (const char *next = statement; *next; next++)
			if (!strchr(" \t", *next))
				statement[size++] = *next;
			else if (size && !strchr(" \t", next[1]))
				statement[size++] = ' ';
		if (size)
			APPEND(list, format_text("%.*s", (int)size, statement));
	}
}

/* Returns the list that the line belongs to, and moves `*rest` past the keyword. */
static text_list *section_of(struct case_file *file, text_list *current, const char **rest)
{
	if (take_word(rest, "case")) {
		APPEND(&file->cases, (struct test_case){ .name = format_text("%s", *rest) });
		*rest += strlen(*rest);
		return &LAST(&file->cases)->settings;
	}
	if (!file->cases.count)
		return take_word(rest, "code") ? &file->assembly : current;
	if (take_word(rest, "trace"))
		return &LAST(&file->cases)->trace;
	return take_word(rest, "expect") ? &LAST(&file->cases)->expected : current;
}

struct case_file case_file_read(const char *path)
{
	struct case_file file = { 0 };
	text_list *section = &file.settings;
	FILE *in = fopen(path, "r");
	char *line = NULL;
	size_t capacity = 0;

	ck_assert_msg(in, "cannot open %s", path);
	while (getline(&line, &capacity, in) > 0) {
		const char *rest = line;

		line[strcspn(line, "\n")] = '\0';
		section = section_of(&file, section, &rest);
		if (section == &file.assembly && *line != '#')
			APPEND(section, format_text("%s", rest));
		else
			add_statements(section, line + (rest - line));
	}
	free(line);
	fclose(in);
	ck_assert_msg(file.assembly.count && file.cases.count, "%s needs code and cases", path);
	return file;
}

void case_file_free(struct case_file *file)
{
	for (size_t i = 0; i < file->cases.count; i++) {
		struct test_case *test = &file->cases.items[i];

		free(test->name);
		text_list_free(&test->settings);
		text_list_free(&test->trace);
		text_list_free(&test->expected);
	}
	free(file->cases.items);
	text_list_free(&file->settings);
	text_list_free(&file->assembly);
}
