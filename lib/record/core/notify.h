/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_CORE_NOTIFY_H
#define TCS_RECORD_CORE_NOTIFY_H

#include <tracecs/record.h>

#include "util/error.h"

/* Gives a line to the caller's function, which may be NULL. */
void tcsi_tell(tcs_notify_function notify, void *notify_data, bool warning, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* The same, with the function in a recorder's settings. */
void tcsi_notify(const struct tcs_recorder *recorder, bool warning, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Makes a warning of an error, if there is one, and frees it. */
void tcsi_notify_error(const struct tcs_recorder *recorder, struct tcs_error *error);

#endif
