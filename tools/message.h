/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TOOLS_MESSAGE_H
#define TCS_TOOLS_MESSAGE_H

#include <tracecs/error.h>

enum exit_code {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_INCOMPLETE = 3,
	EXIT_BELOW = 4, /* coverage is */
};

/* What messages begin with. */
extern const char *tool_name;

/* Prints "TOOL: message" on standard error, and returns `code`. */
enum exit_code complain(enum exit_code code, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Prints and frees an error, if there is one, and returns the exit code for it. */
enum exit_code report(struct tcs_error *error);

#endif
