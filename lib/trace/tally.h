/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_TALLY_H
#define TCS_TRACE_TALLY_H

/* Counts each trace ID's bytes in ordinary frames, which is nearly all the work of indexing. */

#include "trace/frame.h"

struct tally {
	uint64_t *bytes; /* by trace ID */
	const uint64_t *known; /* likewise: not 0 if a frame may change to it */
	uint64_t ids[TRACE_ID_COUNT / 64]; /* a bit for each that has had bytes */
	uint64_t named[TRACE_ID_COUNT / 64]; /* and for each that a frame has changed to */
	uint8_t id; /* the current one */
};

static inline void tally_add(struct tally *tally, unsigned id, uint64_t bytes)
{
	tally->bytes[id] += bytes;
	tally->ids[id / 64] |= (uint64_t)(bytes != 0) << id % 64;
}

/* Stops at a frame of zeros, or one with an ID that is not known. Returns where. */
size_t tcsi_tally_frames(struct tally *tally, const uint8_t *bytes, size_t at, size_t end);

#endif
