/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_GROUP_SIZES_H
#define TCS_PROTOCOL_GROUP_SIZES_H

/*
 * A packet cannot be read until the size of the one before it is known, and that wait would limit
 * a loop. So the size of a group is worked out for every byte, as if one began there.
 */

#include <string.h>

#include "protocol/groups.h"
#include "protocol/quick.h"

/* A size has a group's packets of atoms times this, plus its bytes if it has an address. */
#define PACKET 32
/* What a packet of atoms adds to a size. */
#define ATOMS (PACKET + 1)
/* Few enough that little is lost when another packet ends the list. */
#define MEASURED 256

/* The compiler makes SSE2 or NEON of these, or else plain code. */
typedef uint8_t bytes_16 __attribute__((vector_size(16)));
typedef int8_t signed_16 __attribute__((vector_size(16)));

static ALWAYS_INLINE bytes_16 load(const uint8_t *from)
{
	bytes_16 bytes;

	memcpy(&bytes, from, sizeof(bytes));
	return bytes;
}

/* SSE2 compares only signed bytes. */
static ALWAYS_INLINE bytes_16 at_least(bytes_16 bytes, uint8_t least)
{
	return (bytes_16)((signed_16)(bytes ^ 0x80) > (int8_t)(least - 0x81));
}

static ALWAYS_INLINE bytes_16 packet_sizes(const uint8_t *bytes)
{
	bytes_16 headers = load(bytes), goes_on = (bytes_16)((signed_16)load(bytes + 1) < 0);
	bytes_16 has_payload = at_least(headers, ETM4_HEADER_SHORT_ADDRESS);
	bytes_16 is_long = at_least(headers, ETM4_HEADER_ADDRESS_32);

	/* A mask is -1. */
	return 1 - has_payload - (has_payload & ~is_long & goes_on) + (is_long & 3) +
	       (at_least(headers, ETM4_HEADER_ADDRESS_64) & 4) +
	       (at_least(headers, ETM4_HEADER_FIRST_ATOM) & (ATOMS - ETM4_ADDRESS_64_SIZE));
}

/* From sizes that look at `packets` packets, to those that look at twice as many. */
static ALWAYS_INLINE void extend(uint8_t *sizes, size_t count, uint8_t packets)
{
	const uint8_t all_atoms = (uint8_t)(packets * ATOMS);

#pragma GCC unroll 2
	for (size_t i = 0; i < count; i += sizeof(bytes_16)) {
		bytes_16 own = load(sizes + i), rest = load(sizes + i + packets);

		if (2 * packets > GROUP_PACKETS)
			rest -= (bytes_16)(rest == all_atoms) & ATOMS;
		own += (bytes_16)(own == all_atoms) & rest;
		memcpy(sizes + i, &own, sizeof(own));
	}
}

static ALWAYS_INLINE void extend_to_groups(uint8_t *sizes, size_t count)
{
	extend(sizes, count + 6, 1);
	extend(sizes, count + 4, 2);
	extend(sizes, count, 4);
}

static inline void begin_list(struct group_list *list, const struct etm4_parser *parser,
			      bool is_with_timing)
{
	for (int back = 0; back < 3; back++)
		list->addresses[2 - back] = parser->history.recent[back];
	list->is_with_timing = is_with_timing;
	list->timing.count = 0;
	list->timing.has_timestamps = false;
}

#endif
