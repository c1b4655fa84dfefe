// SPDX-License-Identifier: BSD-3-Clause
#include "coverage/source_flow.h"

#include <limits.h>
#include <stdlib.h>

#define UNREACHED UINT32_MAX
/* It bounds the recursion. An `else if` adds nothing to the depth. */
#define DEEPEST 200
#define LONGEST_HEADING 40

/* Where jumps lead from the statement in hand. Each is UNREACHED if there is no such place. */
struct targets {
	uint32_t of_break, of_continue, switch_head;
};

struct parser {
	struct source_flow *flow;
	struct scanner scanner;
	const char *token;
	unsigned last_line; /* of the token before */
	unsigned conditionals; /* as the scanner counted them when that was last heeded */
	uint32_t now; /* what control has just passed */
	unsigned jumps; /* so far */
	bool failed, out_of_memory;
};

static bool stored(struct parser *parser, bool ok)
{
	parser->out_of_memory |= !ok;
	parser->failed |= !ok;
	return ok;
}

static void advance(struct parser *parser)
{
	struct source_flow *flow = parser->flow;
	unsigned conditionals = parser->scanner.conditionals;

	parser->last_line = parser->scanner.at.line;
	parser->token = parser->failed ? NULL : tcsi_next_token(&parser->scanner);
	while (parser->token && flow->lines.count <= parser->scanner.at.line - flow->first_line) {
		/* The scanner may have passed over one side of an #if. */
		struct flow_line line = { .has_text =
						  conditionals != parser->scanner.conditionals };

		if (!stored(parser, ARRAY_PUSH(&flow->lines, line)))
			parser->token = NULL;
	}
	if (parser->token && flow->lines.items) {
		flow->lines.items[flow->lines.count - 1].has_text = true;
	} else {
		parser->token = "";
		parser->failed = true;
	}
}

static bool take(struct parser *parser, const char *word)
{
	bool found = is_word(parser->token, word);

	if (found)
		advance(parser);
	return found;
}

static uint32_t common_dominator(const struct statement *all, uint32_t a, uint32_t b)
{
	while (a != b)
		if (all[a].depth > all[b].depth)
			a = all[a].dominator;
		else
			b = all[b].dominator;
	return a;
}

/* An edge back to the top of a loop comes from below it, and so changes no dominator. */
static void add_edge(struct parser *parser, uint32_t from, uint32_t to)
{
	struct source_flow *flow = parser->flow;
	struct statement *all = flow->statements.items;

	if (from == UNREACHED || to == UNREACHED || parser->failed ||
	    !stored(parser,
		    ARRAY_PUSH(&flow->edges, (struct statement_edge){ from, all[to].first_edge })))
		return;
	all[to].dominator =
		all[to].first_edge ? common_dominator(all, all[to].dominator, from) : from;
	all[to].depth = all[all[to].dominator].depth + 1;
	all[to].first_edge = (uint32_t)flow->edges.count;
}

static uint32_t add_after(struct parser *parser, uint32_t from, enum statement_kind kind)
{
	uint32_t added = (uint32_t)parser->flow->statements.count;

	if (!stored(parser, ARRAY_PUSH(&parser->flow->statements,
				       (struct statement){ .kind = kind,
							   .line = parser->scanner.at.line,
							   .last_sure_line = UINT_MAX })))
		return ANYWHERE;
	/* Code that nothing seems to reach has its label in a macro. */
	add_edge(parser, from == UNREACHED ? ANYWHERE : from, added);
	return added;
}

static void join(struct parser *parser, uint32_t other)
{
	uint32_t now = parser->now;

	if (now == UNREACHED || other == UNREACHED) {
		parser->now = MIN(now, other);
		return;
	}
	parser->now = add_after(parser, now, STATEMENT_JOIN);
	add_edge(parser, other, parser->now);
}

/* Nothing tells which side of an #if was compiled. */
static void heed_conditionals(struct parser *parser)
{
	if (parser->conditionals != parser->scanner.conditionals)
		join(parser, ANYWHERE);
	parser->conditionals = parser->scanner.conditionals;
}

static struct statement *in_hand(const struct parser *parser)
{
	return &parser->flow->statements.items[parser->now];
}

static void begin_statement(struct parser *parser, enum statement_kind kind)
{
	parser->now = add_after(parser, parser->now, kind);
}

static void end_statement(struct parser *parser)
{
	struct statement *all = parser->flow->statements.items, *statement = in_hand(parser);

	statement->last_line = parser->last_line;
	for (unsigned number = statement->line; !parser->failed && number <= statement->last_line;
	     number++) {
		struct flow_line *line = flow_line_at(parser->flow, number);

		if (line->statement == ANYWHERE)
			line->statement = parser->now;
		else if (common_dominator(all, line->statement, parser->now) != line->statement)
			line->is_mixed = true;
	}
}

