// SPDX-License-Identifier: BSD-3-Clause
/* What makes the bounds of AArch32 functions hard to see: data among the code, and no calls. */
#include <stdlib.h>

#define APART __attribute__((noinline))
#define STEPS_4(n) cell += (n), cell ^= (n) + 1, cell -= (n) + 2, cell |= (n) + 3
#define STEPS_16(n) STEPS_4(n), STEPS_4((n) + 4), STEPS_4((n) + 8), STEPS_4((n) + 12)
#define CASE(n, steps)    \
	case n:           \
		steps(n); \
		return n
#define SWITCH(steps)           \
	switch (choice) {       \
		CASE(0, steps); \
		CASE(1, steps); \
		CASE(2, steps); \
		CASE(3, steps); \
		CASE(4, steps); \
		CASE(5, steps); \
		CASE(6, steps); \
	default:                \
		return -1;      \
	}

static volatile int cell;

APART static int short_table(int choice){ SWITCH(STEPS_4) }

APART static int long_table(int choice){ SWITCH(STEPS_16) }

/* The halves of these constants read as returns and pushes. */
APART static int constants(int choice)
{
	volatile long long wide = 0x4770b510e12fff1eLL;
	volatile double real = 0x1.0b5104770b510p+100;

	return choice + (int)(wide + (long long)real);
}

APART static int computed_goto(int choice)
{
	static const void *const steps[] = { &&up, &&down, &&out };

	goto *steps[choice];
up:
	cell += rand();
	goto *steps[cell & 1];
down:
	cell -= rand();
	goto *steps[cell & 2];
out:
	return cell;
}

APART static int never_returns(int choice)
{
	exit(choice);
}

APART static int leaf(int choice)
{
	return choice * 3;
}

APART static int only_jumped_to(int choice)
{
	return choice + cell;
}

APART static int jumps(int choice)
{
	return only_jumped_to(rand() + choice);
}

APART static int saves_late(int choice)
{
	return __builtin_expect(choice, 0) ? rand() + choice : 0;
}

int (*choices[])(int) = { short_table,   long_table, constants, computed_goto,
			  never_returns, leaf,       jumps,     saves_late };

int main(int argc, char **argv)
{
	(void)argv;
	return choices[argc](argc);
}
