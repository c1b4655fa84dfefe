// SPDX-License-Identifier: BSD-3-Clause
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool tcsi_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool tcsi_path_format(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	errno = ENAMETOOLONG;
	return length >= 0 && length < PATH_MAX;
}

bool tcsi_perf_cache(char path[PATH_MAX])
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	if (chosen && *chosen)
		return tcsi_path_format(path, "%s", chosen);
	return home && *home && tcsi_path_format(path, "%s/.debug", home);
}

int tcsi_open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -1;
	errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
	return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

int tcsi_write_waiting(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const uint8_t *)bytes + done, size - done);

		if (written > 0)
			done += (size_t)written;
		else if (written < 0 && (errno == EAGAIN || errno == EINTR))
			poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
		else
			return written ? errno : ENOSPC;
	}
	return 0;
}

void tcsi_close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
