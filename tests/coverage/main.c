// SPDX-License-Identifier: BSD-3-Clause
#include "shared.h"

volatile int sink;

static __attribute__((noinline)) void store(int value, int factor)
{
	sink = value * factor;
}

int main(int argc, char **argv)
{
	(void)argv;
	store(twice(argc), 5);
	store(scale(argc, sink), 5);
	if (argc > 1)
		store(twice(sink), 5);
	return 0;
}
