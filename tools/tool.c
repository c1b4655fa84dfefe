// SPDX-License-Identifier: BSD-3-Clause
#include "tool.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "output.h"

#define DEFAULT_INPUT "perf.data"

static const char *tool_name;

enum exit_code complain(enum exit_code code, const char *format, ...)
{
	char text[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	/* Messages quote names from the user's files. */
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	fprintf(stderr, "%s: %s\n", tool_name, text);
	return code;
}

enum exit_code report(struct tcs_error *error)
{
	enum exit_code code;

	if (!error)
		return EXIT_DONE;
	code = complain(tcs_error_code(error) == TCS_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED,
			"%s", tcs_error_message(error));
	tcs_error_free(error);
	return code;
}

enum exit_code choose(const char *option, const char *value, const char *const *names, int *index)
{
	char list[256] = "";

	for (*index = 0; names[*index]; ++*index) {
		size_t used = strlen(list);

		if (strcmp(value, names[*index]) == 0)
			return EXIT_DONE;
		snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", names[*index]);
	}
	return complain(EXIT_USAGE, "%s cannot be '%s'; choose from %s", option, value, list);
}

static struct tcs_error *open_file(struct tcs_capture *capture, const struct file_argument *file)
{
	if (file->kind == FILE_ELF)
		return tcs_capture_add_elf(capture, file->path, file->placement, file->address);
	if (file->kind == FILE_RAW_IMAGE)
		return tcs_capture_add_raw_image(capture, file->path, file->address);
	return tcs_capture_add_path(capture, file->path);
}

static enum exit_code open_files(const struct options *options)
{
	enum exit_code status = EXIT_DONE;
	bool has_trace = false;

	for (size_t i = 0; !status && i < options->file_count; i++) {
		status = report(open_file(options->capture, &options->files[i]));
		has_trace |= options->files[i].kind == FILE_TRACE;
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

static void print_notes(const struct options *options)
{
	const struct tcs_note *note;

	for (size_t i = 0; (note = tcs_decoder_note_at(options->decoder, i)); i++)
		if (note->warning || !options->quiet)
			complain(EXIT_DONE, "%s: %s", note->warning ? "warning" : "note",
				 note->text);
}

static enum exit_code run(const struct tool *tool, void *data, const struct options *options)
{
	enum exit_code status = open_files(options);
	struct output output;

	if (status)
		return status;
	status = output_open(&output, options);
	if (!status) {
		struct tcs_error *error =
			tool->write(data, options->decoder, options->flags, output.stream);

		print_notes(options);
		status = report(error);
	}
	status = output_close(&output, status);
	if (!status && tool->finish)
		status = tool->finish(data);
	if ((!status || status == EXIT_BELOW) && options->strict &&
	    !tcs_decoder_health(options->decoder)->complete)
		status = complain(EXIT_INCOMPLETE,
				  "the decode is incomplete, and --strict was given");
	return status;
}

int tool_main(const struct tool *tool, void *data, int argc, char **argv)
{
	struct options options = { 0 };
	enum exit_code status;

	tool_name = tool->name;
	status = report(tcs_capture_new(&options.capture));
	if (!status)
		status = report(tcs_decoder_new(options.capture, &options.decoder));
	if (!status)
		status = options_parse(&options, tool, data, argc, argv);
	if (!status && !options.done && tool->prepare)
		status = tool->prepare(data, options.flags, &options.output);
	if (!status && !options.done)
		status = run(tool, data, &options);
	for (size_t i = 0; i < options.file_count; i++)
		free(options.files[i].path);
	free(options.files);
	tcs_decoder_free(options.decoder);
	tcs_capture_free(options.capture);
	return (int)status;
}
