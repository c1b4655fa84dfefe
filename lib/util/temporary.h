/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_TEMPORARY_H
#define TCS_UTIL_TEMPORARY_H

#include "util/error.h"

const char *tcsi_temporary_directory(void);

/* For errno, after a failure to write in that directory. */
struct tcs_error *tcsi_temporary_error(const char *name) NEVER_NULL;

/* An empty file there, without a name. -1 with errno set if it cannot be made. */
int tcsi_temporary_file(void);

#endif
