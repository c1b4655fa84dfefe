// SPDX-License-Identifier: BSD-3-Clause
/* Each way of listing groups gives what the packet parser reads. */
#include "suite.h"

#include "protocol/group_sizes.h"

static const uint8_t address_headers[] = { 0x90, 0x91, 0x92, 0x95, 0x96, 0x9a, 0x9b, 0x9d, 0x9e };

static bool is_address(uint8_t header)
{
	return memchr(address_headers, header, sizeof(address_headers));
}

static uint8_t any_byte(uint64_t *random)
{
	return (uint8_t)random_below(random, 256);
}

static size_t packet_size(const uint8_t *bytes, struct etm4_parser parser)
{
	struct etm4_packet packet;

	tcsi_etm4_parse(&parser, bytes, ETM4_ADDRESS_64_SIZE + 4, &packet);
	return MAX(packet.size, 1);
}

/* The bytes are random to begin with. Unless `is_any`, a list can have the packet. */
static void make_cycle_count(uint8_t *bytes, const struct etm4_parser *parser, bool is_any,
			     uint64_t *random)
{
	bytes[0] = random_below(random, 2) ? (uint8_t)(0x0c + random_below(random, 20))
					   : ETM4_HEADER_LONG_CYCLE_COUNT;
	for (size_t i = 1; i < 4 && !is_any; i++)
		bytes[i] &= i == 1U + parser->cycles_commit ? 0xff : 0x7f;
	if (bytes[0] == ETM4_HEADER_LONG_CYCLE_COUNT + 1 && !is_any)
		bytes[0] = ETM4_HEADER_CYCLES_NEAR_DEPTH;
}

static void make_timestamp(uint8_t *bytes, struct etm4_parser *parser, bool is_any,
			   uint64_t *random)
{
	uint64_t before = parser->timestamp;
	uint64_t ticks = before + random_below(random, UINT64_C(1) << random_below(random, 23));
	struct etm4_packet packet;
	size_t at = 1;

	bytes[0] &= parser->counts_cycles || is_any;
	bytes[0] |= ETM4_HEADER_TIMESTAMP;
	for (unsigned shift = 0; !is_any && (!shift || (ticks ^ before) >> shift); shift += 7)
		bytes[at++] = (uint8_t)(ticks >> shift | 0x80);
	if (!is_any) {
		bytes[at - 1] &= 0x7f;
		bytes[at + 1] &= 0x7f;
	}
	tcsi_etm4_parse(parser, bytes, ETM4_ADDRESS_64_SIZE + 4, &packet);
}

static size_t make_timing(uint8_t *bytes, struct etm4_parser *parser, uint64_t calm,
			  uint64_t *random)
{
	bool is_any = !random_below(random, calm);

	if (!random_below(random, 8))
		bytes[0] = ETM4_HEADER_TIMESTAMP_MARKER;
	else if ((parser->counts_cycles || is_any) && random_below(random, 2))
		make_cycle_count(bytes, parser, is_any, random);
	else
		make_timestamp(bytes, parser, is_any, random);
	return packet_size(bytes, *parser);
}

/* Groups of all shapes, or only the shortest or longest; and now and then any other byte. */
static void make_trace(uint8_t *bytes, size_t size, struct etm4_parser parser, bool with_timing,
		       uint64_t *random)
{
	uint64_t shape = random_below(random, 5), calm = 1 + random_below(random, 1000);

	for (size_t i = 0; i < size; i++)
		bytes[i] = any_byte(random);
	for (size_t at = 0; at + 80 < size;) {
		uint64_t atoms = shape == 0   ? 1
				 : shape == 1 ? 7
					      : 1 + random_below(random, 5 * shape);

		while (atoms--)
			bytes[at++] |= ETM4_HEADER_FIRST_ATOM;
		if (!random_below(random, calm)) {
			at++;
			continue;
		}
		for (int i = 0; with_timing && i < 2 && random_below(random, 2); i++)
			at += make_timing(bytes + at, &parser, calm, random);
		if (with_timing && random_below(random, 2))
			continue;
		bytes[at] = address_headers[shape == 0   ? random_below(random, 3)
					    : shape == 1 ? 7 + random_below(random, 2)
							 : random_below(random, 9)];
		at += packet_size(bytes + at, parser);
		if (with_timing && !random_below(random, 4))
			at += make_timing(bytes + at, &parser, calm, random);
	}
}

