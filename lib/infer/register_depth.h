/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_REGISTER_DEPTH_H
#define TCS_INFER_REGISTER_DEPTH_H

#include "protocol/packet.h"

struct depth_step {
	enum {
		DEPTH_START, /* `count` elements are in flight */
		DEPTH_SYNC, /* the same, in the middle of a run */
		DEPTH_ADD,
		DEPTH_RESOLVE,
		DEPTH_RESOLVE_ALL_BUT, /* the greatest depth less `count` */
	} kind;
	uint32_t count;
};

/* How elements were traced, then committed or cancelled. All zeros is an empty log. */
struct depth_log {
	ARRAY(struct depth_step) steps;
	uint64_t added, resolved;
	bool out_of_memory;
};

struct depth_fit {
	uint32_t depth;
	unsigned faults; /* synchronisation periods whose counts do not add up */
	uint32_t other_depth; /* the least that fits as well and may change the decode, or 0 */
	bool fits_one; /* a depth of 1 has no more faults */
};

/* For a packet that was parsed with a depth of DEEPEST_SPECULATION. */
void tcsi_depth_log(struct depth_log *log, const struct etm4_packet *packet, bool first);

/* The greatest speculation depth (TRCIDR8) that explains the log best. */
struct depth_fit tcsi_depth_fit(const struct depth_log *log);

#endif
