// SPDX-License-Identifier: BSD-3-Clause
/* With a low threshold, every few groups have a cycle count, so the list goes on through those. */
#include "protocol/groups.h"

#include "protocol/group_sizes.h"

/* The size of a plain address that would begin at each byte, or else 0. */
static ALWAYS_INLINE bytes_16 address_sizes(const uint8_t *bytes)
{
	bytes_16 form = load(bytes) - ETM4_HEADER_EXACT_MATCH;
	/* Exact matches, then the short, 32-bit and 64-bit addresses of both instruction sets. */
	bytes_16 is_plain = ~(at_least(form, 3) & at_least(form - 5, 2) & at_least(form - 10, 2) &
			      at_least(form - 13, 2));

	return is_plain & packet_sizes(bytes);
}

/* The same for a count that read_plain_cycles() takes. */
static ALWAYS_INLINE bytes_16 cycles_sizes(const uint8_t *bytes, bool commits)
{
	bytes_16 headers = load(bytes), goes_on = at_least(load(bytes + 1 + commits), 0x80);
	bytes_16 too_long = (at_least(load(bytes + 1), 0x80) & (uint8_t)-commits) |
			    (at_least(load(bytes + 2 + commits), 0x80) & goes_on);

	return ((bytes_16)((headers & 0xf0) == 0x10) & 1) |
	       ((bytes_16)((headers | 1) == ETM4_HEADER_CYCLES_NEAR_DEPTH) & 2) |
	       ((bytes_16)(headers == ETM4_HEADER_LONG_CYCLE_COUNT) & ~too_long &
		((uint8_t)(2 + commits) - goes_on));
}

/* Gives the size of a group at each byte, and that of a cycle count. */
static void measure_with_cycles(const uint8_t *bytes, size_t count, bool commits, uint8_t *sizes,
				uint8_t *of_cycles)
{
	uint8_t of_address[MEASURED + 4 * sizeof(bytes_16)];

	for (size_t i = 0; i < count + 3 * sizeof(bytes_16); i += sizeof(bytes_16)) {
		bytes_16 own = address_sizes(bytes + i);

		memcpy(of_address + i, &own, sizeof(own));
	}
	for (size_t i = 0; i < count + 2 * sizeof(bytes_16); i += sizeof(bytes_16)) {
		bytes_16 cycles = cycles_sizes(bytes + i, commits);
		bytes_16 own = cycles + (at_least(load(bytes + i), ETM4_HEADER_FIRST_ATOM) & ATOMS);

#pragma GCC unroll 5
		for (uint8_t size = 0; size <= LONGEST_PLAIN_CYCLES; size++)
			own += (bytes_16)(cycles == size) & load(of_address + i + size);
		memcpy(of_cycles + i, &cycles, sizeof(cycles));
		memcpy(sizes + i, &own, sizeof(own));
	}
	extend_to_groups(sizes, count);
}

struct places {
	size_t count;
	uint16_t at[GROUP_ROOM];
};

/*
 * Fills in all but the values. It lists the bytes where addresses begin and the groups that have a
 * count, without a branch, since neither can be predicted.
 */
static void find_groups_with_cycles(struct group_list *list, const uint8_t *bytes, size_t size,
				    bool commits, struct places *addresses, struct places *counts)
{
	size_t at = 0, count = 0, with_address = 0, with_count = 0;

	while (at < size && bytes[at] >= ETM4_HEADER_FIRST_ATOM) {
		size_t from = at, to = MIN(size, at + MEASURED);
		uint8_t sizes[MEASURED + 4 * sizeof(bytes_16)], of_cycles[sizeof(sizes)];

		measure_with_cycles(bytes + from, to - from, commits, sizes, of_cycles);
		for (; at < to && sizes[at - from] >= PACKET; count++) {
			size_t measured = sizes[at - from], packets = measured / PACKET;
			size_t cycles_size = of_cycles[at - from + packets],
			       address = at + packets + cycles_size;
			size_t address_size = measured % PACKET - packets - cycles_size;

			list->starts[count] = (uint16_t)at;
			list->keys[count] = packet_key(bytes + at, packets);
			list->cycles_at[count] = (uint8_t)(packets & -(size_t)(cycles_size != 0));
			list->forms[count] = (uint8_t) - (address_size == 0);
			counts->at[with_count] = (uint16_t)count;
			with_count += cycles_size != 0;
			addresses->at[with_address] = (uint16_t)address;
			with_address += address_size != 0;
			at += measured % PACKET;
		}
	}
	list->starts[count] = (uint16_t)at;
	list->count = count;
	addresses->count = with_address;
	counts->count = with_count;
}

void tcsi_list_groups_with_cycles(struct group_list *list, const uint8_t *bytes, size_t size,
				  const struct etm4_parser *parser)
{
	const struct address_forms *forms = &tcsi_address_forms[parser->aarch64];
	struct places addresses, counts;

	find_groups_with_cycles(list, bytes, size - MIN(size, LONGEST_PLAIN_CYCLES),
				parser->cycles_commit, &addresses, &counts);
	for (size_t i = 0; i < addresses.count; i++)
		read_address_after(bytes + addresses.at[i], forms, list->addresses + 2 + i, -1,
				   list->addresses + 3 + i);
	for (size_t i = 0; i < counts.count; i++) {
		size_t group = counts.at[i];

		read_plain_cycles(bytes + list->starts[group] + list->cycles_at[group], parser,
				  &list->cycles[group]);
	}
}
