/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_QUICK_H
#define TCS_PROTOCOL_QUICK_H

/* Reads the packets that make up nearly all trace, without a branch that the data decides. */

#include "protocol/packet.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define GROUP_PACKETS 7
#define GROUP_ATOMS 63
/* A group and an address may look at this many bytes. */
#define QUICK_LOOKAHEAD (GROUP_PACKETS + ETM4_ADDRESS_64_SIZE)

/* Atom packets that follow each other. */
struct group {
	uint64_t atoms; /* from bit 0, with a further 1 above the last */
	uint64_t ends; /* a bit at each packet's last atom */
	unsigned size;
};

/* By header. Other packets have no atoms. */
struct atom_tables {
	uint8_t count[256];
	uint64_t outcomes[256];
	uint64_t end[256]; /* the bit of the last */
};

extern const struct atom_tables tcsi_atom_tables;

/* How an A64 address is made of a packet's payload and an earlier address. */
struct address_form {
	uint64_t kept;
	uint64_t upper; /* payload bits that stay in place */
	uint16_t middle; /* those that move up by one */
	uint8_t lower; /* by two */
	uint8_t earlier;
	uint8_t size; /* 0 for a packet that must go the long way */
};

/* By the header's low half, then bit 7 of the byte after it. */
extern const struct address_form tcsi_address_forms[16][2];

static ALWAYS_INLINE unsigned join_packets(struct group *group, uint64_t headers, unsigned packets)
{
	unsigned total = 0;

	group->atoms = 1;
	group->ends = 0;
#pragma GCC unroll 8
	for (headers <<= 64 - 8 * packets; packets--;) {
		uint8_t header;
		unsigned count;

		headers = headers << 8 | headers >> 56;
		header = (uint8_t)headers;
		count = tcsi_atom_tables.count[header];
		group->atoms = group->atoms << count | tcsi_atom_tables.outcomes[header];
		group->ends = group->ends << count | tcsi_atom_tables.end[header];
		total += count;
		/* Or the compiler does all the loads first, and runs out of registers. */
		__asm__("" : "+r"(headers), "+r"(total), "+r"(group->atoms));
	}
	return total;
}

/* The group is empty if the first packet is another kind. */
static ALWAYS_INLINE struct group read_group(const uint8_t *bytes)
{
	uint64_t headers = load64(bytes);
	/* Bit 7 of each byte that is no atom header, and of the eighth. */
	uint64_t others = ~(headers & headers << 1 & INT64_MAX) & UINT64_C(0x8080808080808080);
	struct group group = { .size = (unsigned)__builtin_ctzll(others) / 8 };

	if (UNLIKELY(join_packets(&group, headers & (others ^ (others - 1)), GROUP_PACKETS) >
		     GROUP_ATOMS)) {
		join_packets(&group, load16(bytes), 2);
		group.size = 2;
	}
	return group;
}

/* Reads an A64 address without a context, and returns its packet's size; 0 for anything else. */
static inline unsigned read_plain_address(const uint8_t *bytes, const struct etm4_history *history,
					  uint64_t *address)
{
	const struct address_form *form = &tcsi_address_forms[bytes[0] & 15][bytes[1] >> 7];
	uint64_t payload = load64(bytes + 1);

	if (bytes[0] >> 4 != ETM4_HEADER_EXACT_MATCH >> 4)
		return 0;
	*address = (history->recent[form->earlier] & form->kept) | (payload & form->upper) |
		   (payload & form->middle) << 1 | (payload & form->lower) << 2;
	return *address & 1 ? 0 : form->size;
}

#endif
