// SPDX-License-Identifier: BSD-3-Clause
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "coverage/source_flow.h"
#include "suite.h"

/*
 * A "|" ends a line. For each line after the heading comes that of the nearest statement that must
 * have run before its own, as a digit from 1; "^" for none, "-" if it has no statement, "+" if it
 * continues one, and "?" if its statements do not depend on each other.
 */
static const struct {
	const char *text, *dominators;
} cases[] = {
	{ "f() {|a();|b(1,|2);|c();|}", "^1+2-" },
	{ "f() {|if (a)|b();|else if (c)|d();|else|e();|g();|}", "^113-31-" },
	{ "f() {|if (a)|return;|else|b();|c();|}", "^1-14-" },
	{ "f() {|a();|while (b) {|c();|break;|}|d();|}", "^123-2-" },
	{ "f() {|a();|do {|b();|} while (c);|d();|}", "^-111-" },
	{ "f() {|switch (a) {|case n::A:|b();|default:|c();|}|d();|}", "^-1-1-1-" },
	{ "f() {|a();|again: b();|goto again;|}", "^^2-" },
	{ "f() {|if (a)|b(); else c();|}", "^?-" },
	{ "f() {|s = \"};\"; /* } */|// }|c = '}';|}", "^-1-" },
	{ "f() {|auto g = [] {|a();|};|b();|}", "^++1-" },
	{ "f() {|a();|try {|b();|} catch (...) {|c();|}|d();|}", "^^2^4-4-" },
	/* Macros that are loops or labels. */
	{ "f() {|a();|for_each(p) {|b();|}|c();|}", "^^2-2-" },
	{ "f() {|switch (a) {|case 1: b();|CASES(2)|c();|}|}", "^1^3--" },
	{ "f() {|a();|LABEL(x) b();|c();|}", "^^2-" },
	/* Either side of an #if may be missing from the build. */
	{ "f() {|a();|#if X|b();|#else|c();|#endif|d();|}", "^-^-^-^-" },
	{ "f() {|#if X|if (a) {|#else|if (b) {|#endif|c();|}|d();|}", "-^---^-^-" },
	{ "f() {|#define M(x) \\|{ x|a();|}", "--^-" },
	/* These are not the function, or not all of it. */
	{ "g() {|a();|}", "" },
	{ "f();|g() {|a();|}", "" },
	{ "f() {|if (a) {|b();", "" },
};

static void read_flow(struct source_flow *flow, const char *text)
{
	struct source_text *sources = tcsi_source_text_new(NULL);
	char path[] = "/tmp/source-XXXXXX";
	FILE *file = fdopen(mkstemp(path), "w");

	ck_assert_ptr_nonnull(file);
	for (; *text; text++)
		fputc(*text == '|' ? '\n' : *text, file);
	ck_assert_int_eq(fclose(file), 0);
	ck_assert(tcsi_source_flow_read(flow, sources, (struct position){ path, 1, 1 }, "f"));
	unlink(path);
	tcsi_source_text_free(sources);
}

static char describe(const struct source_flow *flow, unsigned number)
{
	const struct flow_line *line = flow_line_at(flow, number);
	const struct statement *all = flow->statements.items, *statement = &all[line->statement];

	if (line->statement == ANYWHERE || line->is_mixed)
		return line->is_mixed ? '?' : '-';
	if (statement->line != number)
		return '+';
	do
		statement = &all[statement->dominator];
	while (statement != all && statement->kind == STATEMENT_JOIN);
	return "^123456789"[statement == all ? 0 : statement->line - 1];
}

START_TEST(statements_have_their_dominators)
{
	struct source_flow flow;
	char found[16] = "";

	read_flow(&flow, cases[_i].text);
	for (unsigned i = 1; i < flow.lines.count; i++)
		found[i - 1] = describe(&flow, i + 1);
	ck_assert_str_eq(found, cases[_i].dominators);
	tcsi_source_flow_clear(&flow);
}
END_TEST

START_TEST(later_operands_need_not_run)
{
	struct source_flow flow;

	read_flow(&flow, "f() {|if (a(1,|2)|&& b)|c();|}");
	ck_assert_uint_eq(flow.statements.items[flow_line_at(&flow, 2)->statement].last_sure_line,
			  3);
	tcsi_source_flow_clear(&flow);
}
END_TEST

START_TEST(deep_nesting_is_given_up)
{
	static char text[100000] = "f() ";
	struct source_flow flow;

	memset(text + 4, '{', 40000);
	memset(text + 40004, '}', 40000);
	read_flow(&flow, text);
	ck_assert_uint_eq(flow.lines.count, 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, statements_have_their_dominators, 0, COUNT_OF(cases));
	tcase_add_test(tests, later_operands_need_not_run);
	tcase_add_test(tests, deep_nesting_is_given_up);
}
