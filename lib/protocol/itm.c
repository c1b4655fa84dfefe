// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/itm.h"

#include "util/array.h"

#define MORE 0x80
#define FROM_HARDWARE 0x04
#define SYNC_ZEROS 5
#define GLOBAL_LOW_BITS 26
/* A quarter of random headers are bad, so this many good ones seldom come by chance. */
#define CONVINCING 32
#define CONVINCING_AFTER_SYNC 8
/* The atoms of ETMv4 read as writes to the ports from here on. */
#define FIRST_DOUBTFUL_PORT 24

enum header {
	HEADER_OVERFLOW = 0x70,
	HEADER_SYNC_END = 0x80,
	HEADER_GLOBAL_LOW = 0x94,
	HEADER_GLOBAL_HIGH = 0xb4,
};

enum discriminator {
	ID_COUNTERS,
	ID_EXCEPTION,
	ID_PC_SAMPLE,
	ID_FIRST_DATA_ADDRESS = 8,
	ID_FIRST_DATA_VALUE = 16,
	ID_END = 24,
};

static struct itm_packet silent(unsigned size)
{
	return (struct itm_packet){ .status = ITM_SILENT, .size = size };
}

/* False if no packet has that discriminator with that payload. */
static bool read_hardware(struct tcs_itm *event, unsigned id)
{
	static const enum tcs_itm_kind actions[] = { [1] = TCS_ITM_EXCEPTION_ENTRY,
						     TCS_ITM_EXCEPTION_EXIT,
						     TCS_ITM_EXCEPTION_RESUME };
	uint64_t value = event->value;

	event->index = id >> 1 & 3;
	if (id >= ID_FIRST_DATA_VALUE) {
		event->kind = id & 1 ? TCS_ITM_DATA_WRITE : TCS_ITM_DATA_READ;
		return id < ID_END;
	}
	if (id >= ID_FIRST_DATA_ADDRESS) {
		event->kind = id & 1 ? TCS_ITM_DATA_ADDRESS : TCS_ITM_DATA_PC;
		return true;
	}
	event->index = 0;
	if (id == ID_EXCEPTION) {
		*event = (struct tcs_itm){ .kind = actions[value >> 12 & 3],
					   .index = value & 0x1ff,
					   .size = event->size };
		return event->size == 2 && value >> 12 & 3 && !(value & 0x8e00);
	}
	if (id == ID_PC_SAMPLE) {
		event->kind = event->size == 4 ? TCS_ITM_PC_SAMPLE : TCS_ITM_SLEEP_SAMPLE;
		return event->size == 4 || (event->size == 1 && !value);
	}
	event->kind = TCS_ITM_COUNTERS;
	return id == ID_COUNTERS && event->size == 1 && value < 0x40;
}

static struct itm_packet read_source(const struct itm_parser *parser, const uint8_t *bytes,
				     size_t size)
{
	unsigned payload = 1U << (bytes[0] & 3) >> 1;
	struct itm_packet packet = { ITM_EVENT,
				     1 + payload,
				     { .kind = TCS_ITM_STIMULUS,
				       .index = 32 * parser->page + (bytes[0] >> 3),
				       .size = payload } };

	if (packet.size > size)
		return (struct itm_packet){ .status = ITM_INCOMPLETE };
	for (unsigned i = payload; i; i--)
		packet.event.value = packet.event.value << 8 | bytes[i];
	if (bytes[0] & FROM_HARDWARE && !read_hardware(&packet.event, bytes[0] >> 3))
		packet.status = ITM_BAD;
	return packet;
}

/* A header, and a number in at most `longest` bytes of seven bits. */
static struct itm_packet read_number(const uint8_t *bytes, size_t size, enum tcs_itm_kind kind,
				     unsigned longest)
{
	struct itm_packet packet = { ITM_EVENT, 1, { .kind = kind } };

	for (; bytes[packet.size - 1] & MORE; packet.size++) {
		if (packet.size > longest || packet.size == size)
			return (struct itm_packet){ .status = packet.size > longest
								      ? ITM_BAD
								      : ITM_INCOMPLETE };
		packet.event.value |= (uint64_t)(bytes[packet.size] & ~MORE)
				      << 7 * (packet.size - 1);
	}
	return packet;
}

