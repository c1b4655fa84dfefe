// SPDX-License-Identifier: BSD-3-Clause
/* Code that GCC merges or moves at -O2. No line that ends in "never" runs. */
#include <stdio.h>

struct parser {
	const char *next;
	int state, depth, errors;
	long total;
};

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): this is for GCC */
#define OPAQUE __attribute__((noipa))

OPAQUE static int note(struct parser *parser, int what)
{
	parser->total += what;
	return what;
}

OPAQUE static void shared_tails(struct parser *parser, int kind)
{
	switch (kind) {
	case 10:
		parser->depth = note(parser, 1);
		parser->state = 7;
		parser->errors++;
		break;
	case 20:
		parser->depth = note(parser, 2);
		parser->state = 7;
		parser->errors++;
		break;
	case 35:
		parser->depth = note(parser, 3); /* never */
		parser->state = 7; /* never */
		parser->errors++; /* never */
		break;
	default:
		note(parser, kind); /* never */
	}
}

OPAQUE static int shared_returns(struct parser *parser, const char *at)
{
	if (*at == 'a') {
		note(parser, 4); /* never */
		parser->next = at; /* never */
		parser->state = 3; /* never */
		return 12; /* never */
	}
	note(parser, 5);
	if (at[1] == 'c') {
		note(parser, 6);
		parser->next = at;
		parser->state = 3;
		return 12;
	}
	return note(parser, 7); /* never */
}

OPAQUE static void one_store(struct parser *parser, int given)
{
	if (given)
		parser->state = given * 3; /* never */
	else
		parser->state = 1;
}

OPAQUE static void one_branch(struct parser *parser, int a, int b)
{
	if (a == 2 && /* */
	    b != 9) /* never */
		note(parser, 8); /* never */
	note(parser, 9);
}

OPAQUE static int hoisted(struct parser *parser, const char *text)
{
	int matches = 0;

	while (*text) {
		if (note(parser, *text) > 0)
			return matches;
		matches += 3; /* never */
		text++; /* never */
	}
	return -1; /* never */
}

int main(void)
{
	struct parser parser = { 0 };

	shared_tails(&parser, 10);
	shared_tails(&parser, 20);
	shared_returns(&parser, "bc");
	one_store(&parser, 0);
	one_branch(&parser, 1, 4);
	hoisted(&parser, "x");
	printf("%ld %d\n", parser.total, parser.errors);
	return 0;
}
