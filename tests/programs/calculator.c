// SPDX-License-Identifier: BSD-3-Clause
/* Evaluates its arguments. They decide which operators, functions and error paths run. */
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DEPTH 16

struct parser {
	const char *next;
	int depth;
	int variables[26];
	jmp_buf escape;
};

static _Noreturn void give_up(struct parser *parser, const char *why)
{
	printf("%s at '%s'\n", why, parser->next);
	longjmp(parser->escape, 1);
}

static int clamp(int value)
{
	int result = value;

	if (value > 1000000)
		result = value / 2 + 7;
	return result;
}

static int square_root(int value)
{
	int root = 0;

	while ((root + 1) * (root + 1) <= value)
		root++;
	return root;
}

static int count_bits(int value)
{
	int bits = 0;

	for (unsigned rest = (unsigned)value; rest; rest >>= 1) {
		if (rest & 1)
			bits++;
	}
	return bits;
}

static int next_prime(int value)
{
	for (;; value++) {
		int divisor = 2;

		if (value < 2)
			continue;
		while (divisor * divisor <= value && value % divisor)
			divisor++;
		if (divisor * divisor > value)
			break;
	}
	return value;
}

static int accept(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	while (*parser->next == ' ')
		parser->next++;
	if (strncmp(parser->next, word, length) != 0)
		return 0;
	parser->next += length;
	return 1;
}

static int precedence(char symbol)
{
	switch (symbol) {
	case '|':
		return 1;
	case '&':
		return 2;
	case '<':
	case '>':
		return 3;
	case '+':
	case '-':
		return 4;
	case '*':
	case '/':
	case '%':
		return 5;
	default:
		return 0;
	}
}

static int apply(struct parser *parser, char symbol, int left, int right)
{
	if ((symbol == '/' || symbol == '%') && !right)
		give_up(parser, "division by zero");
	switch (symbol) {
	case '|':
		left |= right;
		break;
	case '&':
		left &= right;
		break;
	case '<':
		left = left < right;
		break;
	case '>':
		left = left > right;
		break;
	case '+':
		left += right;
		break;
	case '-':
		left -= right;
		break;
	case '*':
		left *= right;
		break;
	case '/':
		left /= right;
		break;
	default:
		left %= right;
	}
	return clamp(left);
}

/* NOLINTBEGIN(misc-no-recursion) */
static int expression(struct parser *parser, int lowest);

static int operand(struct parser *parser)
{
	int value = 0;

	if (++parser->depth > MOST_DEPTH)
		give_up(parser, "too deep");
	if (accept(parser, "-")) {
		value = -operand(parser);
	} else if (accept(parser, "sqrt")) {
		value = square_root(operand(parser));
	} else if (accept(parser, "bits")) {
		value = count_bits(operand(parser));
	} else if (accept(parser, "prime")) {
		value = next_prime(operand(parser));
	} else if (accept(parser, "(")) {
		value = expression(parser, 1);
		if (!accept(parser, ")"))
			give_up(parser, "no closing bracket");
	} else if (islower((unsigned char)*parser->next)) {
		int *variable = &parser->variables[*parser->next++ - 'a'];

		if (accept(parser, "="))
			*variable = expression(parser, 1);
		value = *variable;
	} else if (isdigit((unsigned char)*parser->next)) {
		do
			value = 10 * value + *parser->next++ - '0';
		while (isdigit((unsigned char)*parser->next));
	} else {
		give_up(parser, "no operand");
	}
	parser->depth--;
	return value;
}

static int expression(struct parser *parser, int lowest)
{
	int value = operand(parser);

	while (accept(parser, "") && precedence(*parser->next) >= lowest) {
		char symbol = *parser->next++;
		int right = expression(parser, precedence(symbol) + 1);

		value = apply(parser, symbol, value, right);
	}
	return value;
}
/* NOLINTEND(misc-no-recursion) */

static void evaluate(struct parser *parser, const char *text)
{
	int value;

	parser->next = text;
	parser->depth = 0;
	if (setjmp(parser->escape))
		return;
	value = expression(parser, 1);
	if (*parser->next)
		give_up(parser, "no operator");
	printf("%d\n", value);
}

int main(int argc, char **argv)
{
	static struct parser parser;

	if (argc < 2) {
		puts("usage: calculator EXPRESSION...");
		exit(0);
	}
	for (int i = 1; i < argc; i++)
		evaluate(&parser, argv[i]);
	return 0;
}
