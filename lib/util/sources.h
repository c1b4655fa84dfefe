/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_SOURCES_H
#define TCS_UTIL_SOURCES_H

/*
 * A run of formatter frames in memory, as the bytes of each source, and the bounds of their ETMv4
 * packets. It is for the recorder and the reader of perf.data, which have no decoder.
 */

#include "util/array.h"
#include "util/coresight.h"

#define SYNC_SIZE 12

typedef ARRAY(uint8_t) byte_array;

/* All zeros is empty. Zeros follow each source's bytes, for more than the longest packet. */
struct sources {
	byte_array bytes[TRACE_ID_LAST + 1];
	unsigned id; /* of the bytes that come next; 0 for nobody's */
};

/* Keeps the memory. */
void tcsi_sources_empty(struct sources *sources);
void tcsi_sources_release(struct sources *sources);

/* These three are false if memory ran out. The last pads its last frame. */
bool tcsi_sources_add_bytes(struct sources *sources, unsigned id, const uint8_t *bytes,
			    size_t size);
bool tcsi_sources_add_frames(struct sources *sources, const uint8_t *frames, size_t size);
bool tcsi_format_source(byte_array *frames, unsigned id, const uint8_t *bytes, size_t size);

extern const uint8_t tcsi_etm4_sync[SYNC_SIZE];

/* The first A-sync from `start` on, or else `end`. */
const uint8_t *tcsi_etm4_find_sync(const uint8_t *start, const uint8_t *end);

/*
 * Of a unit that does not speculate, has context IDs of 32 bits and no commits in its cycle counts.
 * 0 if there is no such packet. An exception's address is a packet of its own.
 */
size_t tcsi_etm4_packet_size(const uint8_t *packet, unsigned vmid_size);

/* Returns the size of the header and the time. `time` has the last one, or 0 after a sync. */
size_t tcsi_etm4_read_timestamp(const uint8_t *packet, uint64_t *time);

#endif
