// SPDX-License-Identifier: BSD-3-Clause
#include "output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished;

static void remove_unfinished(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

static void remove_on_signals(const char *path)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = remove_unfinished,
				    .sa_flags = (int)SA_RESETHAND },
			 old;

	unfinished = path;
	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
}

static enum exit_code cannot_write(const char *path)
{
	return complain(EXIT_FAILED, "%s: cannot write: %s", path, strerror(errno));
}

static enum exit_code open_temporary(struct output *output, const char *path, mode_t mode)
{
	int fd;

	/* A link keeps pointing at the new file. */
	output->path = realpath(path, NULL);
	if (!output->path)
		output->path = strdup(path);
	if (!output->path || asprintf(&output->temporary, "%s.XXXXXX", output->path) < 0) {
		output->temporary = NULL;
		return complain(EXIT_FAILED, "out of memory");
	}
	fd = mkstemp(output->temporary);
	if (fd < 0)
		return cannot_write(path);
	remove_on_signals(output->temporary);
	fchmod(fd, mode);
	output->stream = fdopen(fd, "w");
	return output->stream ? EXIT_DONE : cannot_write(path);
}

enum exit_code output_open(struct output *output, const struct options *options)
{
	const char *path = options->output;
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	*output = (struct output){ 0 };
	if (!path || strcmp(path, "-") == 0) {
		output->stream = stdout;
		return EXIT_DONE;
	}
	if (stat(path, &status) != 0)
		return open_temporary(output, path, 0666 & ~mask);
	if (tcs_capture_reads(options->capture, path))
		return complain(EXIT_USAGE, "%s is one of the inputs; give -o another name", path);
	if (S_ISREG(status.st_mode))
		return access(path, W_OK) == 0 ? open_temporary(output, path, status.st_mode & 0777)
					       : cannot_write(path);
	output->stream = fopen(path, "w");
	return output->stream ? EXIT_DONE : cannot_write(path);
}

enum exit_code output_close(struct output *output, enum exit_code status)
{
	if (output->stream && fclose(output->stream) != 0 && !status)
		status = cannot_write(output->path ? output->path : "output");
	if (unfinished && !status && rename(output->temporary, output->path) != 0)
		status = cannot_write(output->path);
	if (unfinished && status)
		unlink(unfinished);
	unfinished = NULL;
	free(output->temporary);
	free(output->path);
	return status;
}
