// SPDX-License-Identifier: BSD-3-Clause
#include "tool.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "follow.h"
#include "meter.h"
#include "options.h"
#include "output.h"
#include "screen.h"

#define DEFAULT_INPUT "perf.data"

enum exit_code choose_among(const char *option, const char *value, const char *const *names,
			    size_t count, int *index)
{
	char list[256] = "";

	for (*index = 0; (size_t)*index < count; ++*index) {
		const char *name = names[*index];
		size_t used = strlen(list);

		if (name && strcmp(value, name) == 0)
			return EXIT_DONE;
		if (name)
			snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", name);
	}
	return complain(EXIT_USAGE, "%s cannot be '%s'; choose from %s", option, value, list);
}

enum exit_code choose(const char *option, const char *value, const char *const *names, int *index)
{
	size_t count = 0;

	while (names[count])
		count++;
	return choose_among(option, value, names, count, index);
}

enum exit_code add_line(char **lines, const char *option, const char *value)
{
	char *more;

	if (!*value)
		return complain(EXIT_USAGE, "%s needs a name", option);
	if (asprintf(&more, "%s%s%s", *lines ? *lines : "", *lines ? "\n" : "", value) < 0)
		return complain(EXIT_FAILED, "out of memory");
	free(*lines);
	*lines = more;
	return EXIT_DONE;
}

static struct tcs_error *open_file(struct tcs_capture *capture, const struct file_argument *file)
{
	if (file->kind == FILE_ELF)
		return tcs_capture_add_elf(capture, file->path, file->placement, file->address);
	if (file->kind == FILE_RAW_IMAGE && file->placement == TCS_PLACE_AUTO)
		return tcs_capture_add_hex_image(capture, file->path);
	if (file->kind == FILE_RAW_IMAGE)
		return tcs_capture_add_raw_image(capture, file->path, file->address);
	return tcs_capture_add_path(capture, file->path);
}

static enum exit_code check_follow(const struct options *options)
{
	size_t inputs = 0;

	for (size_t i = 0; i < options->file_count; i++)
		inputs += options->files[i].kind == FILE_TRACE;
	if (options->baseline)
		return complain(EXIT_USAGE, "--follow does not go with --diff; keep the counts "
					    "with --save, and compare those");
	return inputs == 1 ? EXIT_DONE
			   : complain(EXIT_USAGE, "--follow takes one input: a pipe, a growing "
						  "file, or - for standard input");
}

static enum exit_code open_files(const struct options *options, struct follower *follower)
{
	enum exit_code status = EXIT_DONE;
	bool has_trace = false;

	for (size_t i = 0; !status && i < options->file_count; i++) {
		const struct file_argument *file = &options->files[i];

		status = options->follow && file->kind == FILE_TRACE
				 ? follow_open(follower, file->path)
				 : report(open_file(options->capture, file));
		has_trace |= file->kind == FILE_TRACE;
	}
	if (status || has_trace)
		return status;
	if (access(DEFAULT_INPUT, F_OK) != 0)
		return complain(EXIT_FAILED,
				"no input was named, and there is no " DEFAULT_INPUT
				" here; see %s --help",
				tool_name);
	return report(tcs_capture_add_path(options->capture, DEFAULT_INPUT));
}

static void print_notes(const struct options *options, const char *side)
{
	const struct tcs_note *note;

	meter_erase();
	screen_leave();
	for (size_t i = 0; (note = tcs_decoder_note_at(options->decoder, i)); i++)
		if (note->warning || !options->quiet)
			complain(EXIT_DONE, "%s: %s%s", note->warning ? "warning" : "note", side,
				 note->text);
}

/* On its own first, so that the user can tell which side a message is about. */
static enum exit_code count_baseline(const struct options *baseline)
{
	struct tcs_error *error;
	enum exit_code status;

