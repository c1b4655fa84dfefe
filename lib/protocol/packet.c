// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/packet.h"

#include "protocol/quick.h"
#include "util/bytes.h"

enum {
	ETE_RESET = 0x00,
	ETE_TRANSACTION_FAILURE = 0x18
};

void tcsi_etm4_parser_init(struct etm4_parser *parser, const struct trace_config *config)
{
	const uint32_t *registers = config->registers.value;
	uint32_t idr0 = registers[REG_TRCIDR0], idr2 = registers[REG_TRCIDR2];
	bool ete = config->protocol == TCS_PROTOCOL_ETE;
	unsigned version = ete ? 0x50 : registers[REG_TRCIDR1] >> 4 & 0xff;
	unsigned vmid_size = idr2 >> 10 & 0x1f;
	bool wide_vmid = version > 0x40 && (vmid_size == 2 || vmid_size == 4);

	*parser = (struct etm4_parser){
		.context_id_size = (idr2 >> 5 & 0x1f) == 4 ? 4 : 0,
		.vmid_size = vmid_size == 1 || wide_vmid ? vmid_size : 0,
		.cycle_bits = 12 + (idr2 >> 25 & 15),
		.speculation_depth = registers[REG_TRCIDR8],
		.ete = ete,
		.m_profile = config_is_m_profile(config),
		.has_q = idr0 >> 15 & 3,
		.has_ignore = version >= 0x43,
		.counts_cycles = registers[REG_TRCCONFIGR] & TRCCONFIGR_CYCLE_COUNTS,
		.cycles_commit = !(idr0 >> 29 & idr0 >> 7 & 1),
		.return_stack = registers[REG_TRCCONFIGR] & TRCCONFIGR_RETURN_STACK,
		.waits_are_branches = idr2 >> 31 && version >= 0x43,
	};
}

struct reader {
	struct cursor cursor;
	struct etm4_parser *parser;
	struct etm4_packet *packet;
	bool bad;
};

static uint8_t next_byte(struct reader *reader)
{
	return cursor_byte(&reader->cursor);
}

/* Seven bits a byte, for as long as bit 7 is set. */
static uint32_t read_field(struct reader *reader, unsigned longest)
{
	uint32_t value = 0;

	for (unsigned i = 0; i < longest; i++) {
		uint8_t byte = next_byte(reader);

		value |= (byte & 0x7fU) << 7 * i;
		if (!(byte & 0x80))
			return value;
	}
	reader->bad = true;
	return 0;
}

static void set_address(struct reader *reader, uint64_t address)
{
	history_push(&reader->parser->history, address);
	reader->packet->address = address;
	reader->packet->has_address = true;
}

static void read_short_address(struct reader *reader, bool thumb)
{
	unsigned shift = thumb ? 1 : 2;
	uint64_t bits = next_byte(reader), mask = 0x7f;

	if (bits & 0x80) {
		bits = (bits & 0x7f) | (uint64_t)next_byte(reader) << 7;
		mask = 0x7fff;
	}
	set_address(reader,
		    ((reader->parser->history.recent[0] >> shift & ~mask) | bits) << shift | thumb);
}

static void read_long_address(struct reader *reader, bool thumb, unsigned size)
{
	uint64_t payload = cursor_number(&reader->cursor, size);
	uint64_t address = thumb ? (payload & ~UINT64_C(0xff)) | (payload & 0x7f) << 1 | 1
				 : unpack_word_address(payload);

	if (size == 4 && reader->parser->aarch64)
		address |= reader->parser->history.recent[0] & ~(uint64_t)UINT32_MAX;
	reader->packet->address_is_32_bit = size == 4;
	set_address(reader, address);
}

/* `form` is the low four bits of an address packet's header, which Q packets share. */
static bool read_address(struct reader *reader, unsigned form)
{
	if (form <= 0x2)
		set_address(reader, reader->parser->history.recent[form]);
	else if (form == 0x5 || form == 0x6)
		read_short_address(reader, form == 0x6);
	else if (form == 0xa || form == 0xb)
		read_long_address(reader, form == 0xb, 4);
	else if (form == 0xd || form == 0xe)
		read_long_address(reader, form == 0xe, 8);
	else
		return false;
	return true;
}

