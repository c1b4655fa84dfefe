// SPDX-License-Identifier: BSD-3-Clause
#include "image/paths.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

/* Puts a link's target in front of what is still to be resolved, which lies in `pending`. */
static bool follow(const char *link, const char *rest, char pending[PATH_MAX])
{
	char target[PATH_MAX];
	ssize_t length = readlink(link, target, sizeof(target));
	size_t rest_size = strlen(rest) + 1;

	if (length <= 0 || (size_t)length + rest_size > PATH_MAX)
		return false;
	memmove(pending + length, rest, rest_size);
	memcpy(pending, target, (size_t)length);
	return true;
}

bool tcsi_path_in_root(const char *root, const char *path, char resolved[PATH_MAX])
{
	size_t floor = strlen(root);
	char pending[PATH_MAX];
	const char *next = pending;
	unsigned links = 0;
	size_t length;

	if (!tcsi_path_format(pending, "%s", path) || !tcsi_path_format(resolved, "%s", root))
		return false;
	while (floor && root[floor - 1] == '/')
		floor--;
	for (length = floor; *(next += strspn(next, "/"));) {
		size_t part = strcspn(next, "/");
		const char *name = next;
		struct stat status;

		next += part;
		if (part <= 2 && !strncmp(name, "..", part)) {
			while (part == 2 && length > floor && resolved[--length] != '/')
				continue;
			continue;
		}
		if (length + part + 2 > PATH_MAX)
			return false;
		resolved[length] = '/';
		memcpy(resolved + length + 1, name, part);
		resolved[length + 1 + part] = '\0';
		if (lstat(resolved, &status))
			return false;
		if (!S_ISLNK(status.st_mode)) {
			length += 1 + part;
			continue;
		}
		if (++links > MOST_LINKS || !follow(resolved, next, pending))
			return false;
		next = pending;
		if (*next == '/')
			length = floor;
	}
	resolved[length] = '\0';
	return length > floor;
}

unsigned tcsi_path_shared_suffix(const char *a, const char *b)
{
	size_t i = strlen(a);
	size_t j = strlen(b);
	unsigned count = 0;

	while (i && j && a[i - 1] == b[j - 1]) {
		i--;
		j--;
		count += a[i] != '/' && (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
	}
	return count;
}

const char *tcsi_module_stem(const char *path, size_t *length)
{
	const char *name = base_name(path);

	name += *name == '[';
	*length = strcspn(name, ".]");
	return name;
}

bool tcsi_same_module(const char *a, const char *b)
{
	size_t length;
	size_t other_length;

	a = tcsi_module_stem(a, &length);
	b = tcsi_module_stem(b, &other_length);
	if (length != other_length)
		return false;
	for (size_t i = 0; i < length; i++)
		if (a[i] != b[i] && !(strchr("-_", a[i]) && strchr("-_", b[i])))
			return false;
	return true;
}

char *tcsi_path_tidy(const char *path, bool climb)
{
	char *copy = malloc(strlen(path) + 1);
	size_t root = path[0] == '/', floor = root, size = root;

	if (!copy)
		return NULL;
	copy[0] = '/';
	for (size_t length; *path; path += length + (path[length] == '/')) {
		bool up;

		length = strcspn(path, "/");
		up = length == 2 && !strncmp(path, "..", 2);
		if (!length || (length == 1 && *path == '.'))
			continue;
		if (up && climb && size > floor) {
			while (size > floor && copy[--size] != '/')
				;
			continue;
		}
		if (size > root)
			copy[size++] = '/';
		memcpy(copy + size, path, length);
		size += length;
		if (up)
			floor = size;
	}
	copy[size] = '\0';
	return copy;
}
