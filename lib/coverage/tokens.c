// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/tokens.h"

#include "util/array.h"

struct scanner tcsi_scanner_at(struct source_text *sources, struct position at)
{
	const char *line = tcsi_source_text_line(sources, NULL, at.file, at.line);

	return (struct scanner){ .sources = sources,
				 .at = at,
				 .line = line,
				 .next = line ? line + strnlen(line, MAX(at.column, 1) - 1)
					      : NULL };
}

static void next_line(struct scanner *scanner)
{
	scanner->line = scanner->next =
		tcsi_source_text_line(scanner->sources, NULL, scanner->at.file, ++scanner->at.line);
}

/* NULL if the line is no directive. */
static const char *directive_name(const char *line)
{
	line += strspn(line, " \t");
	return *line == '#' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static void skip_to_endif(struct scanner *scanner)
{
	for (unsigned depth = 1; depth && scanner->line;) {
		const char *name;

		next_line(scanner);
		name = scanner->line ? directive_name(scanner->line) : NULL;
		if (name)
			depth = depth + starts_with(name, "if") - starts_with(name, "endif");
	}
}

/* Both sides of an #if are read, unless the first opens or closes a bracket, as the others then do.
 */
static void skip_directive(struct scanner *scanner)
{
	const char *name = directive_name(scanner->next);
	bool continued;

	scanner->conditionals +=
		starts_with(name, "if") || starts_with(name, "el") || starts_with(name, "endif");
	if (starts_with(name, "if"))
		scanner->brackets_at_if = scanner->brackets;
	else if (starts_with(name, "el") && scanner->brackets != scanner->brackets_at_if)
		skip_to_endif(scanner);
	for (continued = true; continued && scanner->line; next_line(scanner))
		continued = *scanner->line && scanner->line[strlen(scanner->line) - 1] == '\\';
}

static void skip_blanks_and_comments(struct scanner *scanner)
{
	while (scanner->next) {
		const char *text = scanner->next += strspn(scanner->next, " \t\f\\");

		if (*text == '#') {
			skip_directive(scanner);
		} else if (!*text || starts_with(text, "//")) {
			next_line(scanner);
		} else if (starts_with(text, "/*")) {
			for (scanner->next += 2; scanner->next && !strstr(scanner->next, "*/");)
				next_line(scanner);
			if (scanner->next)
				scanner->next = strstr(scanner->next, "*/") + 2;
		} else {
			return;
		}
	}
}

const char *tcsi_next_token(struct scanner *scanner)
{
	const char *token, *end;

	skip_blanks_and_comments(scanner);
	token = scanner->next;
	if (!token)
		return NULL;
	scanner->at.column = (unsigned)(token - scanner->line) + 1;
	for (end = token + 1; is_word_letter(*token) && is_word_letter(*end);)
		end++;
	if (*token == '"' || *token == '\'') {
		while (*end && *end != *token)
			end += *end == '\\' && end[1] ? 2 : 1;
		end += *end != '\0';
	}
	scanner->brackets += (strchr("([{", *token) != NULL) - (strchr(")]}", *token) != NULL);
	scanner->next = end;
	return token;
}
