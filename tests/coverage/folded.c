// SPDX-License-Identifier: BSD-3-Clause
/* Pairs of equal functions, which GCC or the linker folds. Those named "idle" are never called. */
#include <stdio.h>

int total;

#define SEPARATE __attribute__((noinline))

SEPARATE static int idle_static(int x)
{
	if (x > 3)
		puts("large");
	return x * total + 5;
}

SEPARATE static int busy_static(int x)
{
	if (x > 3)
		puts("large");
	return x * total + 5;
}

SEPARATE static int busy_first(int x)
{
	if (x < 0)
		puts("negative");
	return x * total + 7;
}

SEPARATE static int idle_second(int x)
{
	if (x < 0)
		puts("negative");
	return x * total + 7;
}

int idle_public(int x)
{
	for (int i = 0; i < x; i++)
		printf("%d %d\n", i, total++);
	for (int i = 0; i < x; i++)
		printf("%d %d\n", i, total++);
	return x * total + 6;
}

int busy_public(int x)
{
	for (int i = 0; i < x; i++)
		printf("%d %d\n", i, total++);
	for (int i = 0; i < x; i++)
		printf("%d %d\n", i, total++);
	return x * total + 6;
}

/* One function with two names. */
SEPARATE int named_twice(int x)
{
	return x * total + 9;
}
int other_name(int x) __attribute__((alias("named_twice")));

int (*volatile pointers[])(int) = { idle_public, busy_public, other_name };

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 5)
		total = idle_static(argc) + idle_second(argc) + pointers[0](1);
	total += busy_static(argc + 7);
	total += busy_first(argc);
	pointers[1](2);
	pointers[2](3);
	return 0;
}
