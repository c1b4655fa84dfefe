// SPDX-License-Identifier: BSD-3-Clause
#include "record/system/system_devices.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int tcsi_sys_store(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	ssize_t written;
	int number;

	if (fd < 0)
		return -1;
	do
		written = write(fd, text, strlen(text));
	while (written < 0 && errno == EINTR);
	number = errno;
	close(fd);
	errno = number;
	return written < 0 ? -1 : 0;
}

int tcsi_sys_device_open(const char *path, int flags)
{
	return open(path, flags | O_CLOEXEC);
}
