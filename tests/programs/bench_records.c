// SPDX-License-Identifier: BSD-3-Clause
/* Prints random records, sorts the lines and parses them again, all through the C library. */
#include <string.h>

#include "bench.h"

#define MOST_LINES 128
#define LINE_SIZE 64

static int compare_lines(const void *a, const void *b)
{
	return strcmp(a, b);
}

static unsigned one_round(void)
{
	static char lines[MOST_LINES][LINE_SIZE];
	unsigned count = 1 + random_below(MOST_LINES), result = 0;

	for (unsigned i = 0; i < count; i++) {
		unsigned key = random_below(1U << random_below(31));
		int width = (int)random_below(12);

		snprintf(lines[i], LINE_SIZE, "%x,%*u,%g", key, width, i,
			 random_below(1000000) / 64.0);
	}
	qsort(lines, count, LINE_SIZE, compare_lines);
	for (unsigned i = 0; i < count; i++) {
		result += (unsigned)strtoul(lines[i], NULL, 16);
		result += (unsigned)strtod(strrchr(lines[i], ',') + 1, NULL);
	}
	return result;
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, one_round);
}
