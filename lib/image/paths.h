/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_PATHS_H
#define TCS_IMAGE_PATHS_H

#include <limits.h>
#include <stdbool.h>

#include "util/error.h"

/* False if the result is too long. */
bool tcsi_path_format(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * The host's name for a file under `root`, with links and ".." resolved as if that were "/".
 * False if there is no such file.
 */
bool tcsi_path_in_root(const char *root, const char *path, char resolved[PATH_MAX]);

/* How many whole components two paths share at their ends. */
unsigned tcsi_path_shared_suffix(const char *a, const char *b);

/* Whether two paths or names, such as "[a_b]" and "/lib/a-b.ko.xz", mean one module. */
bool tcsi_same_module(const char *a, const char *b);

#endif
