// SPDX-License-Identifier: BSD-3-Clause
/* Six functions that call each other at random, so that hardly any stack comes twice. */
#include "bench.h"

#define OWN_FUNCTION __attribute__((noinline))

static unsigned expression(unsigned depth);

static OWN_FUNCTION unsigned number(void)
{
	return random_below(100);
}

static OWN_FUNCTION unsigned negation(unsigned depth)
{
	return -expression(depth);
}

static OWN_FUNCTION unsigned sum(unsigned depth)
{
	unsigned left = expression(depth);

	return left + expression(depth);
}

static OWN_FUNCTION unsigned product(unsigned depth)
{
	unsigned left = expression(depth);

	return left * expression(depth);
}

static OWN_FUNCTION unsigned choice(unsigned depth)
{
	return expression(depth) % 2 ? expression(depth) + 1 : number() + 2;
}

static OWN_FUNCTION unsigned expression(unsigned depth)
{
	static unsigned (*const operators[])(unsigned) = { negation, sum, product, choice };

	return 1 + (depth && random_below(4) ? operators[random_below(4)](depth - 1) : number());
}

static unsigned evaluate(void)
{
	return expression(24);
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, evaluate);
}
