// SPDX-License-Identifier: BSD-3-Clause
#include "record/core/notify.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "record/core/recorder.h"

PRINTF_LIKE(4, 0)
static void tell(tcs_notify_function notify, void *notify_data, bool warning, const char *format,
		 va_list arguments)
{
	char line[2 * PATH_MAX];

	if (!notify)
		return;
	vsnprintf(line, sizeof(line), format, arguments);
	notify(notify_data, warning, line);
}

void tcsi_tell(tcs_notify_function notify, void *notify_data, bool warning, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	tell(notify, notify_data, warning, format, arguments);
	va_end(arguments);
}

void tcsi_notify(const struct tcs_recorder *recorder, bool warning, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	tell(recorder->settings.notify, recorder->settings.notify_data, warning, format, arguments);
	va_end(arguments);
}

void tcsi_notify_error(const struct tcs_recorder *recorder, struct tcs_error *error)
{
	if (error)
		tcsi_notify(recorder, true, "%s", tcs_error_message(error));
	tcs_error_free(error);
}
