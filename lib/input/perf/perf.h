/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INPUT_PERF_PERF_H
#define TCS_INPUT_PERF_PERF_H

#include "input/capture.h"

/* In either byte order. */
bool tcsi_perf_has_magic(const struct blob *blob);

/* Whether it has a file `data` that perf wrote, as `perf record --kcore` leaves it. */
bool tcsi_perf_is_directory(const char *path);

/*
 * Adds the buffers of a perf.data file to a capture that already owns `blob`. `directory` may be
 * NULL. After an error there is no recording, and the caller drops the buffers that were added.
 */
struct tcs_error *tcsi_perf_read(struct tcs_capture *capture, const struct blob *blob,
				 const char *directory, struct recording **recording);

#endif
