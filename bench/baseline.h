/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef BENCH_BASELINE_H
#define BENCH_BASELINE_H

#include "input/capture.h"

/*
 * OpenCSD on its own, used in its fastest way: its own deframer, the code in memory, and a
 * callback that does nothing, or that only counts if `instructions` is not NULL. The buffer
 * supplies the ETMv4 registers and the code. False if OpenCSD refuses them.
 */
bool baseline_decode(const struct buffer *buffer, const uint8_t *trace, size_t size,
		     uint64_t *instructions);

#endif