static int64_t read_id(struct reader *reader, bool present, unsigned size)
{
	reader->bad |= present && !size;
	return present ? (int64_t)cursor_number(&reader->cursor, size) : -1;
}

static void read_context(struct reader *reader)
{
	static const enum tcs_security security[2][2] = {
		{ TCS_SECURITY_SECURE, TCS_SECURITY_NON_SECURE },
		{ TCS_SECURITY_ROOT, TCS_SECURITY_REALM },
	};
	struct etm4_packet *packet = reader->packet;
	const uint8_t *start = reader->cursor.next;
	uint8_t info = next_byte(reader);

	packet->state.exception_level = info & 3;
	packet->state.security = security[info >> 3 & 1][info >> 5 & 1];
	packet->state.aarch64 = reader->parser->aarch64 = info >> 4 & 1;
	packet->state.vmid = read_id(reader, info & 0x40, reader->parser->vmid_size);
	packet->state.context_id = read_id(reader, info & 0x80, reader->parser->context_id_size);
	packet->context_bytes = start;
	packet->context_size = (unsigned)(reader->cursor.next - start);
}

/* An address packet of any form, with or without a context. */
static enum etm4_kind read_address_packet(struct reader *reader, uint8_t header)
{
	if (header >> 4 == 0x9)
		return read_address(reader, header & 15) ? ETM4_ADDRESS : ETM4_BAD;
	if (header != 0x82 && header != 0x83 && header != 0x85 && header != 0x86)
		return ETM4_BAD;
	read_address(reader, (header & 15) + 8);
	read_context(reader);
	return ETM4_ADDRESS;
}

static bool read_following_address(struct reader *reader)
{
	uint8_t header = next_byte(reader);

	if (header == ETM4_HEADER_CONTEXT) {
		read_context(reader);
		header = next_byte(reader);
		if (header >> 4 != 0x9)
			return false;
	}
	return read_address_packet(reader, header) == ETM4_ADDRESS;
}

static enum etm4_kind read_exception(struct reader *reader)
{
	struct etm4_packet *packet = reader->packet;
	uint8_t info = next_byte(reader);
	unsigned number = info >> 1 & 0x1f;

	if (reader->parser->ete && (number == ETE_RESET || number == ETE_TRANSACTION_FAILURE)) {
		next_byte(reader);
		history_push(&reader->parser->history, 0);
		packet->value = TCS_TRANSACTION_FAIL;
		if (info & 0x80)
			return ETM4_BAD;
		return number == ETE_RESET ? ETM4_DISCARD : ETM4_TRANSACTION;
	}
	if (info & 0x80)
		number |= (next_byte(reader) & 0x1fU) << 5;
	packet->value = number;
	packet->is_branch_target = (info & 0x41) == 0x40;
	packet->history = reader->parser->history;
	return read_following_address(reader) ? ETM4_EXCEPTION : ETM4_BAD;
}

static enum etm4_kind read_q(struct reader *reader, unsigned form)
{
	bool has_address = form != 0xc && form != 0xf;

	if (!reader->parser->has_q || form == 0xd || form == 0xe ||
	    (has_address && !read_address(reader, form)))
		return ETM4_BAD;
	if (form != 0xf)
		reader->packet->value = read_field(reader, 5);
	return has_address || read_following_address(reader) ? ETM4_Q : ETM4_BAD;
}

static enum etm4_kind read_source_address(struct reader *reader, unsigned form)
{
	if (!reader->parser->ete || form == 3 || form > 9)
		return ETM4_BAD;
	if (form <= 2)
		read_address(reader, form);
	else if (form <= 5)
		read_short_address(reader, form & 1);
	else
		read_long_address(reader, form & 1, form <= 7 ? 4 : 8);
	return ETM4_SOURCE_ADDRESS;
}

