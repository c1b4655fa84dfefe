/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_OUTPUT_BENEATH_H
#define TCS_RECORD_OUTPUT_BENEATH_H

#include <stdbool.h>
#include <sys/types.h>

/* For names that another machine chose, and that must stay inside a folder. */

/* Whether it is "/NAME" once or more, and no NAME is "." or "..". */
bool tcsi_path_descends(const char *path);

/*
 * Makes and opens the folder of such a path under `root`, following no link below the root.
 * Returns -1 with errno set if it cannot.
 */
int tcsi_folder_beneath(const char *root, const char *path, mode_t mode);

#endif
