/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_CUT_POINT_H
#define TCS_PROTOCOL_CUT_POINT_H

#include "protocol/packet.h"

/*
 * A cut point is the first place after a Trace Info packet where address and context are both
 * known. From there on, a decoder that began at that packet agrees with one that began earlier.
 */
struct cut_search {
	bool active;
	bool has_context;
	bool has_address; /* and no code has run since */
	bool had_address;
	unsigned packets;
};

bool tcsi_has_cut_points(const struct trace_config *config);

/* Follows one more packet, and says whether the place after it is a cut point. */
bool tcsi_cut_search_step(struct cut_search *search, const struct etm4_parser *parser,
			  const struct etm4_packet *packet);

#endif
