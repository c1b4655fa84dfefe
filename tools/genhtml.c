// SPDX-License-Identifier: BSD-3-Clause
#include "genhtml.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Gives genhtml `file` as one of its standard streams. */
static enum exit_code spawn(const char *const *arguments, FILE *file, int stream)
{
	/* posix_spawnp() changes none of them, but its type does not say so. */
	union {
		const char *const *constant;
		char *const *plain;
	} list = { arguments };
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions), status = -1;
	pid_t child;

	if (failure)
		return complain(EXIT_FAILED, "out of memory");
	failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!failure)
		failure = posix_spawn_file_actions_adddup2(&actions, fileno(file), stream);
	if (!failure)
		failure = posix_spawnp(&child, "genhtml", &actions, NULL, list.plain, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!failure)
		waitpid(child, &status, 0);
	/* POSIX lets a failed exec show only in this way. */
	if (WIFEXITED(status) && WEXITSTATUS(status) == 127)
		failure = ENOENT;
	if (failure)
		return complain(EXIT_FAILED,
				"cannot run genhtml: %s; install the package lcov, or use "
				"--format=lcov and run genhtml elsewhere",
				strerror(failure));
	if (status)
		return complain(EXIT_FAILED,
				"genhtml failed; --format=lcov writes the file that it was given");
	return EXIT_DONE;
}

static enum exit_code cannot_write(const char *folder)
{
	return complain(EXIT_FAILED, "%s: cannot write the pages there: %s; give -o a folder",
			folder, strerror(errno));
}

static enum exit_code check_folder(const char *folder)
{
	char *copy = strdup(folder);
	struct stat status;
	bool writable;

	if (!copy)
		return complain(EXIT_FAILED, "out of memory");
	if (stat(folder, &status) != 0) {
		writable = errno == ENOENT && *folder && access(dirname(copy), W_OK) == 0;
	} else {
		errno = ENOTDIR;
		writable = S_ISDIR(status.st_mode) && access(folder, W_OK) == 0;
	}
	if (!writable)
		cannot_write(folder);
	free(copy);
	return writable ? EXIT_DONE : EXIT_FAILED;
}

enum exit_code genhtml_open(struct genhtml *genhtml, const char *folder)
{
	static const char *const arguments[] = { "genhtml", "--version", NULL };
	char version[128] = "";

	genhtml->folder = folder;
	if (check_folder(folder))
		return EXIT_FAILED;
	genhtml->tracefile = tmpfile();
	if (!genhtml->tracefile)
		return complain(EXIT_FAILED, "cannot make a temporary file: %s", strerror(errno));
	if (spawn(arguments, genhtml->tracefile, STDOUT_FILENO))
		return EXIT_FAILED;
	rewind(genhtml->tracefile);
	genhtml->is_strict = fgets(version, sizeof(version), genhtml->tracefile) &&
			     !strstr(version, "version 1.");
	rewind(genhtml->tracefile);
	if (ftruncate(fileno(genhtml->tracefile), 0) != 0)
		return complain(EXIT_FAILED, "cannot use a temporary file: %s", strerror(errno));
	return EXIT_DONE;
}

static enum exit_code write_pages(struct genhtml *genhtml, const char *folder, const char *title)
{
	/*
	 * Version 2 expects gcov's data: a line's branches run when it does, and functions have an
	 * end. A kind that is named twice gives no warning either.
	 */
	const char *ignored = genhtml->is_strict
				      ? "source,inconsistent,inconsistent,unsupported,unsupported"
				      : "source";
	const char *arguments[] = {
		"genhtml", "--quiet", "--branch-coverage",  "--legend", "--ignore-errors", ignored,
		"--title", title,     "--output-directory", folder,     "/dev/stdin",      NULL,
	};

	rewind(genhtml->tracefile);
	return spawn(arguments, genhtml->tracefile, STDIN_FILENO);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

enum exit_code genhtml_run(struct genhtml *genhtml, const char *title)
{
	const char *folder = genhtml->folder;
	int length = (int)strlen(folder);
	mode_t mask = umask(0);
	enum exit_code status;
	char *temporary;

	umask(mask);
	if (access(folder, F_OK) == 0)
		return write_pages(genhtml, folder, title);
	while (length > 1 && folder[length - 1] == '/')
		length--;
	if (asprintf(&temporary, "%.*s.XXXXXX", length, folder) < 0)
		return complain(EXIT_FAILED, "out of memory");
	if (mkdtemp(temporary)) {
		status = write_pages(genhtml, temporary, title);
		if (!status &&
		    (chmod(temporary, 0777 & ~mask) != 0 || rename(temporary, folder) != 0))
			status = cannot_write(folder);
		if (status)
			nftw(temporary, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	} else {
		status = cannot_write(folder);
	}
	free(temporary);
	return status;
}

void genhtml_close(struct genhtml *genhtml)
{
	if (genhtml->tracefile)
		fclose(genhtml->tracefile);
}
