// SPDX-License-Identifier: BSD-3-Clause
/* What only a caller of the library can get wrong. The tests of csrecord do the recording. */
#include <tracecs/record.h>

#include "suite.h"

static const struct tcs_record_settings valid = { .size = sizeof(valid),
						  .flags = TCS_RECORD_SYSTEM_WIDE };

static void refused(const struct tcs_record_settings *settings, const char *text)
{
	struct tcs_recorder *recorder;

	ck_assert_fails(tcs_recorder_new(settings, &recorder), TCS_ERROR_ARGUMENT, text);
	ck_assert_ptr_null(recorder);
}

START_TEST(wrong_settings)
{
	refused(&(struct tcs_record_settings){ .flags = valid.flags }, "sizeof");
	refused(&(struct tcs_record_settings){ .size = valid.size, .flags = 1U << 30 }, "later");
	refused(&(struct tcs_record_settings){ .size = valid.size, .command = (char *[]){ NULL } },
		"nothing to trace");
	refused(&(struct tcs_record_settings){ .size = valid.size,
					       .pids = (int[]){ -1 },
					       .pid_count = 1 },
		"above 0");
}
END_TEST

START_TEST(settings_from_a_newer_header)
{
	struct {
		struct tcs_record_settings known;
		uint64_t added;
	} newer = { valid, 0 };
	struct tcs_recorder *recorder;

	newer.known.size = sizeof(newer);
	ck_assert_ok(tcs_recorder_new(&newer.known, &recorder));
	tcs_recorder_free(recorder);
	newer.added = 1;
	ck_assert_fails(tcs_recorder_new(&newer.known, &recorder), TCS_ERROR_UNSUPPORTED, "later");
}
END_TEST

START_TEST(runs_once)
{
	struct tcs_record_settings settings = valid;
	struct tcs_recorder *recorder;

	/* This fails before any hardware is looked for. */
	settings.control = source_path("README.md");
	ck_assert_ok(tcs_recorder_new(&settings, &recorder));
	ck_assert_fails(tcs_recorder_run(recorder), TCS_ERROR_IO, "not a FIFO");
	ck_assert_fails(tcs_recorder_run(recorder), TCS_ERROR_ARGUMENT, "only once");
	ck_assert_int_eq(tcs_recorder_result(recorder)->command_status, -1);
	tcs_recorder_free(recorder);
}
END_TEST

START_TEST(start_and_stop_keep_no_watch)
{
	struct tcs_record_settings settings = valid;
	struct tcs_recorder *recorder;

	settings.duration = 1;
	ck_assert_ok(tcs_recorder_new(&settings, &recorder));
	ck_assert_fails(tcs_recorder_start(recorder), TCS_ERROR_ARGUMENT, "tcs_recorder_run()");
	ck_assert_fails(tcs_recorder_stop(recorder), TCS_ERROR_ARGUMENT, "tcs_recorder_start()");
	tcs_recorder_free(recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, wrong_settings);
	tcase_add_test(tests, settings_from_a_newer_header);
	tcase_add_test(tests, runs_once);
	tcase_add_test(tests, start_and_stop_keep_no_watch);
}
