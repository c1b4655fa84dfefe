/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_SOURCE_MAP_H
#define TCS_IMAGE_SOURCE_MAP_H

#include <tracecs/error.h>

#include "util/array.h"

struct source_rule {
	char *from; /* without ".", doubled and final slashes, and ".." where that can go */
	char *to;
};

/* Where the folders of the build are on this machine. All zeros is an empty map. */
struct source_map {
	ARRAY(struct source_rule) rules;
	bool used; /* images keep the paths that it gave, so it can no longer change */
};

struct tcs_error *tcsi_source_map_add(struct source_map *map, const char *from, const char *to);
void tcsi_source_map_clear(struct source_map *map);

/*
 * Takes over a path from DWARF and returns it, or another in its place. `map` may be NULL. NULL if
 * `path` is, or when memory runs out.
 */
char *tcsi_source_map_apply(struct source_map *map, char *path);

#endif