static enum etm4_kind read_extension(struct reader *reader)
{
	uint8_t byte = next_byte(reader);

	if (byte)
		return byte == 0x05 ? ETM4_OVERFLOW : byte == 0x03 ? ETM4_DISCARD : ETM4_BAD;
	for (unsigned zeros = 2; zeros < ETM4_SYNC_ZEROS; zeros++)
		if (next_byte(reader))
			return ETM4_BAD;
	return next_byte(reader) == 0x80 ? ETM4_IGNORED : ETM4_BAD;
}

static enum etm4_kind read_trace_info(struct reader *reader)
{
	enum {
		INFO,
		KEY,
		SPECULATION,
		CYCLE_THRESHOLD,
		COMMIT_WINDOW,
		SECTION_COUNT
	};
	struct etm4_parser *parser = reader->parser;
	uint32_t present = read_field(reader, 5), sections[SECTION_COUNT] = { 0 };

	for (unsigned i = 0; i < SECTION_COUNT; i++)
		if (present >> i & 1)
			sections[i] = read_field(reader, 5);
	parser->history = (struct etm4_history){ 0 };
	parser->has_timestamp = false;
	parser->cycle_threshold = sections[CYCLE_THRESHOLD];
	parser->counts_cycles |= sections[INFO] & 1;
	reader->packet->value = sections[SPECULATION];
	return sections[SPECULATION] <= parser->speculation_depth ? ETM4_TRACE_INFO : ETM4_BAD;
}

static enum etm4_kind read_timestamp(struct reader *reader, bool has_cycles)
{
	struct etm4_parser *parser = reader->parser;
	uint64_t value = 0, kept = parser->has_timestamp ? UINT64_MAX : 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; shift < 56 && (byte & 0x80); shift += 7, kept <<= 7) {
		byte = next_byte(reader);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	if (byte & 0x80) {
		value |= (uint64_t)next_byte(reader) << 56;
		kept = 0;
	}
	reader->packet->value = parser->timestamp = (parser->timestamp & kept) | value;
	parser->has_timestamp = true;
	reader->packet->has_cycles = has_cycles;
	if (has_cycles)
		reader->packet->cycles = read_field(reader, 3) & ((1U << parser->cycle_bits) - 1);
	return ETM4_TIMESTAMP;
}

static enum etm4_kind read_cycles(struct reader *reader, uint8_t header)
{
	const struct etm4_parser *parser = reader->parser;
	struct etm4_packet *packet = reader->packet;
	uint32_t commits = 0;

	if (header >= 0x10) {
		commits = (header >> 2 & 3U) + 1;
		packet->cycles = parser->cycle_threshold + (header & 3);
	} else if (header <= 0x0d) {
		uint8_t byte = next_byte(reader);

		commits = (byte >> 4) + (header & 1 ? parser->speculation_depth - 15 : 1);
		packet->cycles = parser->cycle_threshold + (byte & 15);
	} else {
		if (parser->cycles_commit)
			commits = read_field(reader, 5);
		if (!(header & 1))
			packet->cycles = parser->cycle_threshold + read_field(reader, 3);
	}
	if (parser->cycles_commit && parser->speculation_depth)
		packet->commits = commits;
	return packet->commits <= parser->speculation_depth ? ETM4_CYCLES : ETM4_BAD;
}

static enum etm4_kind read_speculation(struct reader *reader, uint8_t header)
{
	uint32_t depth = reader->parser->speculation_depth;

	if (depth && header < ETM4_HEADER_MISPREDICT)
		reader->packet->value = read_field(reader, 5);
	return depth && reader->packet->value <= depth ? ETM4_SPECULATION : ETM4_BAD;
}

static enum etm4_kind read_single(struct reader *reader, uint8_t header)
{
	const struct etm4_parser *parser = reader->parser;

