// SPDX-License-Identifier: BSD-3-Clause
#include "record/output/beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool tcsi_path_descends(const char *path)
{
	do {
		size_t length = *path == '/' ? strcspn(++path, "/") : 0;

		if (length <= 2 && strncmp(path, "..", length) == 0)
			return false;
		path += length;
	} while (*path);
	return true;
}

/* Closes `folder`. */
static int descend(int folder, const char *name, mode_t mode)
{
	int number = mkdirat(folder, name, mode) && errno != EEXIST ? errno : 0;
	int inner = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (!number)
		number = errno;
	close(folder);
	errno = number;
	return inner;
}

int tcsi_folder_beneath(const char *root, const char *path, mode_t mode)
{
	char names[PATH_MAX], *name = names + 1;
	int folder;

	if (!tcsi_path_descends(path) || strlen(path) >= sizeof(names)) {
		errno = EINVAL;
		return -1;
	}
	snprintf(names, sizeof(names), "%s", path);
	folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (char *end; folder >= 0 && (end = strchr(name, '/')); name = end + 1) {
		*end = '\0';
		folder = descend(folder, name, mode);
	}
	return folder;
}
