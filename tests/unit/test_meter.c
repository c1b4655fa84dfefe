// SPDX-License-Identifier: BSD-3-Clause
/* The line of progress, by a clock that the test sets. */
#include <stdlib.h>

#include "../../tools/meter.h"
#include "suite.h"

START_TEST(time_left_follows_the_pace_since_the_start)
{
	size_t size;
	char *text;
	FILE *stream = open_memstream(&text, &size);

	ck_assert(stream);
	meter_show(stream, 100.0, 10000000, 1000000000);
	meter_show(stream, 100.1, 15000000, 1000000000);
	meter_show(stream, 110.0, 20000000, 1000000000);
	meter_show(stream, 120.0, 510000000, 1000000000);
	/* A second pass has a pace of its own. */
	meter_show(stream, 121.0, 0, 1000000000);
	ck_assert_int_eq(fclose(stream), 0);
	ck_assert_str_eq(text, "\rdecoding:  1% of 1000.0 MB"
			       "\rdecoding:  2% of 1000.0 MB, 16:21 left"
			       "\rdecoding: 51% of 1000.0 MB, 0:20 left "
			       "\rdecoding:  0% of 1000.0 MB            ");
	free(text);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, time_left_follows_the_pace_since_the_start);
}