/* One token of the statement in hand, or all from an opening bracket to its closing one. */
static void skip_part(struct parser *parser)
{
	struct statement *statement = in_hand(parser);
	int depth = 0;

	do {
		const char *token = parser->token;

		depth += (strchr("([{", *token) != NULL) - (strchr(")]}", *token) != NULL);
		/* A brace begins a lambda or a statement expression, and a semicolon a loop's test.
		 */
		if (starts_with(token, "&&") || starts_with(token, "||") || strchr("?{", *token) ||
		    (*token == ';' && depth) ||
		    parser->conditionals != parser->scanner.conditionals)
			statement->last_sure_line = MIN(statement->last_sure_line,
							MAX(statement->line, parser->last_line));
		advance(parser);
	} while (depth > 0 && !parser->failed);
}

static int peek(const struct parser *parser)
{
	struct scanner scanner = parser->scanner;
	const char *token = tcsi_next_token(&scanner);

	return token && !starts_with(token, "::") ? *token : 0;
}

/* The keyword is in hand. */
static uint32_t read_head(struct parser *parser, enum statement_kind kind)
{
	begin_statement(parser, kind);
	while (is_word_letter(*parser->token))
		advance(parser);
	/* As gcov has it, `for (;;)` runs only when the loop goes round. */
	if (peek(parser) == ';')
		in_hand(parser)->last_sure_line = 0;
	skip_part(parser);
	end_statement(parser);
	return parser->now;
}

static void read_statement(struct parser *parser, struct targets targets, unsigned depth);

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it */
static void read_if(struct parser *parser, struct targets targets, unsigned depth)
{
	uint32_t first = (uint32_t)parser->flow->statements.count, head, ends = UNREACHED;
	unsigned jumps = parser->jumps;
	bool has_else;

	do {
		head = read_head(parser, STATEMENT_IF);
		read_statement(parser, targets, depth);
		join(parser, ends);
		ends = parser->now;
		parser->now = head;
		has_else = take(parser, "else");
		if (has_else)
			heed_conditionals(parser);
	} while (has_else && is_word(parser->token, "if"));
	if (has_else)
		read_statement(parser, targets, depth);
	join(parser, ends);
	for (struct statement *all = parser->flow->statements.items; head >= first && head;
	     head = all[head].dominator)
		all[head].controls_until = jumps == parser->jumps ? parser->last_line : UINT_MAX;
}

/* Any loop may end at once, since a macro in it may hide a `break`. */
static void read_loop(struct parser *parser, struct targets targets, unsigned depth, uint32_t head)
{
	targets.of_continue = head;
	targets.of_break = add_after(parser, head, STATEMENT_JOIN);
	read_statement(parser, targets, depth);
	add_edge(parser, parser->now, head);
	parser->flow->statements.items[head].controls_until = parser->last_line;
	parser->now = targets.of_break;
}

static void read_do(struct parser *parser, struct targets targets, unsigned depth)
{
	uint32_t top = parser->now = add_after(parser, parser->now, STATEMENT_JOIN);

	targets.of_continue = add_after(parser, top, STATEMENT_JOIN);
	targets.of_break = add_after(parser, top, STATEMENT_JOIN);
	read_statement(parser, targets, depth);
	add_edge(parser, parser->now, targets.of_continue);
	parser->now = targets.of_continue;
	parser->failed |= !is_word(parser->token, "while");
	add_edge(parser, read_head(parser, STATEMENT_LOOP_OR_SWITCH), top);
	add_edge(parser, parser->now, targets.of_break);
	parser->now = targets.of_break;
	if (*parser->token == ';')
		advance(parser);
}

static void read_switch(struct parser *parser, struct targets targets, unsigned depth)
{
	targets.switch_head = read_head(parser, STATEMENT_LOOP_OR_SWITCH);
	targets.of_break = add_after(parser, targets.switch_head, STATEMENT_JOIN);
	parser->now = UNREACHED;
	read_statement(parser, targets, depth);
	add_edge(parser, parser->now, targets.of_break);
	parser->now = targets.of_break;
}

static bool is_colon(const char *token)
{
	return token[0] == ':' && token[1] != ':' && token[-1] != ':';
}

static void read_labels(struct parser *parser, struct targets targets)
{
	while (is_word(parser->token, "case") ||
	       (is_word_letter(*parser->token) && peek(parser) == ':')) {
		bool is_case = is_word(parser->token, "case") || is_word(parser->token, "default");

		join(parser,
		     is_case && targets.switch_head != UNREACHED ? targets.switch_head : ANYWHERE);
		while (!parser->failed &&
		       (parser->scanner.at.column == 1 ? *parser->token != ':'
						       : !is_colon(parser->token)))
			advance(parser);
		advance(parser);
		heed_conditionals(parser);
	}
}

