/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_TALLY_H
#define TCS_TRACE_TALLY_H

/* Counts each trace ID's bytes in ordinary frames, which is nearly all the work of indexing. */

#include "trace/frame.h"

#define TALLIED_AT_ONCE 4096

struct tally {
	uint64_t *bytes; /* by trace ID */
	const uint64_t *known; /* likewise: not 0 if a frame may change to it */
	uint64_t ids[TRACE_ID_COUNT / 64]; /* a bit for each that has had bytes */
	uint64_t named[TRACE_ID_COUNT / 64]; /* and for each that a frame has changed to */
	uint8_t id; /* the current one */
};

static inline bool tally_knows(const struct tally *tally, unsigned id)
{
	return id <= TRACE_ID_LAST && tally->known[id];
}

/* Without an index that depends on the ID, the set can stay in registers. */
static inline void add_to_set(uint64_t set[TRACE_ID_COUNT / 64], unsigned id, bool wanted)
{
	set[0] |= (uint64_t)(wanted & (id < 64)) << id % 64;
	set[1] |= (uint64_t)(wanted & (id >= 64)) << id % 64;
}

static inline void tally_add(struct tally *tally, uint64_t bytes)
{
	tally->bytes[tally->id] += bytes;
	add_to_set(tally->ids, tally->id, bytes);
}

/* The current ID has had so many more bytes, and then another comes. */
static inline void tally_change(struct tally *tally, unsigned id, uint64_t bytes)
{
	tally_add(tally, bytes);
	add_to_set(tally->named, id, true);
	tally->id = (uint8_t)id;
}

/* Stops at a frame of zeros, or one with an ID that is not known. Returns where. */
size_t tcsi_tally_frames(struct tally *tally, const uint8_t *bytes, size_t at, size_t end);

#endif
