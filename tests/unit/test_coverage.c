// SPDX-License-Identifier: BSD-3-Clause
/* The promises of the public coverage interface that cscov does not exercise. */
#include <stdlib.h>
#include <string.h>

#include <tracecs/coverage.h>

#include "decoding.h"

static struct session open_sort(void)
{
	return session_open(source_path("fixtures/sort/trace.bin"), "fixtures/sort/sort");
}

static char *text_of(const struct tcs_coverage *coverage, enum tcs_coverage_format format)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	ck_assert_ok(tcs_coverage_write(coverage, format, 0, stream));
	fclose(stream);
	return text;
}

START_TEST(one_pass_serves_several_scopes)
{
	struct session session = open_sort();
	char glob[] = "sort.c";
	const char *include[] = { glob, NULL };
	struct tcs_coverage_settings settings = { .size = sizeof(settings), .include = include };
	struct tcs_coverage *all, *some;
	const struct tcs_coverage_count *lines;
	char *text;

	ck_assert_ok(tcs_coverage_new(session.decoder, NULL, &all));
	ck_assert_ok(tcs_coverage_new(session.decoder, &settings, &some));
	lines = tcs_coverage_total(all, TCS_COVERAGE_LINES);
	ck_assert_uint_gt(lines->covered, 10);
	ck_assert_mem_eq(lines, tcs_coverage_total(some, TCS_COVERAGE_LINES), sizeof(*lines));
	ck_assert_ptr_null(tcs_coverage_total(all, TCS_COVERAGE_INSTRUCTIONS + 1));
	tcs_coverage_free(all);

	/* The settings need not outlive the call. */
	glob[0] = 'X';
	text = text_of(some, TCS_COVERAGE_SUMMARY);
	ck_assert_ptr_nonnull(strstr(text, "Included: sort.c\n"));
	free(text);
	tcs_coverage_free(some);
	tcs_coverage_free(NULL);
	session_close(&session);
}
END_TEST

START_TEST(it_is_written_alike_when_its_decoder_has_gone)
{
	struct session session = open_sort();
	struct tcs_coverage *coverage;
	char *texts[3];

	ck_assert_ok(tcs_coverage_new(session.decoder, NULL, &coverage));
	texts[0] = text_of(coverage, (enum tcs_coverage_format)_i);
	tcs_decoder_reset(session.decoder);
	texts[1] = text_of(coverage, (enum tcs_coverage_format)_i);
	tcs_decoder_free(session.decoder);
	session.decoder = NULL;
	texts[2] = text_of(coverage, (enum tcs_coverage_format)_i);
	ck_assert(!strcmp(texts[0], texts[1]) && !strcmp(texts[0], texts[2]));
	for (int i = 0; i < 3; i++)
		free(texts[i]);
	tcs_coverage_free(coverage);
	session_close(&session);
}
END_TEST

START_TEST(what_this_version_does_not_know_is_refused)
{
	struct session session = open_sort();
	struct {
		struct tcs_coverage_settings settings;
		size_t later;
	} larger = { .later = 1 };
	struct tcs_coverage *coverage;

	ck_assert_fails(tcs_coverage_new(session.decoder, &larger.settings, &coverage),
			TCS_ERROR_ARGUMENT, "sizeof");
	larger.settings.size = sizeof(larger);
	ck_assert_fails(tcs_coverage_new(session.decoder, &larger.settings, &coverage),
			TCS_ERROR_UNSUPPORTED, "later version");
	larger.later = 0;
	larger.settings.flags = 1U << 30;
	ck_assert_fails(tcs_coverage_new(session.decoder, &larger.settings, &coverage),
			TCS_ERROR_ARGUMENT, "flags");
	larger.settings.flags = 0;
	ck_assert_ok(tcs_coverage_new(session.decoder, &larger.settings, &coverage));
	ck_assert_fails(tcs_coverage_write(coverage, TCS_COVERAGE_COBERTURA + 1, 0, stdout),
			TCS_ERROR_ARGUMENT, "format");
	ck_assert_fails(tcs_coverage_write(coverage, TCS_COVERAGE_LCOV, TCS_WRITE_JSON, stdout),
			TCS_ERROR_ARGUMENT, "flags");
	tcs_coverage_free(coverage);
	session_close(&session);
}
END_TEST

START_TEST(a_full_disk_is_an_error)
{
	struct session session = open_sort();
	FILE *full = fopen("/dev/full", "w");
	struct tcs_coverage *coverage;

	ck_assert_ok(tcs_coverage_new(session.decoder, NULL, &coverage));
	ck_assert_fails(tcs_coverage_write(coverage, (enum tcs_coverage_format)_i, 0, full),
			TCS_ERROR_IO, "write");
	fclose(full);
	tcs_coverage_free(coverage);
	session_close(&session);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, one_pass_serves_several_scopes);
	tcase_add_loop_test(tests, it_is_written_alike_when_its_decoder_has_gone, 0,
			    TCS_COVERAGE_LCOV + 1);
	tcase_add_test(tests, what_this_version_does_not_know_is_refused);
	tcase_add_loop_test(tests, a_full_disk_is_an_error, 0, TCS_COVERAGE_COBERTURA + 1);
}