/* After a name and its arguments, these show a macro that is a label or the head of a loop. */
static bool ends_macro(const struct parser *parser, bool has_arguments)
{
	return *parser->token == '{' || (*parser->token == ':' && parser->token[1] != ':') ||
	       (is_word_letter(*parser->token) &&
		(has_arguments || parser->scanner.at.line > parser->last_line));
}

static void read_simple(struct parser *parser, struct targets targets, unsigned depth)
{
	const char *first = parser->token;
	bool jumps = is_word(first, "return") || is_word(first, "goto") ||
		     is_word(first, "throw") || is_word(first, "break") ||
		     is_word(first, "continue");
	bool has_arguments;

	begin_statement(parser, STATEMENT_SIMPLE);
	skip_part(parser);
	has_arguments = *parser->token == '(';
	if (has_arguments)
		skip_part(parser);
	if (!jumps && is_word_letter(*first) && ends_macro(parser, has_arguments)) {
		add_edge(parser, ANYWHERE, parser->now);
		in_hand(parser)->last_sure_line = 0;
		in_hand(parser)->kind = STATEMENT_LOOP_OR_SWITCH;
		end_statement(parser);
		if (*parser->token == ':')
			advance(parser);
		else
			read_loop(parser, targets, depth, parser->now);
		return;
	}
	while (!parser->failed && !strchr(";}", *parser->token))
		skip_part(parser);
	if (*parser->token == ';')
		advance(parser);
	end_statement(parser);
	if (is_word(first, "break") || is_word(first, "continue"))
		add_edge(parser, parser->now,
			 *first == 'b' ? targets.of_break : targets.of_continue);
	in_hand(parser)->jumps = jumps;
	parser->jumps += jumps;
	if (jumps)
		parser->now = UNREACHED;
}

/* Up to its closing brace, which is left in hand. */
static void read_block(struct parser *parser, struct targets targets, unsigned depth)
{
	for (advance(parser); !parser->failed && *parser->token != '}';)
		read_statement(parser, targets, depth);
	heed_conditionals(parser);
}

static void read_statement(struct parser *parser, struct targets targets, unsigned depth)
{
	parser->failed |= ++depth > DEEPEST;
	heed_conditionals(parser);
	read_labels(parser, targets);
	/* An #if can part an `else` from its `if`. */
	if (take(parser, "else"))
		join(parser, ANYWHERE);
	if (parser->failed || *parser->token == '}')
		return;
	if (*parser->token == '{') {
		read_block(parser, targets, depth);
		advance(parser);
	} else if (*parser->token == ';') {
		advance(parser);
	} else if (is_word(parser->token, "if")) {
		read_if(parser, targets, depth);
	} else if (is_word(parser->token, "while") || is_word(parser->token, "for")) {
		read_loop(parser, targets, depth, read_head(parser, STATEMENT_LOOP_OR_SWITCH));
	} else if (take(parser, "do")) {
		read_do(parser, targets, depth);
	} else if (is_word(parser->token, "switch")) {
		read_switch(parser, targets, depth);
	} else {
		read_simple(parser, targets, depth);
	}
}
/* NOLINTEND(misc-no-recursion) */

/* A macro may add to the name, and so does demangling. A source that has moved has none of it. */
static bool read_heading(struct parser *parser, const char *name)
{
	bool named = false;

	for (advance(parser); !strchr("{;", *parser->token); advance(parser)) {
		size_t length = (size_t)(parser->scanner.next - parser->token);

		named |= is_word_letter(*parser->token) &&
			 parser->scanner.at.line == parser->flow->first_line &&
			 memmem(name, strlen(name), parser->token, length);
		parser->failed |= parser->flow->lines.count > LONGEST_HEADING;
	}
	parser->conditionals = parser->scanner.conditionals;
	return named && *parser->token == '{';
}

bool tcsi_source_flow_read(struct source_flow *flow, struct source_text *sources,
			   struct position heading, const char *name)
{
	struct parser parser = { .flow = flow, .scanner = tcsi_scanner_at(sources, heading) };

	*flow = (struct source_flow){ .first_line = heading.line };
	if (!ARRAY_PUSH(&flow->statements, (struct statement){ 0 }))
		return false;
	if (read_heading(&parser, name))
		read_block(&parser, (struct targets){ UNREACHED, UNREACHED, UNREACHED }, 0);
	else
		parser.failed = true;
	if (parser.failed)
		tcsi_source_flow_clear(flow);
	return !parser.out_of_memory;
}

void tcsi_source_flow_clear(struct source_flow *flow)
{
	free(flow->statements.items);
	free(flow->edges.items);
	free(flow->lines.items);
	*flow = (struct source_flow){ 0 };
}
