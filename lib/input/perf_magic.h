/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_PERF_MAGIC_H
#define TCS_INPUT_PERF_MAGIC_H

#include "input/blob.h"

#define PERF_MAGIC_SIZE 8

/* In either byte order. */
bool tcsi_perf_has_magic(const struct blob *blob);

/* Whether it has a file `data` that perf wrote, as `perf record --kcore` leaves it. */
bool tcsi_perf_is_directory(const char *path);

#endif