	meter_attach(baseline, NULL);
	error = tcs_decoder_count(baseline->decoder);
	print_notes(baseline, "baseline: ");
	status = report(error);
	if (status)
		return complain(status, "that was the baseline; its own binaries go with "
					"--baseline-elf, --baseline-sysroot or --baseline-symdir");
	if (baseline->shares_files && !baseline->quiet)
		complain(EXIT_DONE, "note: the baseline was given the same --elf and --raw-image "
				    "files; if it is another build, give --baseline-elf");
	return EXIT_DONE;
}

/* Saved counts can be merged without their binaries, although no report can then be made. */
static enum exit_code save_counts(const struct options *options, struct output *counts,
				  enum exit_code report_status)
{
	struct tcs_error *error;
	enum exit_code status;

	if (!tcs_decoder_count_at(options->decoder, 0))
		tcs_decoder_reset(options->decoder);
	error = tcs_decoder_save(options->decoder, counts->stream);
	meter_erase();
	if (error && report_status) {
		tcs_error_free(error);
		return output_close(counts, report_status);
	}
	status = output_close(counts, output_report(counts, error));
	if (!status && report_status)
		complain(EXIT_DONE, "the counts were saved in %s all the same", counts->name);
	return report_status ? report_status : status;
}

static enum exit_code write_outputs(const struct tool *tool, void *data,
				    const struct options *options)
{
	struct output output, counts = { 0 };
	enum exit_code status = output_open(&output, options, OUTPUT_REPORT);
	bool lacks_code = false;

	if (!status && options->save)
		status = output_open(&counts, options, OUTPUT_COUNTS);
	if (!status && options->baseline)
		status = count_baseline(options->baseline);
	if (!status) {
		struct tcs_error *error;

		meter_attach(options, tool->reports ? NULL : output.stream);
		error = options->baseline
				? tool->compare(data, options->baseline->decoder, options->decoder,
						options->baseline->has_own_part, output.stream)
				: tool->write(data, options->decoder, options->flags,
					      output.stream);
		lacks_code = error && tcs_error_code(error) == TCS_ERROR_NOTHING_DECODED;
		print_notes(options, "");
		status = output_report(&output, error);
	}
	status = output_close(&output, status);
	return options->save && (!status || lacks_code) ? save_counts(options, &counts, status)
							: output_close(&counts, status);
}

static enum exit_code run(const struct tool *tool, void *data, const struct options *options)
{
	struct follower follower = { .tool = tool, .data = data, .options = options, .fd = -1 };
	enum exit_code status = options->follow ? check_follow(options) : EXIT_DONE, reading;

	for (const struct options *side = options; !status && side; side = side->baseline)
		if (tool->merges_counts && tool->merges_counts(data))
			status = report(tcs_decoder_merge_counts(side->decoder, true));
	if (!status)
		status = open_files(options, &follower);
	if (!status && options->baseline)
		status = open_files(options->baseline, NULL);
	if (!status)
		status = write_outputs(tool, data, options);
	reading = follow_close(&follower);
	status = status ? status : reading;
	if (!status && tool->finish)
		status = tool->finish(data);
	for (const struct options *side = options; side && options->strict; side = side->baseline)
		if ((!status || status == EXIT_BELOW) &&
		    !tcs_decoder_health(side->decoder)->complete)
			status = complain(EXIT_INCOMPLETE,
					  "the decode%s is incomplete, and --strict was given",
					  side == options ? "" : " of the baseline");
	return status;
}

/*
 * By default glibc moves large arrays into the heap once one has been freed, and there they are
 * copied whenever they grow. A library must leave this setting to its program.
 */
static void keep_large_blocks_mapped(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}

int tool_main(const struct tool *tool, void *data, int argc, char **argv)
{
	struct options options = { 0 };
	enum exit_code status;

	keep_large_blocks_mapped();
	tool_name = tool->name;
	status = options_parse(&options, tool, data, argc, argv);
	if (!status && !options.done && tool->prepare)
		status = tool->prepare(data, options.flags, &options.output);
	if (!status && !options.done)
		status = run(tool, data, &options);
	options_clear(&options);
	return (int)status;
}
