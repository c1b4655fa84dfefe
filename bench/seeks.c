// SPDX-License-Identifier: BSD-3-Clause
/*
 * seeks INPUT [--sysroot DIR]: indexes the trace, and seeks to places all over it for a backtrace.
 * Prints the seconds that the index took, and those of the median and the slowest seek.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "input.h"

#define SEEKS 201
/* It has no factor in common with that, so each of so many places comes once, and out of order. */
#define STRIDE 124

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	struct tcs_capture *capture = open_input(argc - 1, argv + 1);
	double start = now(), indexing, seconds[SEEKS];
	struct tcs_decoder *decoder;
	struct tcs_cursor *cursor;

	check(tcs_decoder_new(capture, &decoder));
	check(tcs_cursor_new(decoder, &cursor));
	indexing = now() - start;
	for (uint64_t i = 0; i < SEEKS; i++) {
		struct tcs_amount place = { tcs_cursor_length(cursor) / SEEKS *
						    (i * STRIDE % SEEKS + 1),
					    TCS_UNIT_INSTRUCTIONS };
		struct tcs_backtrace *backtrace;

		start = now();
		check(tcs_cursor_seek(cursor, &place));
		check(tcs_cursor_backtrace(cursor, &backtrace));
		seconds[i] = now() - start;
		if (tcs_cursor_tell(cursor) != place.value ||
		    !tcs_backtrace_thread_at(backtrace, 0))
			errx(1, "a seek went astray");
		tcs_backtrace_free(backtrace);
	}
	qsort(seconds, SEEKS, sizeof(*seconds), compare);
	printf("%f %f %f\n", indexing, seconds[SEEKS / 2], seconds[SEEKS - 1]);
	tcs_cursor_free(cursor);
	tcs_decoder_free(decoder);
	tcs_capture_free(capture);
	return 0;
}
