/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_GROUPS_H
#define TCS_PROTOCOL_GROUPS_H

/*
 * Parses many groups at once. A group is up to GROUP_PACKETS packets of atoms, and the plain
 * address after them if there is one. That needs no code, so it is kept apart from following
 * them, and can use vectors.
 */

#include "protocol/packet.h"

#define MOST_GROUP_BYTES 2048
/* Vectors read up to this far beyond the bytes in which groups may begin. */
#define GROUP_SLACK 128
/* All but the last have at least two bytes, and vectors write up to 32 entries more. */
#define GROUP_ROOM (MOST_GROUP_BYTES / 2 + 32)

#define NO_ADDRESS 0xff

/* The timestamps and cycle counts that lie among the groups. */
struct timing_list {
	uint64_t ticks[GROUP_ROOM]; /* the latest so far; they never fall within a list */
	uint32_t cycles[GROUP_ROOM]; /* NO_CYCLES if a timestamp has none */
	uint16_t starts[GROUP_ROOM];
	uint16_t groups[GROUP_ROOM]; /* how many begin before it */
	size_t count;
	bool has_timestamps;
};

struct group_list {
	uint64_t keys[GROUP_ROOM]; /* as from packet_key() */
	uint64_t addresses[3 + GROUP_ROOM]; /* the history, oldest first, and then the groups' */
	uint16_t starts[GROUP_ROOM]; /* one more gives the end of the last */
	uint8_t forms[GROUP_ROOM]; /* NO_ADDRESS if it has none; the rest is the parser's own */
	size_t count;

	/* The rest is for a list with timing packets. One may lie before a group's address. */
	bool is_with_timing;
	uint16_t address_starts[GROUP_ROOM];
	struct timing_list timing;

	unsigned timing_score; /* 0 at first; it rises while timing packets come close together */
};

/*
 * Lists the groups that begin in `size` bytes, at most MOST_GROUP_BYTES, up to the first packet
 * that begins none. The first packet must be atoms. QUICK_LOOKAHEAD more bytes must be trace, and
 * GROUP_SLACK more must be readable. Where that pays, it goes on through short timing packets and
 * timestamp markers, and may then list no group at all.
 */
void tcsi_list_groups(struct group_list *list, const uint8_t *bytes, size_t size,
		      const struct etm4_parser *parser);

/* Leaves the parser as it would be after all the listed groups, and returns their size. */
size_t tcsi_pass_listed_groups(const struct group_list *list, struct etm4_parser *parser);

/* The two kinds of list. The second is slower, and is for trace without speculation. */
void tcsi_list_plain_groups(struct group_list *list, const uint8_t *bytes, size_t size,
			    const struct etm4_parser *parser);
void tcsi_list_groups_with_timing(struct group_list *list, const uint8_t *bytes, size_t size,
				  const struct etm4_parser *parser);

/* The two ways in which the first is made, once the history is in it. */
void tcsi_list_groups_portably(struct group_list *list, const uint8_t *bytes, size_t size,
			       bool aarch64);
void tcsi_list_groups_avx512(struct group_list *list, const uint8_t *bytes, size_t size,
			     bool aarch64);

/* Likewise for the second. After either, the values of the timing packets are read. */
void tcsi_find_groups_with_timing_portably(struct group_list *list, const uint8_t *bytes,
					   size_t size, const struct etm4_parser *parser);
void tcsi_find_groups_with_timing_avx512(struct group_list *list, const uint8_t *bytes, size_t size,
					 const struct etm4_parser *parser);
void tcsi_read_timing(struct group_list *list, const uint8_t *bytes,
		      const struct etm4_parser *parser);

#endif
