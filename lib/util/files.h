/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_FILES_H
#define TCS_UTIL_FILES_H

/* Paths and descriptors. */

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "util/error.h"

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Its length without the slashes at its end, for "%.*s". */
static inline int trimmed_length(const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return (int)length;
}

bool tcsi_same_file(const char *a, const char *b);

/* False, with errno set, if the result is too long. */
bool tcsi_path_format(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);

/* The folder of perf's build-ID cache. False if the environment names none. */
bool tcsi_perf_cache(char path[PATH_MAX]);

/* For reading; -1 with errno set otherwise. Devices and FIFOs are not even opened. */
int tcsi_open_regular(const char *path);

/* Writes it all, and waits if the descriptor is non-blocking. Returns 0 or an errno. */
int tcsi_write_waiting(int fd, const void *bytes, size_t size);

/* Closes it unless it is -1, and makes it that. */
void tcsi_close_once(int *fd);

#endif
