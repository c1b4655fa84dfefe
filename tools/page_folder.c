// SPDX-License-Identifier: BSD-3-Clause
#include "page_folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A page's title lies within so many bytes of its start. */
#define HEAD_SIZE 4096

enum step {
	STEP_CHECK,
	STEP_CHECK_PAGES, /* in a folder of cscov's, the images and styles are its own too */
	STEP_MOVE,
};

static enum exit_code cannot_write(const char *folder)
{
	return complain(EXIT_FAILED, "%s: cannot write the pages there: %s; give -o a folder",
			folder, strerror(errno));
}

static enum exit_code in_the_way(const char *path)
{
	return complain(EXIT_USAGE,
			"%s was not written by cscov, so it is not replaced; give -o another "
			"folder, or remove the file",
			path);
}

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
	errno = ENAMETOOLONG;
	return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool is_own_page(const char *path)
{
	static const char start[] = "<title>LCOV - " PAGE_TITLE;
	char head[HEAD_SIZE + 1] = "";
	struct stat status;
	FILE *file = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
	const char *title;

	if (!file)
		return false;
	title = fread(head, 1, HEAD_SIZE, file) ? strstr(head, start) : NULL;
	fclose(file);
	return title && (title[strlen(start)] == '<' || title[strlen(start)] == ' ');
}

static bool same_bytes(const char *first, const char *second)
{
	FILE *a = fopen(first, "r"), *b = fopen(second, "r");
	bool same = a && b;

	for (int byte = 0; same && byte != EOF;) {
		byte = getc(a);
		same = byte == getc(b);
	}
	if (a)
		fclose(a);
	if (b)
		fclose(b);
	return same;
}

static bool may_replace(const char *from, const char *to, enum step step)
{
	const char *suffix = strrchr(from, '.');
	struct stat status;

	if (lstat(to, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	if (suffix && strcmp(suffix, ".html") == 0)
		return is_own_page(to);
	return step == STEP_CHECK_PAGES || same_bytes(from, to);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the paths of the sources. */
static enum exit_code merge(const char *from, const char *to, enum step step)
{
	enum exit_code status = EXIT_DONE;
	char inner_from[PATH_MAX], inner_to[PATH_MAX];
	const struct dirent *entry;
	struct stat existing;
	DIR *entries;

	if (!is_folder(from) || !is_folder(to)) {
		if (step == STEP_MOVE)
			return rename(from, to) == 0 ? EXIT_DONE : cannot_write(to);
		if (lstat(to, &existing) != 0 || (!is_folder(from) && may_replace(from, to, step)))
			return EXIT_DONE;
		return in_the_way(to);
	}
	entries = opendir(from);
	if (!entries)
		return cannot_write(to);
	while (!status && (entry = readdir(entries))) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		status = join(inner_from, from, entry->d_name) && join(inner_to, to, entry->d_name)
				 ? merge(inner_from, inner_to, step)
				 : cannot_write(to);
	}
	closedir(entries);
	return status;
}

enum exit_code page_folder_check(const char *folder)
{
	char path[PATH_MAX];
	struct stat status;

	if (!join(path, folder, "index.html"))
		return cannot_write(folder);
	if (stat(folder, &status) != 0) {
		snprintf(path, sizeof(path), "%s", folder);
		return errno == ENOENT && *folder && access(dirname(path), W_OK) == 0
			       ? EXIT_DONE
			       : cannot_write(folder);
	}
	errno = ENOTDIR;
	if (!S_ISDIR(status.st_mode) || access(folder, W_OK) != 0)
		return cannot_write(folder);
	return lstat(path, &status) != 0 || is_own_page(path) ? EXIT_DONE : in_the_way(path);
}

enum exit_code page_folder_begin(const char *folder, char **draft)
{
	int length = (int)strlen(folder);
	mode_t mask = umask(0);
	enum exit_code status;
	char *name;

	umask(mask);
	while (length > 1 && folder[length - 1] == '/')
		length--;
	/* Inside a folder that exists, or else beside it, so as to be on its file system. */
	if (asprintf(&name, "%.*s%s.XXXXXX", length, folder, is_folder(folder) ? "/" : "") < 0)
		return complain(EXIT_FAILED, "out of memory");
	if (mkdtemp(name)) {
		*draft = name;
		return chmod(name, 0777 & ~mask) == 0 ? EXIT_DONE : cannot_write(folder);
	}
	status = cannot_write(folder);
	free(name);
	return status;
}

enum exit_code page_folder_publish(const char *folder, const char *draft)
{
	char index[PATH_MAX];
	bool is_own = join(index, folder, "index.html") && is_own_page(index);
	enum exit_code status = merge(draft, folder, is_own ? STEP_CHECK_PAGES : STEP_CHECK);

	return status ? status : merge(draft, folder, STEP_MOVE);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	if (path)
		nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
