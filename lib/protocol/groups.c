// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/groups.h"

#include "protocol/group_sizes.h"
#include "util/avx512.h"

/* In bytes. Timing packets that are closer than this are quicker to list than to stop at. */
#define CLOSE_TIMING 128
#define HIGHEST_SCORE 8

static void measure(const uint8_t *bytes, size_t count, uint8_t *sizes)
{
	for (size_t i = 0; i < count + 2 * sizeof(bytes_16); i += sizeof(bytes_16)) {
		bytes_16 own = packet_sizes(bytes + i);

		memcpy(sizes + i, &own, sizeof(own));
	}
	extend_to_groups(sizes, count);
}

void tcsi_list_groups_portably(struct group_list *list, const uint8_t *bytes, size_t size,
			       bool aarch64)
{
	const struct address_forms *forms = &tcsi_address_forms[aarch64];
	uint64_t *newest = list->addresses + 2;
	size_t at = 0, count = 0;

	while (at < size && bytes[at] >= ETM4_HEADER_FIRST_ATOM) {
		size_t from = at, to = MIN(size, at + MEASURED);
		uint8_t sizes[MEASURED + 4 * sizeof(bytes_16)];

		measure(bytes + from, to - from, sizes);
		for (; at < to && sizes[at - from] >= PACKET; count++) {
			size_t measured = sizes[at - from], packets = measured / PACKET;

			list->starts[count] = (uint16_t)at;
			list->keys[count] = packet_key(bytes + at, packets);
			if (UNLIKELY(!read_address_after(bytes + at + packets, forms, newest, -1,
							 newest + 1))) {
				list->forms[count] = NO_ADDRESS;
				at += packets;
				continue;
			}
			list->forms[count] = 0;
			newest++;
			at += measured % PACKET;
		}
	}
	list->starts[count] = (uint16_t)at;
	list->count = count;
}

void tcsi_list_plain_groups(struct group_list *list, const uint8_t *bytes, size_t size,
			    const struct etm4_parser *parser)
{
	begin_list(list, parser, false);
	if (has_avx512())
		tcsi_list_groups_avx512(list, bytes, size, parser->aarch64);
	else
		tcsi_list_groups_portably(list, bytes, size, parser->aarch64);
}

void tcsi_list_groups(struct group_list *list, const uint8_t *bytes, size_t size,
		      const struct etm4_parser *parser)
{
	size_t listed, timing;

	if (list->timing_score > HIGHEST_SCORE / 2 && !parser->speculation_depth)
		tcsi_list_groups_with_timing(list, bytes, size, parser);
	else
		tcsi_list_plain_groups(list, bytes, size, parser);
	listed = list->starts[list->count];
	timing = list->timing.count + (listed < size && is_timing_header(bytes[listed]));
	/* Where all are long, a list with timing gets no further. */
	if (timing * CLOSE_TIMING > listed && (list->timing.count || !list->is_with_timing))
		list->timing_score = MIN(list->timing_score + 1, HIGHEST_SCORE);
	else
		list->timing_score -= MIN(list->timing_score, 2);
}

size_t tcsi_pass_listed_groups(const struct group_list *list, struct etm4_parser *parser)
{
	size_t addresses = 0, timing = list->timing.count, size = list->starts[list->count];

	for (size_t i = 0; i < list->count; i++)
		addresses += list->forms[i] != NO_ADDRESS;
	for (size_t back = 0; back < 3; back++)
		parser->history.recent[back] = list->addresses[2 + addresses - back];
	while (timing && list->timing.starts[timing - 1] >= size)
		timing--;
	if (timing)
		parser->timestamp = list->timing.ticks[timing - 1];
	return size;
}
