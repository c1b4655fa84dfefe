/* SPDX-License-Identifier: BSD-3-Clause */
/* The benchmark's programs: PROGRAM SEED ROUNDS works on new random data in each round. */
#ifndef BENCH_H
#define BENCH_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t random_state;

/* The period is 2^64, so no round is like another. */
static inline uint32_t random_below(uint32_t limit)
{
	random_state = random_state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)((random_state >> 32) * limit >> 32);
}

static inline int run_rounds(int argc, char **argv, unsigned (*round)(void))
{
	unsigned result = 0;

	if (argc != 3) {
		fprintf(stderr, "usage: %s SEED ROUNDS\n", argv[0]);
		return 2;
	}
	random_state = strtoull(argv[1], NULL, 0);
	for (unsigned long left = strtoul(argv[2], NULL, 0); left; left--)
		result += round();
	printf("%u\n", result);
	return 0;
}

#endif
