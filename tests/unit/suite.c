// SPDX-License-Identifier: BSD-3-Clause
#include "suite.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void assert_ok(struct tcs_error *error, const char *file, int line)
{
	ck_assert_msg(!error, "%s:%d: %s", file, line, error ? tcs_error_message(error) : "");
}

void assert_fails(struct tcs_error *error, enum tcs_error_kind code, const char *text,
		  const char *file, int line)
{
	ck_assert_msg(error, "%s:%d: no error, expected \"%s\"", file, line, text);
	ck_assert_msg(tcs_error_code(error) == code && strstr(tcs_error_message(error), text),
		      "%s:%d: got %d \"%s\", expected %d \"%s\"", file, line, tcs_error_code(error),
		      tcs_error_message(error), code, text);
	tcs_error_free(error);
}

const char *source_path(const char *relative)
{
	static char path[PATH_MAX];
	const char *root = getenv("top_srcdir");

	snprintf(path, sizeof(path), "%s/%s", root ? root : ".", relative);
	return path;
}

const char *snapshot_path(const char *name)
{
	static char path[PATH_MAX];
	const char *root = getenv("TRACECS_CAPTURES");

	snprintf(path, sizeof(path), "%s/snapshots/%s", root ? root : "../shared/captures", name);
	return path;
}

int main(int argc, char **argv)
{
	Suite *suite = suite_create(argc ? argv[0] : "unit");
	TCase *tests = tcase_create("all");
	SRunner *runner;
	int failed;

	/* Only a guard against hangs: sanitizers and slow machines need the room. */
	tcase_set_timeout(tests, 300);
	add_tests(tests);
	suite_add_tcase(suite, tests);
	runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
