/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_QUICK_H
#define TCS_PROTOCOL_QUICK_H

/* Reads the packets that make up nearly all trace, without a branch that the data decides. */

#include "protocol/packet.h"
#include "util/array.h"
#include "util/hints.h"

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
	uint64_t key_factors[GROUP_PACKETS + 1]; /* by the number of packets */
};

extern const struct atom_tables tcsi_atom_tables;

/* How an address is made of a packet's payload and an earlier address. */
struct address_form {
	_Alignas(32) uint64_t kept;
	uint64_t given; /* the payload's bits */
	uint32_t moved; /* those of them that move up, by one at least */
	uint32_t lower; /* by two */
	uint32_t thumb;
	uint8_t earlier;
	uint8_t size; /* 0 for a packet that must go the long way */
};

/* By the header's low half, times two, plus bit 7 of the byte after it. */
struct address_forms {
	struct address_form forms[32];
};

/* For AArch32, and for AArch64. */
extern const struct address_forms tcsi_address_forms[2];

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

/* The place of bit 7 of the first byte that is no atom header, or else of the eighth. */
static ALWAYS_INLINE unsigned end_of_atoms(uint64_t headers)
{
	const uint64_t tops = UINT64_C(0x8080808080808080);

	return (unsigned)__builtin_ctzll((headers & tops << 8 >> 8 & headers << 1) ^ tops);
}

/* How many packets of atoms come first, up to GROUP_PACKETS. */
static ALWAYS_INLINE unsigned atom_packets(const uint8_t *bytes)
{
	return end_of_atoms(load64(bytes)) / 8;
}

/* That many packets in the upper bytes of a number, and zeros below them. */
static ALWAYS_INLINE uint64_t packet_key(const uint8_t *bytes, size_t packets)
{
	return load64(bytes) * tcsi_atom_tables.key_factors[packets];
}

/* Of that many packets of atoms it takes all, or the first two if all have too many. */
static ALWAYS_INLINE struct group read_packets(const uint8_t *bytes, unsigned packets)
{
	struct group group = { .size = packets };

	if (UNLIKELY(join_packets(&group, load64(bytes) & ~(UINT64_MAX << 8 * packets),
				  GROUP_PACKETS) > GROUP_ATOMS)) {
		join_packets(&group, load16(bytes), 2);
		group.size = 2;
	}
	return group;
}

/* The group is empty if the first packet is another kind. */
static ALWAYS_INLINE struct group read_group(const uint8_t *bytes)
{
	return read_packets(bytes, atom_packets(bytes));
}

static inline bool is_plain_address(uint8_t header)
{
	return header >> 4 == ETM4_HEADER_EXACT_MATCH >> 4;
}

/*
 * Reads an address without a context, and returns its packet's size; 0 for anything else. `newest`
 * is the last address, and the two before it lie `step` apart.
 */
static ALWAYS_INLINE unsigned read_address_after(const uint8_t *bytes,
						 const struct address_forms *forms,
						 const uint64_t *newest, ptrdiff_t step,
						 uint64_t *address)
{
	uint16_t first = load16(bytes);
	size_t index = ((uint16_t)(first << 1 | first >> 15) & 511U) - 2 * ETM4_HEADER_EXACT_MATCH;
	uint64_t payload = load64(bytes + 1);
	const struct address_form *form;

	if (UNLIKELY(index >= COUNT_OF(forms->forms)))
		return 0;
	form = &forms->forms[index];
	/* To add a bit to itself moves it up. */
	*address = (payload & form->given) +
		   (((uint32_t)payload & form->moved) + 2 * ((uint32_t)payload & form->lower) +
		    form->thumb) +
		   (newest[step * form->earlier] & form->kept);
	return form->size;
}

static ALWAYS_INLINE uint64_t rotate64(uint64_t value, unsigned bits)
{
	return value >> bits % 64 | value << -bits % 64;
}

/*
 * The byte after the atoms that come first, and the address that read_address_after() took there.
 * The next packet cannot be read until this is known, so it takes few steps and no table.
 */
