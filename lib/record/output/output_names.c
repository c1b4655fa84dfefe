// SPDX-License-Identifier: BSD-3-Clause
/* Earlier recordings: which names they have, and moving them out of the way. */
#include "record/output/output.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/core/notify.h"
#include "util/files.h"

#define MOST_DIGITS 9
#define RECORDING_MAGIC "PERFILE2"

/* All that the recorder writes into a folder, as globs. Any other file there is the user's. */
static const char *const snapshot_names[] = {
	"snapshot.ini",   "trace.ini", "cpu_*[0-9].ini",
	"etm_*[0-9].ini", "trace.bin", "trace.bin.part",
	"kallsyms",       "kcore_dir", NULL,
};
static const char *const perf_names[] = { "data", "kcore_dir", NULL };
static const char *const kcore_names[] = { "kcore", "kallsyms", "modules", NULL };

static bool member_status(const char *folder, const char *name, struct stat *status)
{
	char path[PATH_MAX];

	return tcsi_path_format(path, "%s/%s", folder, name) && lstat(path, status) == 0;
}

static bool holds(const char *folder, const char *name)
{
	struct stat status;

	return member_status(folder, name, &status);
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

static bool is_listed(const char *const *globs, const char *name)
{
	while (*globs && fnmatch(*globs, name, 0) != 0)
		globs++;
	return *globs != NULL;
}

/* Whether a folder has entries that `globs` do not match. With `removing`, the others go. */
static bool scan_folder(const char *path, const char *const *globs, bool removing)
{
	DIR *folder = is_folder(path) ? opendir(path) : NULL;
	const struct dirent *entry;
	bool others = false;

	if (!folder)
		return access(path, F_OK) == 0;
	while ((entry = readdir(folder))) {
		if (!is_listed(globs, entry->d_name))
			others |=
				strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
		else if (removing)
			unlinkat(dirfd(folder), entry->d_name, 0);
	}
	closedir(folder);
	if (removing)
		rmdir(path);
	return others;
}

static bool scan_recording(const char *path, bool removing)
{
	bool is_perf = holds(path, "data") && !holds(path, "snapshot.ini"), others;
	char inner[PATH_MAX];

	others = !tcsi_path_format(inner, "%s/kcore_dir", path) ||
		 scan_folder(inner, kcore_names, removing);
	return scan_folder(path, is_perf ? perf_names : snapshot_names, removing) || others;
}

void tcsi_output_remove(const char *path)
{
	if (remove(path) != 0 && is_folder(path))
		scan_recording(path, true);
}

/* Users copy a file of this name too. The recorder writes its own before snapshot.ini. */
static bool has_later_kallsyms(const char *folder)
{
	struct stat symbols, description;

	if (!member_status(folder, "kallsyms", &symbols) ||
	    !member_status(folder, "snapshot.ini", &description))
		return false;
	return symbols.st_ctim.tv_sec != description.st_ctim.tv_sec
		       ? symbols.st_ctim.tv_sec > description.st_ctim.tv_sec
		       : symbols.st_ctim.tv_nsec > description.st_ctim.tv_nsec;
}

static bool is_only_a_recording(const char *path)
{
	char magic[sizeof(RECORDING_MAGIC)] = "";
	ssize_t size;
	int fd;

	if (is_folder(path))
		return holds_recording(path) && !scan_recording(path, false) &&
		       !has_later_kallsyms(path);
	fd = tcsi_open_regular(path);
	size = fd < 0 ? -1 : read(fd, magic, sizeof(magic) - 1);
	tcsi_close_once(&fd);
	return size == 0 || strcmp(magic, RECORDING_MAGIC) == 0;
}

struct tcs_error *tcsi_output_may_replace(const char *path)
{
	static const char *const nothing[] = { NULL };

	if (!is_folder(path) || holds_recording(path) || !scan_folder(path, nothing, false))
		return NULL;
	return tcsi_error(
		TCS_ERROR_IO,
		"%s: this folder holds no recording, so it is not replaced; name another output",
		path);
}

/* PATH.old, or PATH.old.NUMBER unless that is 0. */
static bool backup_name(char name[PATH_MAX], const char *path, unsigned number)
{
	return number ? tcsi_path_format(name, "%.*s.old.%u", trimmed_length(path), path, number)
		      : tcsi_path_format(name, "%.*s.old", trimmed_length(path), path);
}

static bool move_backup(const char *path, unsigned from, unsigned to)
{
	char from_name[PATH_MAX], to_name[PATH_MAX];

	return backup_name(from_name, path, from) && backup_name(to_name, path, to) &&
	       rename(from_name, to_name) == 0;
}

struct tcs_error *tcsi_backup_make(struct backup *backup, const char *path)
{
	struct tcs_error *error = tcsi_output_may_replace(path);
	unsigned older = 0;
	char old[PATH_MAX];
	struct stat status;

	*backup = (struct backup){ 0 };
	if (error || lstat(path, &status) != 0 || rmdir(path) == 0)
		return error;
	if (!backup_name(old, path, 0))
		return tcsi_error_errno(errno, path, "keep it as .old");
	if (lstat(old, &status) == 0) {
		older = tcsi_output_last_number(old) + 1;
		if (!move_backup(path, 0, older))
			return tcsi_error_errno(errno, old, "move it out of the way");
	}
	if (rename(path, old) == 0) {
		*backup = (struct backup){ .made = true, .older = older };
		return NULL;
	}
	error = tcsi_error_errno(errno, path, "keep it as .old");
	if (older)
		move_backup(path, older, 0);
	return error;
}

void tcsi_backup_commit(struct backup *backup, const char *path, tcs_notify_function notify,
			void *notify_data)
{
	char older[PATH_MAX];

	if (backup->older && backup_name(older, path, backup->older)) {
		if (is_only_a_recording(older))
			tcsi_output_remove(older);
		else
			tcsi_tell(notify, notify_data, false,
				  "%.*s.old held something that csrecord did not write, so it is "
				  "kept as %s",
				  trimmed_length(path), path, older);
	}
	*backup = (struct backup){ 0 };
}

struct tcs_error *tcsi_backup_restore(struct backup *backup, const char *path)
{
	struct backup was = *backup;
	char old[PATH_MAX];

	*backup = (struct backup){ 0 };
	if (!was.made || !backup_name(old, path, 0))
		return NULL;
	if (rename(old, path) != 0 || (was.older && !move_backup(path, was.older, 0)))
		return tcsi_error_errno(errno, old, "give it its name back");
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
