/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_GROUPS_H
#define TCS_PROTOCOL_GROUPS_H

/*
 * Parses many groups at once. A group is up to GROUP_PACKETS packets of atoms, and the plain
 * cycle count and the plain address after them, if there are any. That needs no code, so it is kept
 * apart from following them, and can use vectors.
 */

#include "protocol/packet.h"

#define MOST_GROUP_BYTES 2048
/* Vectors read up to this far beyond the bytes in which groups may begin. */
#define GROUP_SLACK 128
/* All but the last have at least two bytes, and vectors write up to 32 entries more. */
#define GROUP_ROOM (MOST_GROUP_BYTES / 2 + 32)

#define NO_ADDRESS 0xff

struct group_list {
	uint64_t keys[GROUP_ROOM]; /* as from packet_key() */
	uint64_t addresses[3 + GROUP_ROOM]; /* the history, oldest first, and then the groups' */
	uint16_t starts[GROUP_ROOM]; /* one more gives the end of the last */
	uint8_t forms[GROUP_ROOM]; /* NO_ADDRESS if it has none; the rest is the parser's own */
	size_t count;

	/* The arrays are filled only for trace that can have plain cycle counts. */
	bool has_cycles;
	uint8_t cycles_at[GROUP_ROOM]; /* from the group's start; 0 if it has no count */
	uint32_t cycles[GROUP_ROOM];
};

/*
 * Lists the groups that begin in `size` bytes, at most MOST_GROUP_BYTES, up to the first packet
 * that begins none. QUICK_LOOKAHEAD more bytes must be trace, and GROUP_SLACK more must be
 * readable. With cycle counts it may stop sooner, even before the first.
 */
void tcsi_list_groups(struct group_list *list, const uint8_t *bytes, size_t size,
		      const struct etm4_parser *parser);

/* The ways in which it does that, after it has put the history in. */
void tcsi_list_groups_with_cycles(struct group_list *list, const uint8_t *bytes, size_t size,
				  const struct etm4_parser *parser);
void tcsi_list_groups_portably(struct group_list *list, const uint8_t *bytes, size_t size,
			       bool aarch64);
void tcsi_list_groups_avx512(struct group_list *list, const uint8_t *bytes, size_t size,
			     bool aarch64);

#endif