	switch (header) {
	case 0x00:
		return read_extension(reader);
	case ETM4_HEADER_TRACE_INFO:
		return read_trace_info(reader);
	case ETM4_HEADER_TIMESTAMP:
	case ETM4_HEADER_TIMESTAMP + 1:
		return read_timestamp(reader, header & 1);
	case 0x04:
		return ETM4_TRACE_ON;
	case ETM4_HEADER_FUNCTION_RETURN: /* only data trace and the count of commits need it */
		return parser->m_profile ? ETM4_SPECULATION : ETM4_BAD;
	case 0x06:
		return read_exception(reader);
	case 0x07:
		return parser->ete ? ETM4_BAD : ETM4_EXCEPTION_RETURN;
	case ETM4_HEADER_INSTRUMENTATION:
		next_byte(reader);
		cursor_number(&reader->cursor, 8);
		return parser->ete ? ETM4_IGNORED : ETM4_BAD;
	case 0x0a:
	case 0x0b:
		reader->packet->value =
			header == 0x0a ? TCS_TRANSACTION_START : TCS_TRANSACTION_COMMIT;
		return parser->ete ? ETM4_TRANSACTION : ETM4_BAD;
	case ETM4_HEADER_IGNORE:
	case 0x80: /* the same context as before */
	case ETM4_HEADER_TIMESTAMP_MARKER:
		return ETM4_IGNORED;
	case ETM4_HEADER_CONTEXT:
		read_context(reader);
		return ETM4_CONTEXT;
	default:
		return read_address_packet(reader, header);
	}
}

static enum etm4_kind read_packet(struct reader *reader)
{
	uint8_t header = next_byte(reader);

	if (header >= ETM4_HEADER_FIRST_ATOM) {
		reader->packet->value = (uint64_t)tcsi_atom_tables.count[header] << 24 |
					tcsi_atom_tables.outcomes[header];
		return ETM4_ATOMS;
	}
	if (header >= 0xb0)
		return read_source_address(reader, header & 15);
	if (header >= 0xa0)
		return read_q(reader, header & 15);
	if (header > ETM4_HEADER_IGNORE && header < 0x80) {
		reader->packet->value = header & 15;
		return ETM4_EVENT;
	}
	if (header >= ETM4_HEADER_COMMIT && header < 0x40)
		return read_speculation(reader, header);
	if (header >= 0x0c && header < 0x20)
		return read_cycles(reader, header);
	return read_single(reader, header);
}

void tcsi_etm4_parse(struct etm4_parser *parser, const uint8_t *bytes, size_t size,
		     struct etm4_packet *packet)
{
	struct reader reader = { { bytes, bytes + size, false }, parser, packet, false };

	*packet = (struct etm4_packet){ .bytes = bytes };
	packet->kind = read_packet(&reader);
	packet->size = (unsigned)(reader.cursor.next - bytes);
	if (reader.cursor.overrun)
		packet->kind = ETM4_INCOMPLETE;
	else if (reader.bad)
		packet->kind = ETM4_BAD;
}

struct etm4_resolution tcsi_etm4_resolution(const struct etm4_packet *packet)
{
	static const struct etm4_resolution leading[] = {
		{ 0 }, { .atoms = 1, .outcomes = 1 }, { .atoms = 2, .outcomes = 3 }, { .atoms = 1 }
	};
	unsigned header = packet->bytes[0];
	bool some = header >= ETM4_HEADER_CANCEL_SOME;
	struct etm4_resolution result = leading[header & (some ? 1 : 3)];

	if (header == ETM4_HEADER_COMMIT)
		return (struct etm4_resolution){ .commits = (uint32_t)packet->value };
	if (header < ETM4_HEADER_MISPREDICT)
		return (struct etm4_resolution){ .cancels = (uint32_t)packet->value,
						 .mispredicts = header & 1 };
	result.cancels = some ? (header >> 1 & 3) + 2 : header >= ETM4_HEADER_CANCEL_ONE;
	result.mispredicts = true;
	return result;
}