/* How far the parser has come through a list. */
struct reading {
	struct etm4_parser parser;
	const uint8_t *bytes;
	size_t at, groups, addresses, timing;
};

static struct etm4_packet read_packet(struct reading *reading)
{
	struct etm4_packet packet;

	tcsi_etm4_parse(&reading->parser, reading->bytes + reading->at, ETM4_ADDRESS_64_SIZE + 4,
			&packet);
	reading->at += packet.size;
	return packet;
}

/* A list has known cycle counts of up to 14 bits with 7 of commits, and timestamps of up to 28. */
static bool is_short_timing(struct reading reading)
{
	const uint8_t *bytes = reading.bytes + reading.at;
	const struct etm4_parser before = reading.parser;
	struct etm4_packet packet = read_packet(&reading);
	size_t length = 1;

	if (packet.kind == ETM4_TIMESTAMP) {
		while (bytes[length] & 0x80 && length < 5)
			length++;
		return before.has_timestamp && length < 5 && packet.size <= length + 3 &&
		       (!packet.has_cycles || before.counts_cycles);
	}
	if (packet.kind != ETM4_CYCLES || !before.counts_cycles)
		return bytes[0] == ETM4_HEADER_TIMESTAMP_MARKER;
	if (bytes[0] != ETM4_HEADER_LONG_CYCLE_COUNT)
		return bytes[0] != ETM4_HEADER_LONG_CYCLE_COUNT + 1;
	return !(before.cycles_commit && bytes[1] & 0x80) &&
	       packet.size <= 3U + before.cycles_commit;
}

static bool reads_timing(const struct group_list *list, struct reading *reading)
{
	const struct timing_list *timing = &list->timing;
	uint64_t before = reading->parser.timestamp;
	size_t start = reading->at, i = reading->timing;
	struct etm4_packet packet = read_packet(reading);
	bool has_cycles = packet.kind == ETM4_CYCLES || packet.has_cycles;

	if (packet.kind == ETM4_IGNORED)
		return true;
	return reading->timing++ < timing->count && timing->starts[i] == start &&
	       timing->groups[i] == reading->groups &&
	       timing->ticks[i] == reading->parser.timestamp && timing->ticks[i] >= before &&
	       timing->cycles[i] == (has_cycles ? packet.cycles : NO_CYCLES) &&
	       (timing->has_timestamps || packet.kind == ETM4_CYCLES);
}

/* With the timing packets before and after its address. */
static bool reads_group(const struct group_list *list, struct reading *reading)
{
	size_t group = reading->groups++, end = list->starts[group + 1];
	const uint8_t *bytes = reading->bytes;
	bool is_right = list->starts[group] == reading->at, has_address = false;
	uint64_t key = 0;

	for (int i = 0; i < GROUP_PACKETS && bytes[reading->at] >= ETM4_HEADER_FIRST_ATOM; i++)
		key = key >> 8 | (uint64_t)bytes[reading->at++] << 56;
	while (is_right && reading->at < end) {
		if (has_address || !is_address(bytes[reading->at])) {
			is_right = list->is_with_timing && is_short_timing(*reading) &&
				   reads_timing(list, reading);
			continue;
		}
		is_right = !list->is_with_timing ||
			   list->address_starts[reading->addresses] == reading->at;
		read_packet(reading);
		is_right = is_right && list->addresses[3 + reading->addresses++] ==
					       reading->parser.history.recent[0];
		has_address = true;
	}
	return is_right && reading->at == end && key && list->keys[group] == key &&
	       (list->forms[group] != NO_ADDRESS) == has_address;
}

static struct reading read_list(const struct group_list *list, const uint8_t *bytes, size_t size,
				struct etm4_parser parser)
{
	struct reading reading = { parser, bytes, .at = 0 };

	while (reading.groups < list->count)
		if (reading.at >= size || !reads_group(list, &reading))
			ck_abort_msg("group %zu, at byte %zu", reading.groups, reading.at);
	ck_assert_uint_eq(list->starts[list->count], reading.at);
	ck_assert_uint_eq(tcsi_pass_listed_groups(list, &parser), reading.at);
	ck_assert_mem_eq(&parser.history, &reading.parser.history, sizeof(parser.history));
	ck_assert_uint_eq(parser.timestamp, reading.parser.timestamp);
	/* Nothing may be taken from beyond the bytes that are known to be trace. */
	ck_assert_uint_lt(reading.at, size + QUICK_LOOKAHEAD);
	return reading;
}

