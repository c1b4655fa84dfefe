// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>
#include <string.h>

#include "image/source_map.h"
#include "suite.h"

static const struct {
	const char *from, *to, *path, *expected;
} cases[] = {
	{ "/b/app", "/src", "/b/app/x.c", "/src/x.c" },
	{ "/b/app", "/src", "/b/apple/x.c", "/b/apple/x.c" },
	{ "/b/app/x.c", "y.c", "/b/app/x.c", "y.c" },
	{ "/b//app/", "/", "/b/./app//x.c", "/x.c" },
	{ "/b/src", "s", "/b/out/deep/../../src/x.c", "s/x.c" },
	{ "/b/out", "o", "/b/out/../src/x.c", "o/../src/x.c" },
	{ "/x.c", "y.c", "/b/../x.c", "y.c" },
	{ "../..", "top", "a/../../../x.c", "top/x.c" },
	{ "b", "s", "/b/x.c", "/b/x.c" },
	{ "/b", "s", "b/x.c", "b/x.c" },
	{ ".", "s", "x.c", "s/x.c" },
	{ "/b", "", "/b/x.c", "x.c" },
};

START_TEST(whole_components_are_replaced)
{
	struct source_map map = { 0 };
	char *path;

	ck_assert_ok(tcsi_source_map_add(&map, cases[_i].from, cases[_i].to));
	path = tcsi_source_map_apply(&map, strdup(cases[_i].path));
	ck_assert_str_eq(path, cases[_i].expected);
	free(path);
	tcsi_source_map_clear(&map);
}
END_TEST

START_TEST(a_map_that_comes_too_late_is_refused)
{
	struct source_map map = { 0 };

	free(tcsi_source_map_apply(&map, strdup("/b/x.c")));
	ck_assert_fails(tcsi_source_map_add(&map, "/b", "s"), TCS_ERROR_ARGUMENT, "first pass");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, whole_components_are_replaced, 0, COUNT_OF(cases));
	tcase_add_test(tests, a_map_that_comes_too_late_is_refused);
}
