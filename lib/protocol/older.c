// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/older.h"

#include "util/array.h"

#define MORE 0x80
#define EXCEPTION_FOLLOWS 0x40
#define EXCEPTION_CANCELS 0x20
#define LONGEST_TIMESTAMP 9
#define LONGEST_CYCLE_COUNT 5

enum header {
	HEADER_A_SYNC = 0x00,
	HEADER_CYCLE_COUNT = 0x04,
	HEADER_I_SYNC = 0x08,
	HEADER_TRIGGER = 0x0c,
	HEADER_VMID = 0x3c,
	HEADER_TIMESTAMP = 0x42,
	HEADER_TIMESTAMP_NEW_CLOCK = 0x46,
	HEADER_CONTEXT_ID = 0x6e,
	HEADER_I_SYNC_WITH_CYCLES = 0x70,
	HEADER_WAYPOINT_UPDATE = 0x72,
	HEADER_EXCEPTION_RETURN = 0x76,
	HEADER_EXCEPTION_ENTRY = 0x7e,
};

/* Of an I-sync's information byte. */
enum {
	INFO_ALWAYS_SET = 0x01,
	INFO_THUMB_EE = 0x04,
	INFO_JAZELLE = 0x10,
	INFO_REASON = 0x60,
	INFO_SECOND_ADDRESS = 0x80,
};

/* One packet being read. Beyond the end it reads zeros, and `packet.size` shows that. */
struct reading {
	struct older_parser parser;
	const uint8_t *bytes;
	size_t size;
	struct older_packet packet;
};

void tcsi_older_parser_init(struct older_parser *parser, const struct trace_config *config)
{
	uint32_t control = config->registers.value[REG_ETMCR],
		 identity = config->registers.value[REG_ETMIDR];
	bool ptm = config->protocol == TCS_PROTOCOL_PTM;

	*parser = (struct older_parser){
		.ptm = ptm,
		.counts_cycles = control & ETMCR_CYCLE_COUNTS,
		.short_exceptions = ptm || ((identity & ETMIDR_ALTERNATIVE_BRANCHES) &&
					    (identity >> 4 & 15) >= 4),
		.context_id_size = 1U << (control >> ETMCR_CONTEXT_ID_SHIFT & 3) >> 1,
	};
}

static uint8_t next_byte(struct reading *reading)
{
	return reading->packet.size++ < reading->size ? reading->bytes[reading->packet.size - 1]
						      : 0;
}

static void skip_number(struct reading *reading, unsigned longest)
{
	while (longest-- && next_byte(reading) & MORE)
		;
}

/* Its first byte has other bits too, and so another one to say that more follow. */
static void skip_ptm_cycles(struct reading *reading)
{
	if (reading->parser.ptm && reading->parser.counts_cycles && next_byte(reading) & 0x40)
		skip_number(reading, LONGEST_CYCLE_COUNT - 1);
}

/* The fifth byte of an address gives the instruction set. Returns whether exception bytes follow.
 */
static bool read_address_top(struct reading *reading, uint32_t *bits)
{
	struct older_parser *parser = &reading->parser;
	uint8_t byte = next_byte(reading);
	/* ETMv3.0 and 3.1 put an exception from A32 into this byte itself. */
	bool is_exception = !parser->ptm && byte & MORE;

	parser->thumb = !is_exception && byte & 0x30;
	*bits |= (uint32_t)(byte & 15) << 27;
	reading->packet.cancels = is_exception && byte & 0x40;
	reading->packet.is_odd |= byte & (MORE | 0x20) || !(byte & 0x38);
	return !is_exception && byte & EXCEPTION_FOLLOWS;
}

static void read_exception(struct reading *reading)
{
	uint8_t byte = next_byte(reading);

	reading->packet.cancels = !reading->parser.ptm && byte & EXCEPTION_CANCELS;
	if (byte & MORE)
		skip_number(reading, reading->parser.ptm ? 1 : 2);
}

/* Only the low bits that differ from the last address are given. */
static bool read_address(struct reading *reading)
{
	struct older_parser *parser = &reading->parser;
	uint8_t byte = next_byte(reading);
	uint32_t bits = byte >> 1 & 0x3f;
	unsigned count = 6, shift;
	bool exception = false;

	while (byte & MORE && count < 27) {
		unsigned width;

		byte = next_byte(reading);
		width = parser->short_exceptions && !(byte & MORE) ? 6 : 7;
		exception = width == 6 && byte & EXCEPTION_FOLLOWS;
		bits |= (byte & ((1U << width) - 1)) << count;
		count += width;
	}
	if (byte & MORE) {
		exception = read_address_top(reading, &bits);
		count = 32;
	}
	shift = parser->thumb ? 1 : 2;
	parser->address =
		(uint32_t)(parser->address & UINT64_MAX << (count + shift)) | bits << shift;
	return exception;
}

static enum older_kind read_i_sync(struct reading *reading)
{
	struct older_parser *parser = &reading->parser;
	uint32_t address = 0;
	uint8_t info = 0;

