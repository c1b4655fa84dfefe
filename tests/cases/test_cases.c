// SPDX-License-Identifier: BSD-3-Clause
/* Runs every .case file of this folder. README.md has the format. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "assembly.h"
#include "case_file.h"
#include "stack_words.h"
#include "trace_text.h"

static glob_t paths;

static void add_image(struct tcs_capture *capture, const struct assembly *code, const char *text)
{
	uint64_t start = take_number(&text), end = take_number(&text);

	ck_assert(start >= code->address && start < end &&
		  end - code->address <= code->bytes.count);
	ck_assert_ok(tcs_capture_add_code(capture, "code",
					  code->bytes.items + (start - code->address),
					  (size_t)(end - start), start));
}

static void set_register(struct tcs_capture *capture, const char *text)
{
	char *name = format_text("%.*s", (int)strcspn(text, " "), text);

	take_word(&text, name);
	ck_assert_ok(tcs_capture_set_register(capture, name, (uint32_t)take_number(&text)));
	free(name);
}

/* Returns how many images the settings gave. */
static unsigned apply(struct tcs_capture *capture, const struct assembly *code,
		      const text_list *settings)
{
	unsigned images = 0;

	for (size_t i = 0; i < settings->count; i++) {
		const char *text = settings->items[i];

		if (take_word(&text, "core")) {
			ck_assert_ok(tcs_capture_set_core(capture, text));
		} else if (take_word(&text, "reg")) {
			set_register(capture, text);
		} else {
			ck_assert_msg(take_word(&text, "image"), "no such setting: '%s'", text);
			add_image(capture, code, text);
			images++;
		}
	}
	return images;
}

/* Returns NULL, or what went wrong. */
static char *run_case(const struct case_file *file, const struct assembly *code,
		      struct test_case *test)
{
	struct tcs_capture *capture;
	struct encoded_trace trace;
	text_list events = { 0 };
	unsigned images;
	bool stacks;
	char *difference;

	ck_assert_msg(test->expected.count, "'%s' expects nothing", test->name);
	resolve_labels(code, &test->settings);
	resolve_labels(code, &test->trace);
	stacks = strncmp(test->expected.items[0], "stack ", 6) == 0;
	if (!stacks)
		resolve_labels(code, &test->expected);
	trace = encode_trace(&test->trace);
	ck_assert_ok(tcs_capture_new(&capture));
	ck_assert_ok(tcs_capture_add_bytes(capture, "trace", trace.bytes.items, trace.bytes.count));
	ck_assert_ok(tcs_capture_set_framing(capture,
					     trace.framed ? TCS_FRAMING_FRAMES : TCS_FRAMING_NONE));
	images = apply(capture, code, &file->settings);
	if (!(images + apply(capture, code, &test->settings)))
		ck_assert_ok(tcs_capture_add_code(capture, "code", code->bytes.items,
						  code->bytes.count, code->address));
	difference = compare_passes(capture, &events);
	if (!difference && stacks)
		difference = compare_stacks(capture, code, &test->expected);
	else if (!difference)
		difference = text_list_difference("expected", &test->expected, "decoded", &events);
	text_list_free(&events);
	tcs_capture_free(capture);
	free(trace.bytes.items);
	return difference;
}

START_TEST(case_file)
{
	const char *path = paths.gl_pathv[_i];
	struct case_file file = case_file_read(path);
	struct assembly code = assemble(&file.assembly);
	unsigned failed = 0;

	resolve_labels(&code, &file.settings);
	for (size_t i = 0; i < file.cases.count; i++) {
		char *difference = run_case(&file, &code, &file.cases.items[i]);

		if (difference) {
			fprintf(stderr, "%s: %s: %s\n", path, file.cases.items[i].name, difference);
			failed++;
		}
		free(difference);
	}
	ck_assert_msg(!failed, "%s: %u of %zu cases failed", path, failed, file.cases.count);
	assembly_free(&code);
	case_file_free(&file);
}
END_TEST

void add_tests(TCase *tests)
{
	const char *pattern = source_path("tests/cases/*.case");

	if (glob(pattern, 0, NULL, &paths) != 0) {
		fprintf(stderr, "there is no %s\n", pattern);
		exit(EXIT_FAILURE);
	}
	tcase_add_loop_test(tests, case_file, 0, (int)paths.gl_pathc);
}
