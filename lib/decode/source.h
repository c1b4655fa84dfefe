/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_SOURCE_H
#define TCS_DECODE_SOURCE_H

#include <tracecs/event.h>

#include "frame/index.h"

struct source {
	struct tcs_source public;
	const struct frame_index *index;
	unsigned stream_id; /* the trace ID in frames, and TRACE_ID_NONE without them */
	struct trace_config config;
	const struct placements *memory; /* what the input holds for it */
	uint64_t clock_hz; /* 0 if unknown */
	size_t first_window; /* where the pass begins, when only a part is wanted */
	bool unsynchronised; /* decoding found no place to start */
};

#endif