static void check_list(const struct group_list *list, const uint8_t *bytes, size_t size,
		       struct etm4_parser parser)
{
	size_t end = read_list(list, bytes, size, parser).at;

	ck_assert(end >= size || bytes[end] < ETM4_HEADER_FIRST_ATOM);
	ck_assert(!list->count || list->forms[list->count - 1] != NO_ADDRESS ||
		  !is_address(bytes[end]));
}

/* Whether a timestamp falls before the next group but one. */
static bool time_falls(struct reading reading)
{
	for (int i = 0; i < GROUP_PACKETS && reading.bytes[reading.at] >= ETM4_HEADER_FIRST_ATOM;
	     i++)
		reading.at++;
	while (is_short_timing(reading) || is_address(reading.bytes[reading.at])) {
		uint64_t before = reading.parser.timestamp;

		read_packet(&reading);
		if (reading.parser.timestamp < before)
			return true;
	}
	return false;
}

/* Returns how many timing packets it has. */
static size_t check_timing_list(const struct group_list *list, const uint8_t *bytes, size_t size,
				struct etm4_parser parser)
{
	struct reading end = read_list(list, bytes, size, parser);

	/* It may end early only for a reason. */
	if (end.at < size && list->timing.count < GROUP_ROOM / 2)
		ck_assert(bytes[end.at] >= ETM4_HEADER_FIRST_ATOM ? time_falls(end)
								  : !is_short_timing(end));
	return end.timing;
}

START_TEST(groups_are_the_parsers)
{
	uint64_t random = (uint64_t)_i;

	for (int round = 0; round < 200; round++) {
		size_t size = round % 4 ? 1 + (size_t)random_below(&random, MOST_GROUP_BYTES)
					: MOST_GROUP_BYTES;
		/* No larger than it must be, so that ASan sees a read beyond it. */
		uint8_t *bytes = calloc(size + GROUP_SLACK, 1);
		struct etm4_parser parser = { .aarch64 = round % 3 };
		struct group_list list = { .is_with_timing = false };

		ck_assert_ptr_nonnull(bytes);
		make_trace(bytes, size + GROUP_SLACK, parser, false, &random);
		for (int i = 0; i < 3; i++)
			list.addresses[2 - i] = parser.history.recent[i] =
				random_below(&random, parser.aarch64 ? UINT64_MAX : UINT32_MAX);
		tcsi_list_groups_portably(&list, bytes, size, parser.aarch64);
		check_list(&list, bytes, size, parser);
		memset(&list, 0xa5, sizeof(list));
		tcsi_list_plain_groups(&list, bytes, size, &parser);
		check_list(&list, bytes, size, parser);
		free(bytes);
	}
}
END_TEST

START_TEST(groups_with_timing_are_the_parsers)
{
	uint64_t random = (uint64_t)_i;
	size_t timing = 0;

	for (int round = 0; round < 400; round++) {
		size_t size = 1 + (size_t)random_below(&random, round % 4 ? MOST_GROUP_BYTES : 16);
		uint8_t *bytes = calloc(size + GROUP_SLACK, 1);
		struct etm4_parser parser = {
			.aarch64 = round % 3,
			.counts_cycles = _i % 4,
			.cycles_commit = _i % 2,
			.cycle_bits = 12 + (unsigned)random_below(&random, 9),
			.cycle_threshold = (uint32_t)random_below(&random, 4096),
			.has_timestamp = round % 17,
		};
		struct group_list list;

		ck_assert_ptr_nonnull(bytes);
		parser.timestamp = parser.has_timestamp ? random_below(&random, UINT64_MAX / 2) : 0;
		make_trace(bytes, size + GROUP_SLACK, parser, true, &random);
		memset(&list, 0xa5, sizeof(list));
		tcsi_list_groups_with_timing(&list, bytes, size, &parser);
		timing += check_timing_list(&list, bytes, size, parser);
		memset(&list, 0xa5, sizeof(list));
		begin_list(&list, &parser, true);
		tcsi_find_groups_with_timing_portably(&list, bytes, size, &parser);
		tcsi_read_timing(&list, bytes, &parser);
		check_timing_list(&list, bytes, size, parser);
		free(bytes);
	}
	ck_assert_uint_gt(timing, 5000);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, groups_are_the_parsers, 0, 8);
	tcase_add_loop_test(tests, groups_with_timing_are_the_parsers, 0, 8);
}