/* The low bits come as far as they have changed, and the high ones in a packet of their own. */
static struct itm_packet read_global_time(struct itm_parser *parser, const uint8_t *bytes,
					  size_t size)
{
	bool high = bytes[0] == HEADER_GLOBAL_HIGH;
	struct itm_packet packet = read_number(bytes, size, TCS_ITM_GLOBAL_TIME, high ? 6 : 4);
	uint64_t given;

	if (packet.status != ITM_EVENT)
		return packet;
	given = high ? UINT64_MAX << GLOBAL_LOW_BITS
		     : ~(UINT64_MAX << MIN(7 * (packet.size - 1), GLOBAL_LOW_BITS));
	parser->global_time = (parser->global_time & ~given) |
			      (packet.event.value << (high ? GLOBAL_LOW_BITS : 0) & given);
	/* This bit says that the high bits have changed, and are still to come. */
	if (!high && packet.event.value >> (GLOBAL_LOW_BITS + 1) & 1)
		return silent(packet.size);
	packet.event.value = parser->global_time;
	return packet;
}

/* A long run of zeros is taken a part at a time, since it may be padding. */
static struct itm_packet read_sync(const uint8_t *bytes, size_t size)
{
	unsigned zeros = 0;

	while (zeros < size && zeros <= 2 * SYNC_ZEROS && !bytes[zeros])
		zeros++;
	if (zeros > 2 * SYNC_ZEROS)
		return silent(SYNC_ZEROS);
	if (zeros == size)
		return (struct itm_packet){ .status = ITM_INCOMPLETE };
	return zeros >= SYNC_ZEROS && bytes[zeros] == HEADER_SYNC_END
		       ? silent(zeros + 1)
		       : (struct itm_packet){ .status = ITM_BAD };
}

struct itm_packet tcsi_itm_parse(struct itm_parser *parser, const uint8_t *bytes, size_t size)
{
	uint8_t header = bytes[0];

	if (header & 3)
		return read_source(parser, bytes, size);
	if (!header) {
		parser->page = 0;
		return read_sync(bytes, size);
	}
	if (header == HEADER_OVERFLOW)
		return (struct itm_packet){ ITM_EVENT, 1, { .kind = TCS_ITM_OVERFLOW } };
	if (header == HEADER_GLOBAL_LOW || header == HEADER_GLOBAL_HIGH)
		return read_global_time(parser, bytes, size);
	if ((header & 0xcf) == 0xc0)
		return read_number(bytes, size, TCS_ITM_LOCAL_TIME, 4);
	if (!(header & 0x8f))
		return (struct itm_packet){ ITM_EVENT,
					    1,
					    { .kind = TCS_ITM_LOCAL_TIME, .value = header >> 4 } };
	if ((header & 0x8f) != 0x08)
		return (struct itm_packet){ .status = ITM_BAD };
	parser->page = header >> 4;
	return silent(1);
}

size_t tcsi_itm_valid_bytes(const uint8_t *bytes, size_t size)
{
	struct itm_parser parser = { 0 };
	struct itm_packet packet;

	for (size_t at = 0; at < size; at += packet.size) {
		packet = tcsi_itm_parse(&parser, bytes + at, size - at);
		if (packet.status >= ITM_BAD)
			return packet.status == ITM_BAD ? at : size;
	}
	return size;
}

bool tcsi_looks_like_itm(const uint8_t *bytes, size_t size)
{
	size_t telling = 0, others = 0, bad = 0;
	struct itm_parser parser = { 0 };
	bool in_step = false, has_sync = false;

	for (size_t at = 0; at < size;) {
		struct itm_packet packet = tcsi_itm_parse(&parser, bytes + at, size - at);

		if (packet.status >= ITM_BAD) {
			bad += in_step && packet.status == ITM_BAD;
			in_step = false;
			at++;
			continue;
		}
		if (!has_sync && !bytes[at] && packet.size > SYNC_ZEROS) {
			bad = 0;
			has_sync = true;
		}
		in_step |= at >= sizeof(uint32_t);
		if (packet.event.size && bytes[at] >> 3 < FIRST_DOUBTFUL_PORT)
			telling++;
		else
			others += packet.event.size != 0;
		at += packet.size;
	}
	return telling >=
	       MAX(has_sync && !bad ? CONVINCING_AFTER_SYNC : CONVINCING * (bad + 1), others);
}
