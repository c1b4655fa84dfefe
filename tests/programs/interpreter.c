// SPDX-License-Identifier: BSD-3-Clause
/* A switch table, function pointers, and recursion deeper than a trace unit's return stack. */
#include <stdio.h>

#define OPERATIONS 9

/* NOLINTBEGIN(misc-no-recursion) */
static unsigned ackermann(unsigned m, unsigned n)
{
	if (m == 0)
		return n + 1;
	return ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

static unsigned gcd(unsigned a, unsigned b)
{
	return b ? gcd(b, a % b) : a;
}
/* NOLINTEND(misc-no-recursion) */

static unsigned rotate(unsigned value, unsigned amount)
{
	return value << amount % 32 | value >> (32 - amount % 32) % 32;
}

static unsigned larger(unsigned a, unsigned b)
{
	return a > b ? a : b;
}

static unsigned (*volatile builtins[])(unsigned, unsigned) = { gcd, rotate, larger };

static unsigned execute(unsigned operation, unsigned value, unsigned operand)
{
	switch (operation) {
	case 0:
		return value + operand;
	case 1:
		return value - operand;
	case 2:
		return value * (operand | 1);
	case 3:
		return value / (operand % 7 + 1);
	case 4:
		return value ^ operand;
	case 5:
		return builtins[operand % 3](value, operand);
	case 6:
		return value + ackermann(1, operand % 4);
	case 7:
		return ~value;
	default:
		return value >> 1;
	}
}

int main(void)
{
	unsigned state = 1;
	unsigned value = ackermann(3, 3);

	for (unsigned i = 0; i < 5000; i++) {
		state = state * 1664525 + 1013904223;
		value = execute((state >> 24) % OPERATIONS, value, state >> 8);
	}
	printf("%u\n", value);
	return 0;
}
