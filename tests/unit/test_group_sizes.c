// SPDX-License-Identifier: BSD-3-Clause
/* The sizes that vectors give, and the addresses of the inner loop, are the packet parser's. */
#include "suite.h"

#include "protocol/group_sizes.h"
#include "protocol/quick.h"

static void check_group(const uint8_t *bytes, size_t size, bool aarch64, uint64_t *random)
{
	struct etm4_parser parser = { .aarch64 = aarch64 };
	struct etm4_packet packet;
	size_t packets = 0, length;
	uint64_t address;

	for (size_t i = 0; i < COUNT_OF(parser.history.recent); i++)
		parser.history.recent[i] =
			random_below(random, aarch64 ? UINT64_MAX : UINT32_MAX) & ~UINT64_C(3);
	while (packets < GROUP_PACKETS && bytes[packets] >= ETM4_HEADER_FIRST_ATOM)
		packets++;
	length = read_plain_address(bytes + packets, &parser, &address);
	if (length)
		tcsi_etm4_parse(&parser, bytes + packets, ETM4_ADDRESS_64_SIZE, &packet);
	if (measured_atom_packets(size) != packets ||
	    (length && (measured_bytes(size) != packets + packet.size || length != packet.size ||
			(packet.kind == ETM4_ADDRESS && address != packet.address))))
		ck_abort_msg("%zu packets of atoms, then %#x", packets, bytes[packets]);
}

START_TEST(every_byte_has_the_size_of_its_group)
{
	uint8_t bytes[MOST_MEASURED + MEASURE_SLACK], sizes[MOST_MEASURED + MEASURE_SLACK];
	uint64_t random = (uint64_t)_i;
	size_t count = _i ? 1 + (size_t)random_below(&random, MOST_MEASURED) : MOST_MEASURED;

	for (size_t i = 0; i < sizeof(bytes); i++) {
		uint64_t kind = random_below(&random, 3 + i / 200);

		bytes[i] = (uint8_t)(kind == 0   ? random_below(&random, 256)
				     : kind == 1 ? 0x90 + random_below(&random, 16)
						 : 0xc0 + random_below(&random, 64));
	}
	tcsi_measure_groups(bytes, count, sizes);
	for (size_t i = 0; i < count; i++)
		check_group(bytes + i, sizes[i], _i % 2, &random);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_byte_has_the_size_of_its_group, 0, 20);
}
