/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_SYNC_H
#define TCS_PROTOCOL_SYNC_H

#include "protocol/older.h"
#include "trace/stream.h"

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

#endif
