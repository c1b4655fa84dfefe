// SPDX-License-Identifier: BSD-3-Clause
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tcs_error {
	enum tcs_error_kind code;
	char *message;
};

static char out_of_memory_text[] = "out of memory";
struct tcs_error tcsi_out_of_memory = { TCS_ERROR_MEMORY, out_of_memory_text };

struct tcs_error *tcsi_error(enum tcs_error_kind code, const char *format, ...)
{
	struct tcs_error *error = malloc(sizeof(*error));
	va_list arguments;
	int length;

	if (!error)
		return &tcsi_out_of_memory;
	va_start(arguments, format);
	length = vasprintf(&error->message, format, arguments);
	va_end(arguments);
	if (length < 0) {
		free(error);
		return &tcsi_out_of_memory;
	}
	error->code = code;
	return error;
}

static const char *remedy(int number)
{
	switch (number) {
	case ENOENT:
	case ENOTDIR:
		return "; check the path";
	case EACCES:
		return "; check its permissions";
	case EISDIR:
		return "; name a file";
	case ENOSPC:
		return "; free some space";
	default:
		return "";
	}
}

struct tcs_error *tcsi_error_errno(int number, const char *path, const char *action)
{
	if (number == ENOMEM)
		return &tcsi_out_of_memory;
	return tcsi_error(TCS_ERROR_IO, "%s: cannot %s: %s%s", path, action, strerror(number),
			  remedy(number));
}

enum tcs_error_kind tcs_error_code(const struct tcs_error *error)
{
	return error->code;
}

const char *tcs_error_message(const struct tcs_error *error)
{
	return error->message;
}

void tcs_error_free(struct tcs_error *error)
{
	if (!error || error == &tcsi_out_of_memory)
		return;
	free(error->message);
	free(error);
}

struct tcs_error *tcsi_first_error(struct tcs_error *first, struct tcs_error *later)
{
	if (!first)
		return later;
	tcs_error_free(later);
	return first;
}
