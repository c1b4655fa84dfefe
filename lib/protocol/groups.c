// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/groups.h"

#include "protocol/group_sizes.h"
#include "util/avx512.h"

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

void tcsi_list_groups(struct group_list *list, const uint8_t *bytes, size_t size,
		      const struct etm4_parser *parser)
{
	begin_list(list, parser, false);
	if (has_avx512())
		tcsi_list_groups_avx512(list, bytes, size, parser->aarch64);
	else
		tcsi_list_groups_portably(list, bytes, size, parser->aarch64);
}
