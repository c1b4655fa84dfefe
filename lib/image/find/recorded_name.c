// SPDX-License-Identifier: BSD-3-Clause
#include "image/find/recorded_name.h"

struct wanted_code tcsi_read_recorded_name(const struct wanted_code *wanted,
					   struct recorded_name *name)
{
	const char *path = wanted->path ? wanted->path : "";
	struct wanted_code plain = *wanted;
	size_t length, mark = strlen(DELETED_MARK);

	name->in_memory = starts_with(path, MEMFD_PREFIX);
	if (name->in_memory) {
		path += strlen(MEMFD_PREFIX);
		plain.kind = CODE_FILE;
	}
	length = MIN(strlen(path), PATH_MAX - 1);
	name->deleted = length >= mark && !strcmp(path + length - mark, DELETED_MARK);
	tcsi_path_format(name->path, "%.*s", (int)(length - (name->deleted ? mark : 0)), path);
	plain.path = name->path;
	return plain;
}
