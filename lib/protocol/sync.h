/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_SYNC_H
#define TCS_PROTOCOL_SYNC_H

#include "input/config.h"
#include "trace/stream.h"

#define ETM3_SYNC_ZEROS 5

/*
 * Moves to where decoding can start: for ETMv4 and ETE the Trace Info packet after an A-sync,
 * and otherwise the byte after one. False if the stretch has no such place. `skipped` gets the
 * number of bytes passed over, without the A-sync and the padding before it.
 */
bool tcsi_sync_find(struct stream *stream, const struct trace_config *config, uint64_t *skipped);

/* The same in steps, for a stretch that may go on. It begins as all zeros. */
struct sync_search {
	uint64_t zeros, passed, skipped;
	bool found;
};

/* False if it must wait for more bytes. */
bool tcsi_sync_search(struct sync_search *search, struct stream *stream,
		      const struct trace_config *config);

/* Whether a byte begins the I-sync packet of ETMv3 or PTM, with or without a cycle count. */
static inline bool is_older_i_sync(uint8_t header)
{
	return header == 0x08 || header == 0x70;
}

#endif
