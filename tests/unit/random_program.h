/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_RANDOM_PROGRAM_H
#define TCS_TESTS_RANDOM_PROGRAM_H

/* A random A64 program of calls, tail calls and stubs, with the trace of a random run. */

#include "decoding.h"

/* The low bits of a seed. */
enum random_option {
	WITH_TIME = 1 << 0,
	WITH_INLINES = 1 << 1,
	WITH_ODDITIES = 1 << 2,
	WITH_RETURN_STACK = 1 << 3,
	STRIPPED = 1 << 4,
	OPTION_LIMIT = 1 << 5,
};

/* It leaves its files in the current folder. */
struct session open_random(unsigned seed);

#endif