	if (!parser->ptm) {
		reading->packet.size += parser->context_id_size;
		info = next_byte(reading);
	}
	for (unsigned shift = 0; shift < 32; shift += 8)
		address |= (uint32_t)next_byte(reading) << shift;
	parser->thumb = address & 1;
	parser->address = address & ~1U;
	if (parser->ptm) {
		info = next_byte(reading);
		if (info & INFO_REASON)
			skip_ptm_cycles(reading);
		reading->packet.size += parser->context_id_size;
	} else if (info & INFO_SECOND_ADDRESS) {
		read_address(reading);
	}
	reading->packet.is_odd |=
		(address & 3) == 2 || (info & (INFO_ALWAYS_SET | INFO_THUMB_EE | INFO_JAZELLE |
					       INFO_SECOND_ADDRESS)) != INFO_ALWAYS_SET;
	return OLDER_I_SYNC;
}

/* Here ETMv3's P-headers have other formats, with waits among the atoms. */
static enum older_kind read_timed_atoms(struct older_packet *packet, uint8_t header)
{
	unsigned last = header >> 6 & 1;

	if ((header & 0x22) == 0x22 || header == 0x80)
		return OLDER_BAD;
	if (header & 2)
		packet->atoms = header & 0x10 ? 1 : 2;
	else
		packet->atoms = header & 0x20 ? last : (header >> 2 & 7) + last;
	packet->is_odd = header & 2 && last;
	return OLDER_ATOMS;
}

static enum older_kind read_atoms(struct reading *reading)
{
	struct older_packet *packet = &reading->packet;
	uint8_t header = reading->bytes[0];

	if (reading->parser.ptm && reading->parser.counts_cycles) {
		skip_ptm_cycles(reading);
		packet->atoms = 1;
		return OLDER_ATOMS;
	}
	packet->size = 1;
	if (reading->parser.ptm)
		*packet = (struct older_packet){
			.size = 1,
			.atoms = (unsigned)(30 - __builtin_clz((header & 0x7fU) | 4)),
			.is_odd = header <= 0x82
		};
	else if (reading->parser.counts_cycles)
		return read_timed_atoms(packet, header);
	else if (header & 2)
		*packet = (struct older_packet){ .size = 1, .atoms = 2, .is_odd = header & 0x70 };
	else
		packet->atoms = (header >> 2 & 15) + (header >> 6 & 1);
	return OLDER_ATOMS;
}

static enum older_kind read_a_sync(struct reading *reading)
{
	uint8_t byte;

	while (!(byte = next_byte(reading)) && reading->packet.size < OLDER_LONGEST_PACKET)
		;
	return byte == 0x80 && reading->packet.size > OLDER_SYNC_ZEROS ? OLDER_A_SYNC : OLDER_BAD;
}

static enum older_kind read_etm3_only(struct reading *reading, uint8_t header)
{
	if (header == HEADER_EXCEPTION_ENTRY)
		return OLDER_OTHER;
	if (header != HEADER_CYCLE_COUNT && header != HEADER_I_SYNC_WITH_CYCLES)
		return OLDER_BAD;
	reading->packet.is_odd = !reading->parser.counts_cycles;
	skip_number(reading, LONGEST_CYCLE_COUNT);
	return header == HEADER_CYCLE_COUNT ? OLDER_OTHER : read_i_sync(reading);
}

static enum older_kind read_other(struct reading *reading)
{
	uint8_t header = next_byte(reading);

	switch (header) {
	case HEADER_A_SYNC:
		return read_a_sync(reading);
	case HEADER_I_SYNC:
		return read_i_sync(reading);
	case HEADER_EXCEPTION_RETURN:
		return OLDER_EXCEPTION_RETURN;
	case HEADER_VMID:
		reading->packet.size++;
		return OLDER_OTHER;
	case HEADER_TIMESTAMP:
	case HEADER_TIMESTAMP_NEW_CLOCK:
		skip_number(reading, LONGEST_TIMESTAMP);
		skip_ptm_cycles(reading);
		return OLDER_OTHER;
	case HEADER_CONTEXT_ID:
		reading->packet.size += reading->parser.context_id_size;
		reading->packet.is_odd = !reading->parser.context_id_size;
		return OLDER_OTHER;
	case HEADER_TRIGGER:
	case OLDER_HEADER_IGNORE:
		return OLDER_OTHER;
	default:
		break;
	}
	if (!reading->parser.ptm)
		return read_etm3_only(reading, header);
	if (header != HEADER_WAYPOINT_UPDATE)
		return OLDER_BAD;
	/* Only after all five bytes of its address can one more follow. */
	if (read_address(reading) && reading->packet.size > 5)
		reading->packet.size++;
	return OLDER_OTHER;
}

struct older_packet tcsi_older_parse(struct older_parser *parser, const uint8_t *bytes, size_t size)
{
	struct reading reading = { *parser, bytes, size, { 0 } };
	enum older_kind kind = OLDER_BRANCH;

	if (bytes[0] & 1) {
		if (read_address(&reading))
			read_exception(&reading);
		skip_ptm_cycles(&reading);
	} else {
		kind = bytes[0] & 0x80 ? read_atoms(&reading) : read_other(&reading);
	}
	reading.packet.kind = reading.packet.size > size ? OLDER_INCOMPLETE : kind;
	if (reading.packet.kind < OLDER_BAD)
		*parser = reading.parser;
	return reading.packet;
}
