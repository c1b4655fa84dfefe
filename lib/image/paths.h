/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_IMAGE_PATHS_H
#define TCS_IMAGE_PATHS_H

#include "util/files.h"

/*
 * The host's name for a file under `root`, with links and ".." resolved as if that were "/".
 * False if there is no such file.
 */
bool tcsi_path_in_root(const char *root, const char *path, char resolved[PATH_MAX]);

/* How many whole components two paths share at their ends. */
unsigned tcsi_path_shared_suffix(const char *a, const char *b);

/* Where a module's name begins in "[a_b]" or "/lib/a-b.ko.xz". */
const char *tcsi_module_stem(const char *path, size_t *length);

/* Whether two paths or names, such as "[a_b]" and "/lib/a-b.ko.xz", mean one module. */
bool tcsi_same_module(const char *a, const char *b);

/* A copy without empty and "." components; with `climb`, each ".." also takes the one before. */
char *tcsi_path_tidy(const char *path, bool climb);

#endif
