// SPDX-License-Identifier: BSD-3-Clause
/*
 * Before Linux 7.0, a recording with timestamps has as many as the hardware can give. With those,
 * or with a low threshold for cycle counts, a timing packet follows every few groups.
 */
#include "protocol/groups.h"

#include "protocol/group_sizes.h"
#include "util/avx512.h"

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

/* The same for read_short_timestamp(); `with_cycles` allows one with a count. */
static ALWAYS_INLINE bytes_16 timestamp_sizes(const uint8_t *bytes, bool with_cycles)
{
	bytes_16 headers = load(bytes), goes_on[7], longer[5] = { ~(bytes_16){ 0 } };
	bytes_16 size, count_goes_on = { 0 }, too_long = { 0 };

#pragma GCC unroll 6
	for (size_t i = 1; i < COUNT_OF(goes_on); i++)
		goes_on[i] = (bytes_16)((signed_16)load(bytes + i) < 0);
#pragma GCC unroll 4
	for (size_t i = 1; i < COUNT_OF(longer); i++) {
		bytes_16 ends = longer[i - 1] & ~goes_on[i];

		longer[i] = longer[i - 1] & goes_on[i];
		count_goes_on |= ends & goes_on[i + 1];
		too_long |= ends & goes_on[i + 1] & goes_on[i + 2];
	}
	/* A mask is -1. */
	size = 2 - longer[1] - longer[2] - longer[3];
	headers |= longer[4];
	if (!with_cycles)
		return (bytes_16)(headers == ETM4_HEADER_TIMESTAMP) & size;
	return ((bytes_16)(headers == ETM4_HEADER_TIMESTAMP) & size) |
	       ((bytes_16)(headers == ETM4_HEADER_TIMESTAMP + 1) & ~too_long &
		(size + 1 - count_goes_on));
}

/* For each byte: the size of a group, a lone address or a timing packet that begins there, or 0. */
static ALWAYS_INLINE void measure(const uint8_t *bytes, size_t count,
				  const struct etm4_parser *parser, bool counts_cycles,
				  uint8_t *sizes)
{
	/* The first timestamp after a sync has all of its bits. */
	const uint8_t knows_time = (uint8_t)-parser->has_timestamp;
	const bool commits = parser->cycles_commit;

	for (size_t i = 0; i < count + 2 * sizeof(bytes_16); i += sizeof(bytes_16)) {
		bytes_16 own = address_sizes(bytes + i) |
			       (at_least(load(bytes + i), ETM4_HEADER_FIRST_ATOM) & ATOMS);

		memcpy(sizes + i, &own, sizeof(own));
	}
	extend_to_groups(sizes, count);
	for (size_t i = 0; i < count; i += sizeof(bytes_16)) {
		bytes_16 own = load(sizes + i) |
			       (timestamp_sizes(bytes + i, counts_cycles) & knows_time) |
			       ((bytes_16)(load(bytes + i) == ETM4_HEADER_TIMESTAMP_MARKER) & 1);

		if (counts_cycles)
			own |= cycles_sizes(bytes + i, commits);
		memcpy(sizes + i, &own, sizeof(own));
	}
}

/* How far a list has come. */
struct listing {
	size_t at, groups, addresses, timing;
	bool may_have_address; /* the last group has none yet */
};

/* Fills in all but the values. It does not branch on what comes next, which is unpredictable. */
static bool find_packets(struct group_list *list, const uint8_t *bytes, size_t end,
			 const uint8_t *sizes, struct listing *listing)
{
	struct listing now = *listing;

	for (size_t from = now.at; now.at < end;) {
		size_t measured = sizes[now.at - from], packets = measured / PACKET,
		       size = measured % PACKET;
		bool is_group = packets,
		     has_address = (bytes[now.at] >= ETM4_HEADER_EXACT_MATCH) & (size > packets);

		now.may_have_address |= is_group;
		if (UNLIKELY(!size | (has_address > now.may_have_address)))
			break;
		list->starts[now.groups] = list->timing.starts[now.timing] = (uint16_t)now.at;
		list->timing.groups[now.timing] = (uint16_t)now.groups;
		list->address_starts[now.addresses] = (uint16_t)(now.at + packets);
		now.may_have_address &= !has_address;
		now.groups += is_group;
		list->forms[now.groups - 1] = (uint8_t)-now.may_have_address;
		now.addresses += has_address;
		now.timing += bytes[now.at] < 0x20;
		now.at += size;
	}
	*listing = now;
	return now.at >= end;
}

void tcsi_find_groups_with_timing_portably(struct group_list *list, const uint8_t *bytes,
					   size_t size, const struct etm4_parser *parser)
{
	const struct address_forms *forms = &tcsi_address_forms[parser->aarch64];
	bool goes_on = true;
	struct listing listing = { 0 };

	while (goes_on && listing.at < size && listing.timing + MEASURED < GROUP_ROOM) {
		size_t count = MIN(size - listing.at, MEASURED);
		uint8_t sizes[MEASURED + 4 * sizeof(bytes_16)];

		if (parser->counts_cycles)
			measure(bytes + listing.at, count, parser, true, sizes);
		else
			measure(bytes + listing.at, count, parser, false, sizes);
		goes_on = find_packets(list, bytes, listing.at + count, sizes, &listing);
	}
	list->starts[listing.groups] = (uint16_t)listing.at;
	list->count = listing.groups;
	list->timing.count = listing.timing;
	for (size_t i = 0; i < list->count; i++)
		list->keys[i] =
			packet_key(bytes + list->starts[i], atom_packets(bytes + list->starts[i]));
	for (size_t i = 0; i < listing.addresses; i++)
		read_address_after(bytes + list->address_starts[i], forms, list->addresses + 2 + i,
				   -1, list->addresses + 3 + i);
}

/* Ends the list before the group that a falling timestamp follows. */
void tcsi_read_timing(struct group_list *list, const uint8_t *bytes,
		      const struct etm4_parser *parser)
{
	struct timing_list *timing = &list->timing;
	const struct etm4_parser own = *parser; /* so that the stores below cannot change it */
	uint64_t ticks = parser->timestamp;
	bool has_timestamps = false;

	for (size_t i = 0, count = timing->count; i < count; i++) {
		const uint8_t *packet = bytes + timing->starts[i];
		uint64_t before = ticks;

		if (is_timestamp(*packet)) {
			read_short_timestamp(packet, &own, &ticks, &timing->cycles[i]);
			has_timestamps = true;
		} else {
			read_plain_cycles(packet, &own, &timing->cycles[i]);
		}
		if (UNLIKELY(ticks < before)) {
			list->count = timing->groups[i] - 1U;
			timing->count = i;
			break;
		}
		timing->ticks[i] = ticks;
	}
	timing->has_timestamps = has_timestamps;
}

void tcsi_list_groups_with_timing(struct group_list *list, const uint8_t *bytes, size_t size,
				  const struct etm4_parser *parser)
{
	begin_list(list, parser, true);
	if (has_avx512())
		tcsi_find_groups_with_timing_avx512(list, bytes, size, parser);
	else
		tcsi_find_groups_with_timing_portably(list, bytes, size, parser);
	tcsi_read_timing(list, bytes, parser);
}
