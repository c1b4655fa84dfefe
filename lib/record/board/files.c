// SPDX-License-Identifier: BSD-3-Clause
#include "record/board/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/system/system.h"
#include "record/system/system_devices.h"
#include "util/files.h"

/* A path that does not fit is left empty, which names no file. */
PRINTF_LIKE(2, 0) static void make_path(char path[PATH_MAX], const char *format, va_list arguments)
{
	int root = snprintf(path, PATH_MAX, "%s", tcsi_sys_root());

	if (root >= PATH_MAX ||
	    vsnprintf(path + root, (size_t)(PATH_MAX - root), format, arguments) >= PATH_MAX - root)
		path[0] = '\0';
}

#define MAKE_PATH(path, format)                     \
	do {                                        \
		va_list arguments;                  \
                                                    \
		va_start(arguments, format);        \
		make_path(path, format, arguments); \
		va_end(arguments);                  \
	} while (0)

bool tcsi_board_has(const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return access(path, F_OK) == 0;
}

bool tcsi_board_may_write(const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return access(path, W_OK) == 0;
}

FILE *tcsi_board_stream(const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return fopen(path, "re");
}

int tcsi_board_open_file(const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return open(path, O_RDONLY | O_CLOEXEC);
}

DIR *tcsi_board_folder(const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return opendir(path);
}

const char *tcsi_board_next(DIR *folder)
{
	const struct dirent *entry;

	if (!folder)
		return NULL;
	while ((entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			return entry->d_name;
	closedir(folder);
	return NULL;
}

static bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	int number = errno;

	if (fd >= 0)
		close(fd);
	errno = number;
	if (length < 0) {
		text[0] = '\0';
		return false;
	}
	if (length && (text[length - 1] == '\n' || text[length - 1] == '\0'))
		length--;
	text[length] = '\0';
	while (length--)
		if (!text[length])
			text[length] = ' ';
	return true;
}

bool tcsi_board_text(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return read_text(path, text, size);
}

bool tcsi_board_link(char *name, size_t size, const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX];
	ssize_t length;

	MAKE_PATH(path, format);
	length = readlink(path, target, sizeof(target) - 1);
	target[length < 0 ? 0 : length] = '\0';
	snprintf(name, size, "%s", base_name(target));
	return length >= 0;
}

int64_t tcsi_board_number(int64_t fallback, const char *format, ...)
{
	char path[PATH_MAX], text[32], *end;
	uint64_t value;

	MAKE_PATH(path, format);
	if (!read_text(path, text, sizeof(text)))
		return fallback;
	value = strtoull(text, &end, text[0] == '0' && text[1] == 'x' ? 16 : 10);
	return end == text || *end ? fallback : (int64_t)value;
}

bool tcsi_board_line(char *rest, size_t size, const char *key, const char *format, ...)
{
	char path[PATH_MAX], *line = NULL;
	const char *found = NULL;
	size_t capacity = 0;
	FILE *file;

	MAKE_PATH(path, format);
	rest[0] = '\0';
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getline(&line, &capacity, file) > 0)
		found = strstr(line, key);
	if (found) {
		found += strlen(key);
		snprintf(rest, size, "%.*s", (int)strcspn(found, "\n"), found);
	}
	free(line);
	fclose(file);
	return found != NULL;
}

bool tcsi_board_store(const char *text, const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return tcsi_sys_store(path, text) == 0;
}

int tcsi_board_open_node(int flags, const char *format, ...)
{
	char path[PATH_MAX];

	MAKE_PATH(path, format);
	return tcsi_sys_device_open(path, flags);
}
