// SPDX-License-Identifier: BSD-3-Clause
/* An ordinary program with imports, static functions and an indirect function. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int twice(int value)
{
	return 2 * value;
}

static int (*choose_scale(void))(int)
{
	return twice;
}

int scale(int value) __attribute__((ifunc("choose_scale")));

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static __attribute__((noinline)) int weigh(const char *word)
{
	int sum = 0;

	while (*word)
		sum += scale(*word++);
	return sum;
}

int main(int argc, char **argv)
{
	qsort(argv, (size_t)argc, sizeof(*argv), compare);
	for (int i = 0; i < argc; i++)
		printf("%s %d\n", argv[i], weigh(argv[i]));
	return 0;
}
