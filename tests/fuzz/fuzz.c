// SPDX-License-Identifier: BSD-3-Clause
#include "fuzz.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* Formats that grow with the trace are cut off here, as by a full disk. */
#define OUTPUT_SIZE 16384

static char folder[PATH_MAX / 2];

_Noreturn void give_up(const char *reason)
{
	fprintf(stderr, "failed: %s\n", reason);
	abort();
}

void must(struct tcs_error *error)
{
	if (error)
		give_up(tcs_error_message(error));
}

bool passed(struct tcs_error *error)
{
	if (!error)
		return true;
	if (tcs_error_code(error) == TCS_ERROR_ENGINES_DIFFER ||
	    tcs_error_code(error) == TCS_ERROR_MEMORY)
		must(error);
	REQUIRE(*tcs_error_message(error));
	tcs_error_free(error);
	return false;
}

/*
 * OpenCSD 1.3.3 leaks a callback object for each decoder, and has no frame pointers by which to
 * tell that leak from others. The library itself never calls operator new.
 */
const char *__lsan_default_suppressions(void); // NOLINT
const char *__lsan_default_suppressions(void) // NOLINT
{
	return "leak:operator new";
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* No input may send the library to a server or to the user's cache. */
__attribute__((constructor)) static void set_up(void)
{
	const char *parent = getenv("TMPDIR");

	snprintf(folder, sizeof(folder), "%s/tracecs-fuzz-XXXXXX", parent ? parent : "/tmp");
	REQUIRE(mkdtemp(folder));
	atexit(remove_folder);
	unsetenv("DEBUGINFOD_URLS");
	setenv("PERF_BUILDID_DIR", folder, 1);
}

const char *scratch_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

void write_scratch(const char *name, const uint8_t *data, size_t size)
{
	FILE *file;

	/* Some file systems write a truncated file to disk at once, which is slow. */
	remove(scratch_path(name));
	file = fopen(scratch_path(name), "we");
	REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

const char *fixture_path(const char *name)
{
	static char path[PATH_MAX];
	const char *top = getenv("top_srcdir");

	snprintf(path, sizeof(path), "%s/fixtures/%s", top ? top : ".", name);
	return path;
}

static FILE *open_output(void)
{
	static char bytes[OUTPUT_SIZE];
	FILE *stream = fmemopen(bytes, sizeof(bytes), "w");

	REQUIRE(stream);
	return stream;
}

static void write_output(struct tcs_decoder *decoder, const struct tcs_output *output)
{
	FILE *stream = open_output();
	const struct tcs_note *note;

	tcs_decoder_reset(decoder);
	passed(tcs_write(decoder, output, stream));
	fclose(stream);
	for (size_t i = 0; (note = tcs_decoder_note_at(decoder, i)); i++)
		REQUIRE(strlen(note->text));
}

/* However wild the trace, every instruction is in one stack, and no sum has wrapped round. */
static void check_call_graph(struct tcs_decoder *decoder)
{
	const struct tcs_stack *stack;
	struct tcs_call_graph *graph;
	struct tcs_profile *profile;
	uint64_t instructions;

	tcs_decoder_reset(decoder);
	if (!passed(tcs_profile_new(decoder, NULL, 0, &profile)))
		return;
	instructions = tcs_profile_instructions(profile);
	tcs_profile_free(profile);
	tcs_decoder_reset(decoder);
	if (!passed(tcs_call_graph_new(decoder, NULL, 0, &graph)))
		return;
	REQUIRE(tcs_call_graph_instructions(graph) == instructions);
	for (size_t i = 0; (stack = tcs_call_graph_stack_at(graph, i)); i++)
		REQUIRE(stack->self <= stack->total && stack->frame->total <= instructions);
	tcs_call_graph_free(graph);
}

void write_reports(struct tcs_capture *capture, size_t choice)
{
	static const enum tcs_key keys[] = { TCS_KEY_COMMAND, TCS_KEY_SYMBOL, TCS_KEY_THREAD };
	struct tcs_output output = { .size = sizeof(output),
				     .flags = choice & 1 ? TCS_WRITE_JSON : 0 };
	struct tcs_decoder *decoder;

	must(tcs_decoder_new(capture, &decoder));
	output.format = (enum tcs_format)(choice / 2 % (TCS_FORMAT_HTML + 1));
	if (output.format > TCS_FORMAT_ANNOTATE)
		output.flags = 0;
	write_output(decoder, &output);
	if (choice % 3 == 0)
		check_call_graph(decoder);
	output.format = TCS_FORMAT_FLAT;
	output.keys = keys;
	output.key_count = COUNT_OF(keys);
	write_output(decoder, &output);
	tcs_decoder_free(decoder);
}
