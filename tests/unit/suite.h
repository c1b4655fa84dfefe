/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_SUITE_H
#define TCS_TESTS_SUITE_H

/* First, as Check has a macro named fail. */
#include "../sim/support.h"

#include <check.h>

#include <tracecs/error.h>

/* Each test program defines this; suite.c has main(). */
void add_tests(TCase *tests);

/* Fails the test with the error's own message. */
#define ck_assert_ok(call) assert_ok(call, __FILE__, __LINE__)
void assert_ok(struct tcs_error *error, const char *file, int line);

/* Asserts that the call failed with this code and that its message holds `text`; frees it. */
#define ck_assert_fails(call, code, text) assert_fails(call, code, text, __FILE__, __LINE__)
void assert_fails(struct tcs_error *error, enum tcs_error_kind code, const char *text,
		  const char *file, int line);

/* A path under the source tree. The result is valid until the next call. */
const char *source_path(const char *relative);

/* Likewise for one of the public captures, which may be absent. */
const char *snapshot_path(const char *name);

#endif
