// SPDX-License-Identifier: BSD-3-Clause
#include "genhtml.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "page_folder.h"
#include "source_links.h"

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
	/* The file comes first: once the report is closed, it may have standard output's number. */
	failure = posix_spawn_file_actions_adddup2(&actions, fileno(file), stream);
	if (!failure && stream != STDOUT_FILENO)
		failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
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

enum exit_code genhtml_open(struct genhtml *genhtml, const char *folder)
{
	static const char *const arguments[] = { "genhtml", "--version", NULL };
	enum exit_code status = page_folder_check(folder);
	char version[128] = "";

	genhtml->folder = folder;
	if (status)
		return status;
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

static enum exit_code write_pages(const struct genhtml *genhtml, const struct source_links *links,
				  const char *folder, const char *title)
{
	/*
	 * Version 2 expects gcov's data: a line's branches run when it does, and functions have an
	 * end. A kind that is named twice gives no warning either.
	 */
	const char *ignored = genhtml->is_strict
				      ? "source,inconsistent,inconsistent,unsupported,unsupported"
				      : "source";
	/* Without links, the list ends before --prefix. */
	const char *arguments[] = {
		"genhtml",
		"--quiet",
		"--branch-coverage",
		"--legend",
		"--ignore-errors",
		ignored,
		"--title",
		title,
		"--output-directory",
		folder,
		"/dev/stdin",
		links->root ? "--prefix" : NULL,
		links->root,
		NULL,
	};
	FILE *tracefile = links->root ? links->tracefile : genhtml->tracefile;

	rewind(tracefile);
	return spawn(arguments, tracefile, STDIN_FILENO);
}

enum exit_code genhtml_run(struct genhtml *genhtml, const char *title)
{
	struct source_links links;
	enum exit_code status = source_links_make(&links, genhtml->tracefile);
	char *draft = NULL;

	if (!status)
		status = page_folder_begin(genhtml->folder, &draft);
	if (!status)
		status = write_pages(genhtml, &links, draft, title);
	if (!status)
		status = page_folder_publish(genhtml->folder, draft);
	remove_tree(draft);
	free(draft);
	source_links_remove(&links);
	return status;
}

void genhtml_close(struct genhtml *genhtml)
{
	if (genhtml->tracefile)
		fclose(genhtml->tracefile);
}
