/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_ERROR_H
#define TCS_UTIL_ERROR_H

#include <tracecs/error.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

struct tcs_error *tcsi_error(enum tcs_error_kind code, const char *format, ...)
	PRINTF_LIKE(2, 3) NEVER_NULL;

/* "PATH: cannot ACTION: REASON", with a remedy for the common reasons. */
struct tcs_error *tcsi_error_errno(int number, const char *path, const char *action) NEVER_NULL;

extern struct tcs_error tcsi_out_of_memory;

/* Allocates nothing, so it cannot fail. */
static inline struct tcs_error *tcsi_error_memory(void)
{
	return &tcsi_out_of_memory;
}

/* Of two errors, either of which may be NULL, returns the first and frees the other. */
struct tcs_error *tcsi_first_error(struct tcs_error *first, struct tcs_error *later);

#endif
