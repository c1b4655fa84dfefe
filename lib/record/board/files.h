/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_BOARD_FILES_H
#define TCS_RECORD_BOARD_FILES_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"

/* Files of the traced system, each named by a printf format. A failure sets errno. */

bool tcsi_board_has(const char *format, ...) PRINTF_LIKE(1, 2);
bool tcsi_board_may_write(const char *format, ...) PRINTF_LIKE(1, 2);
FILE *tcsi_board_stream(const char *format, ...) PRINTF_LIKE(1, 2);
int tcsi_board_open_file(const char *format, ...) PRINTF_LIKE(1, 2);
DIR *tcsi_board_folder(const char *format, ...) PRINTF_LIKE(1, 2);

/* The next name that does not begin with a dot. At the end, the folder is closed. Accepts NULL. */
const char *tcsi_board_next(DIR *folder);

/* A file's start, without its last newline. NULs inside it become spaces. Empty on failure. */
bool tcsi_board_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* The last part of a link's target. Empty on failure. */
bool tcsi_board_link(char *name, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Decimal, or hex after 0x. */
int64_t tcsi_board_number(int64_t fallback, const char *format, ...) PRINTF_LIKE(2, 3);

/* What follows `key` in the first line that has it. */
bool tcsi_board_line(char *rest, size_t size, const char *key, const char *format, ...)
	PRINTF_LIKE(4, 5);

bool tcsi_board_store(const char *text, const char *format, ...) PRINTF_LIKE(2, 3);
int tcsi_board_open_node(int flags, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
