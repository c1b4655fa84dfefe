/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_PAGE_FOLDER_H
#define TCS_TOOLS_PAGE_FOLDER_H

/* Puts new pages into a folder without replacing anything that cscov did not write. */

#include "message.h"

/* The title that is given to genhtml must begin with this, by which the pages are known later. */
#define PAGE_TITLE "cscov"

/* Fails now if it is plain that publishing would. */
enum exit_code page_folder_check(const char *folder);

/* Makes an empty folder to write the pages in. The caller removes `draft`, and frees it. */
enum exit_code page_folder_begin(const char *folder, char **draft);

/* Moves the pages to their folder. If a file is in the way of any, it moves none. */
enum exit_code page_folder_publish(const char *folder, const char *draft);

/* Follows no links. `path` may be NULL or absent. */
void remove_tree(const char *path);

#endif
