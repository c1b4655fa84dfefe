// SPDX-License-Identifier: BSD-3-Clause
#include "util/text.h"

#include <stdarg.h>
#include <stdio.h>

void tcsi_append(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, size - used, format, arguments);
	va_end(arguments);
}
