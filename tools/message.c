// SPDX-License-Identifier: BSD-3-Clause
#include "message.h"

#include <stdarg.h>
#include <stdio.h>

const char *tool_name;

enum exit_code complain(enum exit_code code, const char *format, ...)
{
	char text[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	/* Messages quote names from the user's files. */
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	fprintf(stderr, "%s: %s\n", tool_name, text);
	return code;
}

enum exit_code report(struct tcs_error *error)
{
	enum exit_code code;

	if (!error)
		return EXIT_DONE;
	code = complain(tcs_error_code(error) == TCS_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED,
			"%s", tcs_error_message(error));
	tcs_error_free(error);
	return code;
}
