/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TEXT_H
#define TCS_UTIL_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "util/error.h"

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* As strcmp(), with NULL for an empty text. */
static inline int compare_texts(const char *a, const char *b)
{
	return strcmp(a ? a : "", b ? b : "");
}

/* For "%u.%02u", because the decimal point of "%f" follows the caller's locale. */
static inline unsigned hundredths_of_percent(uint64_t part, uint64_t whole)
{
	return whole ? (unsigned)(10000.0 * (double)part / (double)whole + 0.5) : 0;
}

/* The value of a hex digit. */
static inline unsigned hex_value(char digit)
{
	return digit <= '9' ? (unsigned)(digit - '0') : (unsigned)((digit | 0x20) - 'a' + 10);
}

/* For "%s" after a counted noun. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Adds to the text in a buffer of `size` bytes, as much as fits. */
void tcsi_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
