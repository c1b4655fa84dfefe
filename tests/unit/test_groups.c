// SPDX-License-Identifier: BSD-3-Clause
/* Each way of listing groups gives what the packet parser reads. */
#include "suite.h"

#include "protocol/groups.h"
#include "protocol/quick.h"

static const uint8_t address_headers[] = { 0x90, 0x91, 0x92, 0x95, 0x96, 0x9a, 0x9b, 0x9d, 0x9e };

static uint8_t any_byte(uint64_t *random)
{
	return (uint8_t)random_below(random, 256);
}

/* Groups of all shapes, or only the shortest or longest; and now and then any other byte. */
static void make_trace(uint8_t *bytes, size_t size, struct etm4_parser parser, uint64_t *random)
{
	uint64_t shape = random_below(random, 5), calm = 1 + random_below(random, 1000);
	struct etm4_packet packet;

	for (size_t i = 0; i < size; i++)
		bytes[i] = any_byte(random);
	for (size_t at = 0; at + 48 < size;) {
		uint64_t atoms = shape == 0   ? 1
				 : shape == 1 ? 7
					      : 1 + random_below(random, 5 * shape);

		while (atoms--)
			bytes[at++] |= ETM4_HEADER_FIRST_ATOM;
		if (!random_below(random, calm)) {
			at++;
			continue;
		}
		if (parser.counts_cycles && random_below(random, 2)) {
			bytes[at] = random_below(random, 2)
					    ? (uint8_t)(0x0c + random_below(random, 20))
					    : ETM4_HEADER_LONG_CYCLE_COUNT;
			for (size_t i = 1; i < 4 && random_below(random, calm); i++)
				bytes[at + i] &= i == 1U + parser.cycles_commit ? 0xff : 0x7f;
			if (bytes[at] == ETM4_HEADER_LONG_CYCLE_COUNT + 1 &&
			    random_below(random, calm))
				bytes[at] = ETM4_HEADER_CYCLES_NEAR_DEPTH;
			tcsi_etm4_parse(&parser, bytes + at, ETM4_ADDRESS_64_SIZE, &packet);
			at += MAX(packet.size, 1);
			if (random_below(random, 2))
				continue;
		}
		bytes[at] = address_headers[shape == 0   ? random_below(random, 3)
					    : shape == 1 ? 7 + random_below(random, 2)
							 : random_below(random, 9)];
		tcsi_etm4_parse(&parser, bytes + at, ETM4_ADDRESS_64_SIZE, &packet);
		at += packet.size;
	}
}

/* The size of a cycle count that a list has: one that is known, with at most 14 bits and 7 of
 * commits. */
static size_t listed_cycles(const uint8_t *bytes, struct etm4_parser parser, uint32_t *cycles)
{
	struct etm4_packet packet;

	if (!parser.counts_cycles)
		return 0;
	tcsi_etm4_parse(&parser, bytes, ETM4_ADDRESS_64_SIZE, &packet);
	*cycles = packet.cycles;
	if (packet.kind != ETM4_CYCLES || bytes[0] == ETM4_HEADER_LONG_CYCLE_COUNT + 1)
		return 0;
	if (bytes[0] == ETM4_HEADER_LONG_CYCLE_COUNT &&
	    ((parser.cycles_commit && bytes[1] & 0x80) || packet.size > 3U + parser.cycles_commit))
		return 0;
	return packet.size;
}

static void check_list(const struct group_list *list, const uint8_t *bytes, size_t size,
		       struct etm4_parser parser)
{
	const uint64_t *address = list->addresses + 3;
	size_t at = 0, count = 0;

	for (; at < size && bytes[at] >= ETM4_HEADER_FIRST_ATOM; count++) {
		struct etm4_packet packet;
		bool is_right = count < list->count && list->starts[count] == at;
		size_t start = at, cycles_size;
		uint32_t cycles = 0;
		uint64_t key = 0;

		for (int i = 0; i < GROUP_PACKETS && bytes[at] >= ETM4_HEADER_FIRST_ATOM; i++)
			key = key >> 8 | (uint64_t)bytes[at++] << 56;
		cycles_size = listed_cycles(bytes + at, parser, &cycles);
		if (parser.counts_cycles)
			is_right = is_right &&
				   list->cycles_at[count] == (cycles_size ? at - start : 0) &&
				   (!cycles_size || list->cycles[count] == cycles);
		at += cycles_size;
		if (memchr(address_headers, bytes[at], sizeof(address_headers))) {
			tcsi_etm4_parse(&parser, bytes + at, ETM4_ADDRESS_64_SIZE, &packet);
			at += packet.size;
			is_right = is_right && list->forms[count] != NO_ADDRESS &&
				   *address++ == parser.history.recent[0];
		} else {
			is_right = is_right && list->forms[count] == NO_ADDRESS;
		}
		if (!is_right || list->keys[count] != key)
			ck_abort_msg("group %zu, which ends at byte %zu", count, at);
	}
	ck_assert_uint_eq(list->count, count);
	ck_assert_uint_eq(list->starts[count], at);
}

START_TEST(groups_are_the_parsers)
{
	uint64_t random = (uint64_t)_i;

	for (int round = 0; round < 200; round++) {
		size_t size = round % 4 ? 1 + (size_t)random_below(&random, MOST_GROUP_BYTES)
					: MOST_GROUP_BYTES;
		/* No larger than it must be, so that ASan sees a read beyond it. */
		uint8_t *bytes = malloc(size + GROUP_SLACK);
		struct etm4_parser parser = { .aarch64 = round % 3 };
		struct group_list list;

		ck_assert_ptr_nonnull(bytes);
		make_trace(bytes, size + GROUP_SLACK, parser, &random);
		for (int i = 0; i < 3; i++)
			list.addresses[2 - i] = parser.history.recent[i] =
				random_below(&random, parser.aarch64 ? UINT64_MAX : UINT32_MAX);
		tcsi_list_groups_portably(&list, bytes, size, parser.aarch64);
		check_list(&list, bytes, size, parser);
		memset(&list, 0xa5, sizeof(list));
		tcsi_list_groups(&list, bytes, size, &parser);
		check_list(&list, bytes, size, parser);
		free(bytes);
	}
}
END_TEST

START_TEST(groups_with_cycle_counts_are_the_parsers)
{
	uint64_t random = (uint64_t)_i;
	size_t counts = 0;

	for (int round = 0; round < 200; round++) {
		size_t size = 1 + (size_t)random_below(&random, round % 4 ? MOST_GROUP_BYTES : 16);
		uint8_t *bytes = malloc(size + GROUP_SLACK);
		struct etm4_parser parser = { .aarch64 = round % 3,
					      .counts_cycles = true,
					      .cycles_commit = _i % 2,
					      .cycle_threshold =
						      (uint32_t)random_below(&random, 4096) };
		struct group_list list;

		ck_assert_ptr_nonnull(bytes);
		make_trace(bytes, size + GROUP_SLACK, parser, &random);
		tcsi_list_groups(&list, bytes, size, &parser);
		check_list(&list, bytes, size - MIN(size, LONGEST_PLAIN_CYCLES), parser);
		/* Nothing may be taken from beyond the bytes that are known to be trace. */
		ck_assert_uint_lt(list.starts[list.count], size + QUICK_LOOKAHEAD);
		for (size_t i = 0; i < list.count; i++)
			counts += list.cycles_at[i] != 0;
		free(bytes);
	}
	ck_assert_uint_gt(counts, 1000);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, groups_are_the_parsers, 0, 8);
	tcase_add_loop_test(tests, groups_with_cycle_counts_are_the_parsers, 0, 8);
}
