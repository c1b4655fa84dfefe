/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TESTS_COUNTED_H
#define TESTS_COUNTED_H

/* Functions that count their own calls by caller, without calling anything to do so. */

#include <stdio.h>

#define MOST_CALLERS 12

struct tally {
	const char *callee;
	const char *callers[MOST_CALLERS];
	unsigned calls[MOST_CALLERS];
	struct tally *next;
};

static struct tally *tallies;

/* Whole, under its own name, and with its effects unknown to callers. */
#ifdef __clang__
#define WHOLE __attribute__((noinline))
#else
#define WHOLE __attribute__((noipa))
#endif

#define COUNT_CALL(from)                                                     \
	do {                                                                 \
		static struct tally tally;                                   \
		unsigned slot = 0;                                           \
                                                                             \
		if (!tally.callee) {                                         \
			tally.callee = __func__;                             \
			tally.next = tallies;                                \
			tallies = &tally;                                    \
		}                                                            \
		while (tally.callers[slot] && tally.callers[slot] != (from)) \
			slot++;                                              \
		tally.callers[slot] = (from);                                \
		tally.calls[slot]++;                                         \
	} while (0)

/* Lines of "CALLER CALLEE CALLS". A caller of "-" is the system's. */
static void print_tallies(void)
{
	for (const struct tally *tally = tallies; tally; tally = tally->next)
		for (unsigned i = 0; tally->callers[i]; i++)
			printf("%s %s %u\n", tally->callers[i], tally->callee, tally->calls[i]);
}

#endif
