// SPDX-License-Identifier: BSD-3-Clause
/* Earlier recordings: which names they have, and moving them out of the way. */
#include "record/output.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files.h"

#define MOST_DIGITS 9

static bool holds(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX &&
	       access(path, F_OK) == 0;
}

static bool is_folder(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool holds_recording(const char *path)
{
	return holds(path, "snapshot.ini") || (holds(path, "data") && holds(path, "kcore_dir"));
}

static void remove_flat_folder(const char *path)
{
	DIR *folder = is_folder(path) ? opendir(path) : NULL;
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder)))
		unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
	rmdir(path);
}

void tcsi_output_remove(const char *path)
{
	char inner[PATH_MAX];

	if (remove(path) == 0 || !is_folder(path) || !holds_recording(path) ||
	    snprintf(inner, sizeof(inner), "%s/kcore_dir", path) >= PATH_MAX)
		return;
	remove_flat_folder(inner);
	remove_flat_folder(path);
}

static bool is_empty(const char *path)
{
	DIR *folder = opendir(path);
	int entries = 0;

	if (!folder)
		return false;
	while (readdir(folder))
		entries++;
	closedir(folder);
	return entries <= 2;
}

struct tcs_error *tcsi_output_may_replace(const char *path)
{
	if (!is_folder(path) || holds_recording(path) || is_empty(path))
		return NULL;
	return tcsi_error(
		TCS_ERROR_IO,
		"%s: this folder holds no recording, so it is not replaced; name another output",
		path);
}

struct tcs_error *tcsi_output_clear_way(const char *path, bool *moved)
{
	struct tcs_error *error = tcsi_output_may_replace(path);
	char old[PATH_MAX];
	struct stat status;

	if (moved)
		*moved = false;
	if (error || lstat(path, &status) != 0 || rmdir(path) == 0)
		return error;
	if (snprintf(old, sizeof(old), "%.*s.old", trimmed_length(path), path) >= PATH_MAX)
		return tcsi_error_errno(ENAMETOOLONG, path, "keep it as .old");
	tcsi_output_remove(old);
	if (rename(path, old) != 0)
		return tcsi_error_errno(errno, path, "keep it as .old");
	if (moved)
		*moved = true;
	return NULL;
}

unsigned tcsi_output_last_number(const char *path)
{
	const char *name = base_name(path);
	size_t length = strlen(name);
	const struct dirent *entry;
	char parent[PATH_MAX];
	unsigned long last = 0;
	DIR *folder;

	snprintf(parent, sizeof(parent), "%.*s.", (int)(name - path), path);
	folder = opendir(parent);
	if (!folder)
		return 0;
	while ((entry = readdir(folder))) {
		const char *digits;

		if (strncmp(entry->d_name, name, length) != 0 || entry->d_name[length] != '.')
			continue;
		digits = entry->d_name + length + 1;
		if (strlen(digits) <= MOST_DIGITS && !digits[strspn(digits, "0123456789")] &&
		    strtoul(digits, NULL, 10) > last)
			last = strtoul(digits, NULL, 10);
	}
	closedir(folder);
	return (unsigned)last;
}
