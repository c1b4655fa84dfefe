/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_CODE_WATCH_H
#define TCS_RECORD_SYSTEM_CODE_WATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/coresight.h"

/*
 * Tells whether ETMv4 or ETE trace shows any code. A unit whose filters match nothing still writes
 * packets for synchronisation and time. All zeros has seen no trace.
 */
struct code_watch {
	bool saw_code;
	uint8_t id; /* of the next bytes in frames */
	uint8_t awaited[TRACE_ID_MASK + 1]; /* how many fields each ID's packet still has */
};

/* `bytes` are whole frames, or without `frames` what one trace unit wrote. */
void tcsi_watch_trace(struct code_watch *watch, const uint8_t *bytes, size_t size, bool frames);

#endif
