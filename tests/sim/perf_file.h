/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PERF_FILE_H
#define SIM_PERF_FILE_H

#include "recording.h"

/* Writes perf.data in the output directory. */
void perf_file_write(const struct recording *recording);

#endif
