// SPDX-License-Identifier: BSD-3-Clause
#include "record/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/uplink.h"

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
	size_t length = strlen(path);
	char old[PATH_MAX];
	struct stat status;

	if (moved)
		*moved = false;
	if (error || lstat(path, &status) != 0 || rmdir(path) == 0)
		return error;
	while (length > 1 && path[length - 1] == '/')
		length--;
	if (snprintf(old, sizeof(old), "%.*s.old", (int)length, path) >= PATH_MAX)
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
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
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

bool tcsi_output_is_stream(const char *path, const struct tcs_uplink *uplink)
{
	struct stat status;

	if (uplink || strcmp(path, "-") == 0 || stat(path, &status) != 0)
		return strcmp(path, "-") == 0;
	if (!S_ISREG(status.st_mode))
		return !S_ISDIR(status.st_mode);
	/* A link such as /dev/stdout may lead to a regular file, and must not be renamed. */
	return (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0) &&
	       lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static struct tcs_error *open_stream(struct output *output)
{
	output->fd = strcmp(output->path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
						    : open(output->path, O_WRONLY | O_CLOEXEC);
	if (output->fd < 0)
		return tcsi_error_errno(errno, output->path, "open it");
	if (isatty(output->fd))
		return tcsi_error(TCS_ERROR_ARGUMENT,
				  "the output is a terminal; redirect it, or give -o FILE");
	return NULL;
}

struct tcs_error *tcsi_output_open(struct output *output, struct tcs_uplink *uplink,
				   const char *path, const char *name)
{
	*output = (struct output){ .uplink = uplink,
				   .fd = -1,
				   .stream = !name && tcsi_output_is_stream(path, uplink) };
	if (asprintf(&output->path, "%s%s%s", path, name ? "/" : "", name ? name : "") < 0) {
		output->path = NULL;
		return tcsi_error_memory();
	}
	if (uplink)
		return NULL;
	if (output->stream)
		return open_stream(output);
	for (char *slash = output->path + strlen(path); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		mkdir(output->path, 0700);
		*slash = '/';
	}
	/* Trace shows the addresses and the doings of whatever was traced, so it is private. */
	output->fd =
		open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	return output->fd < 0 ? tcsi_error_errno(errno, output->path, "create it") : NULL;
}

struct tcs_error *tcsi_output_rewrite(struct output *output, uint64_t offset, const void *bytes,
				      size_t size)
{
	if (output->uplink)
		return tcsi_uplink_write(output->uplink, output->path, offset, bytes, size);
	for (size_t done = 0; done < size;) {
		const char *rest = (const char *)bytes + done;
		ssize_t written = output->stream ? write(output->fd, rest, size - done)
						 : pwrite(output->fd, rest, size - done,
							  (off_t)(offset + done));

		if (written < 0 && errno != EINTR)
			return tcsi_error_errno(errno, output->path, "write");
		done += written < 0 ? 0 : (size_t)written;
	}
	return NULL;
}

struct tcs_error *tcsi_output_append(struct output *output, const void *bytes, size_t size)
{
	output->size += size;
	return size ? tcsi_output_rewrite(output, output->size - size, bytes, size) : NULL;
}

bool tcsi_output_truncate(struct output *output, uint64_t size)
{
	if (output->uplink || output->stream || ftruncate(output->fd, (off_t)size) != 0)
		return false;
	output->size = size;
	return true;
}

struct tcs_error *tcsi_output_close(struct output *output, struct tcs_error *error)
{
	if (!output->path)
		return error;
	if (output->fd >= 0 && close(output->fd) != 0 && !error)
		error = tcsi_error_errno(errno, output->path, "write");
	free(output->path);
	output->path = NULL;
	return error;
}