static ALWAYS_INLINE const uint8_t *after_address(const uint8_t *bytes)
{
	/* Four bits for each form, shifted by 3, since `form` is 4 * the header's low half + 3. */
	const uint64_t sizes = UINT64_C(0x0990550002200111) << 3, short_forms = 0x01100000 << 3;
	uint64_t headers = load64(bytes);
	unsigned end = end_of_atoms(headers);
	unsigned form = rotate64(rotate64(headers << 2 | 3, 64 - 7), end) % 64;

	return bytes + end / 8 + (sizes >> form & 15) +
	       (short_forms >> form & (load64(bytes + 1) >> end & 1));
}

/* Passes over atoms and plain addresses, but stops before the last few bytes. */
static inline const uint8_t *skip_groups(const uint8_t *bytes, const uint8_t *end)
{
	for (const uint8_t *next; end - bytes > QUICK_LOOKAHEAD; bytes = next) {
		unsigned atoms = atom_packets(bytes);

		next = is_plain_address(bytes[atoms]) ? after_address(bytes) : bytes + atoms;
		if (next == bytes)
			break;
	}
	return bytes;
}

/* Whether cycle counts can come, and commit nothing. */
static inline bool has_plain_cycles(const struct etm4_parser *parser)
{
	return parser->counts_cycles && !parser->speculation_depth;
}

/* For such a parser: reads a known count of up to 14 bits. Returns its packet's size, or else 0. */
static ALWAYS_INLINE unsigned read_plain_cycles(const uint8_t *bytes,
						const struct etm4_parser *parser, uint32_t *cycles)
{
	uint32_t word = load32(bytes), header = word & 0xff, skipped = parser->cycles_commit;
	uint32_t field = word >> (8 + 8 * skipped), goes_on = field >> 7 & 1;
	/* Masks, by the packet's format. */
	uint32_t shortest = -(uint32_t)(header >> 4 == 1),
		 middle = -(uint32_t)((header | 1) == ETM4_HEADER_CYCLES_NEAR_DEPTH),
		 longest = -(uint32_t)((header == ETM4_HEADER_LONG_CYCLE_COUNT) &
				       ~((skipped & word >> 15) | (goes_on & field >> 15)) & 1);

	*cycles = parser->cycle_threshold + (header & 3 & shortest) + (word >> 8 & 15 & middle) +
		  (((field & 0x7f) | (field >> 1 & 0x3f80 & -goes_on)) & longest);
	return (1 & shortest) | (2 & middle) | ((2 + skipped + goes_on) & longest);
}

static inline bool is_timestamp(uint8_t header)
{
	return (header | 1) == (ETM4_HEADER_TIMESTAMP | 1);
}

#define NO_CYCLES UINT32_MAX

/*
 * Reads a timestamp that replaces up to 28 bits of `ticks`, with NO_CYCLES or a count of up to 14
 * bits. Returns its packet's size; or 0 for any other, such as the first after a sync.
 */
static ALWAYS_INLINE unsigned read_short_timestamp(const uint8_t *bytes,
						   const struct etm4_parser *parser,
						   uint64_t *ticks, uint32_t *cycles)
{
	uint64_t word = load64(bytes + 1);
	unsigned length =
		(unsigned)__builtin_ctzll((~word & 0x80808080) | UINT64_C(0x80) << 32) / 8 + 1;
	uint64_t value = (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) |
			 (word >> 3 & 0xfe00000);
	uint64_t kept = UINT64_MAX << 7 * length;
	uint32_t field = (uint32_t)(word >> 8 * length), has_count = bytes[0] & 1;
	uint32_t goes_on = field >> 7 & has_count;
	uint32_t count = (field & 0x7f) | (field >> 1 & 0x3f80 & -goes_on);

	*ticks = (*ticks & kept) | (value & ~kept);
	*cycles = has_count ? count & ((1U << parser->cycle_bits) - 1) : NO_CYCLES;
	if (!parser->has_timestamp || length > 4 || (goes_on & field >> 15))
		return 0;
	return 1 + length + has_count + goes_on;
}

/* Whether it begins a timestamp, its marker or a cycle count. */
static inline bool is_timing_header(uint8_t header)
{
	return is_timestamp(header) || header == ETM4_HEADER_TIMESTAMP_MARKER ||
	       (header >= 0x0c && header < 0x20);
}

static inline unsigned read_plain_address(const uint8_t *bytes, const struct etm4_parser *parser,
					  uint64_t *address)
{
	return read_address_after(bytes, &tcsi_address_forms[parser->aarch64],
				  parser->history.recent, 1, address);
}

#endif
