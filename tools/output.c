// SPDX-License-Identifier: BSD-3-Clause
#include "output.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const option_names[] = { [OUTPUT_REPORT] = "-o", [OUTPUT_COUNTS] = "--save" };
static const char *volatile unfinished[OUTPUT_COUNTS + 1];

static void remove_unfinished(int number)
{
	for (int kind = 0; kind <= OUTPUT_COUNTS; kind++)
		if (unfinished[kind])
			unlink(unfinished[kind]);
	raise(number);
}

static void remove_on_signals(const struct output *output)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_handler = remove_unfinished,
				    .sa_flags = (int)SA_RESETHAND },
			 old;

	unfinished[output->kind] = output->temporary;
	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

static enum exit_code cannot_write(const struct output *output)
{
	return complain(EXIT_FAILED, "%s: cannot write: %s", output->name, strerror(errno));
}

static enum exit_code open_temporary(struct output *output, mode_t mode)
{
	int fd;

	/* A link keeps pointing at the new file. */
	output->path = realpath(output->name, NULL);
	if (!output->path)
		output->path = strdup(output->name);
	if (!output->path || asprintf(&output->temporary, "%s.XXXXXX", output->path) < 0) {
		output->temporary = NULL;
		return complain(EXIT_FAILED, "out of memory");
	}
	fd = mkstemp(output->temporary);
	if (fd < 0)
		return cannot_write(output);
	remove_on_signals(output);
	fchmod(fd, mode);
	output->stream = fdopen(fd, "w");
	return output->stream ? EXIT_DONE : cannot_write(output);
}

static enum exit_code refuse_input(const struct output *output)
{
	for (const struct options *side = output->options; side; side = side->baseline)
		if (tcs_capture_reads(side->capture, output->name))
			return complain(EXIT_USAGE, "%s is one of the inputs; give %s another name",
					output->name, option_names[output->kind]);
	return EXIT_DONE;
}

static enum exit_code replace_file(struct output *output, mode_t mode)
{
	enum exit_code status;

	if (access(output->name, W_OK) != 0)
		return cannot_write(output);
	status = report(tcs_check_overwrite(output->name, output->kind == OUTPUT_COUNTS
								  ? TCS_CONTENT_COUNTS
								  : TCS_CONTENT_REPORT));
	return status ? status : open_temporary(output, mode);
}

/* The shell has opened the file behind such a name, perhaps with >> to keep what it holds. */
static bool names_descriptor(const char *path)
{
	return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	       fnmatch("/dev/fd/*", path, FNM_PATHNAME) == 0 ||
	       fnmatch("/proc/*/fd/*", path, FNM_PATHNAME) == 0;
}

static bool is_standard_output(const char *path)
{
	return !path || strcmp(path, "-") == 0;
}

/* The file need not be there yet. */
static void resolve(const char *path, char resolved[2 * PATH_MAX])
{
	char folder[PATH_MAX], name[PATH_MAX], real[PATH_MAX];

	if (realpath(path, resolved))
		return;
	snprintf(folder, sizeof(folder), "%s", path);
	snprintf(name, sizeof(name), "%s", path);
	snprintf(resolved, 2 * (size_t)PATH_MAX, "%s/%s",
		 realpath(dirname(folder), real) ? real : folder, basename(name));
}

static bool collide(const char *report, const char *counts)
{
	char a[2 * PATH_MAX], b[2 * PATH_MAX];

	if (is_standard_output(report) || is_standard_output(counts))
		return is_standard_output(report) && is_standard_output(counts);
	resolve(report, a);
	resolve(counts, b);
	return strcmp(a, b) == 0;
}

enum exit_code output_open(struct output *output, const struct options *options,
			   enum output_kind kind)
{
	const char *path = kind == OUTPUT_COUNTS ? options->save : options->output;
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	*output = (struct output){ .options = options, .kind = kind, .name = path };
	if (kind == OUTPUT_COUNTS && collide(options->output, path))
		return complain(EXIT_USAGE, "the report and the counts would go to the same place; "
					    "give -o or --save another name");
	if (is_standard_output(path)) {
		output->name = "standard output";
		output->stream = stdout;
		return EXIT_DONE;
	}
	if (stat(path, &status) != 0)
		return open_temporary(output, 0666 & ~mask);
	if (refuse_input(output))
		return EXIT_USAGE;
	if (S_ISREG(status.st_mode) && !names_descriptor(path))
		return replace_file(output, status.st_mode & 0777);
	output->stream = fopen(path, "a");
	return output->stream ? EXIT_DONE : cannot_write(output);
}

enum exit_code output_report(const struct output *output, struct tcs_error *error)
{
	static const char nameless[] = "output";

	if (!error || tcs_error_code(error) != TCS_ERROR_IO || !ferror(output->stream) ||
	    strncmp(tcs_error_message(error), nameless, strlen(nameless)) != 0)
		return report(error);
	complain(EXIT_FAILED, "%s%s", output->name, tcs_error_message(error) + strlen(nameless));
	tcs_error_free(error);
	return EXIT_FAILED;
}

enum exit_code output_close(struct output *output, enum exit_code status)
{
	bool made = output->temporary && unfinished[output->kind] == output->temporary;

	if (output->stream && fclose(output->stream) != 0 && !status)
		status = cannot_write(output);
	/* The binaries of a recording were found only while decoding. */
	if (made && !status)
		status = refuse_input(output);
	if (made && !status && rename(output->temporary, output->path) != 0)
		status = cannot_write(output);
	if (made && status)
		unlink(output->temporary);
	if (made)
		unfinished[output->kind] = NULL;
	free(output->temporary);
	free(output->path);
	return status;
}
