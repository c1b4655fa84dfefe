// SPDX-License-Identifier: BSD-3-Clause
/* Reads the source around branches, since `if (a) if (b)` has the same code as `if (a && b)`. */
#include "coverage/decisions.h"

/* No expression is taken to have more lines. */
#define LONGEST_EXPRESSION 200

struct position tcsi_position_of(const struct body_instruction *instruction)
{
	const struct source_row *row = instruction->row;

	return row ? (struct position){ row->file, row->line, row->column }
		   : (struct position){ 0 };
}

static bool is_keyword(const char *token)
{
	return is_word(token, "if") || is_word(token, "while") || is_word(token, "for") ||
	       is_word(token, "else") || is_word(token, "do");
}

bool tcsi_is_no_condition(struct source_text *sources, struct position position)
{
	struct scanner scanner = tcsi_scanner_at(sources, position);
	const char *token = position.column ? tcsi_next_token(&scanner) : NULL;

	/* The stack protector's check is at a brace. So is Clang's branch for a do loop. */
	if (token && *token == '}')
		return !is_word(tcsi_next_token(&scanner), "while");
	return is_word(token, "switch") || is_word(token, "va_arg");
}

static int compare_positions(struct position a, struct position b)
{
	return FIRST_ORDER(COMPARE(a.line, b.line), COMPARE(a.column, b.column));
}

/* So that a parenthesis there is a cast's or an operand's. */
static bool follows_operator(const char *line, const char *token)
{
	while (token > line && isspace((unsigned char)token[-1]))
		token--;
	return token > line && !is_word_letter(token[-1]);
}

bool tcsi_statement_ends_between(struct source_text *sources, struct position a, struct position b)
{
	struct position first = compare_positions(a, b) < 0 ? a : b;
	struct position last = compare_positions(a, b) < 0 ? b : a;
	struct scanner scanner = tcsi_scanner_at(sources, first);
	int parentheses = 0, braces = 0;
	bool closed = false;
	const char *token;

	if (a.file != b.file || last.line - first.line > LONGEST_EXPRESSION)
		return true;
	/* GCC puts an if's first branch at the keyword or at its parenthesis. */
	token = tcsi_next_token(&scanner);
	if (is_keyword(token))
		tcsi_next_token(&scanner);
	else if (token && *token == '(' && follows_operator(scanner.line, token))
		parentheses++;
	while ((token = tcsi_next_token(&scanner)) && compare_positions(scanner.at, last) <= 0) {
		/* An operator follows the end of an operand, and a statement that of an if's head.
		 */
		if (closed && (is_word_letter(*token) || *token == '{'))
			return true;
		braces += (*token == '{') - (*token == '}');
		if (braces < 0 || (!braces && (*token == ';' || is_keyword(token))))
			return true;
		closed = *token == ')' && !parentheses;
		parentheses += (*token == '(') - (*token == ')' && parentheses);
	}
	return braces > 0;
}
