/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_PACKET_H
#define TCS_PROTOCOL_PACKET_H

#include "input/config.h"
#include "protocol/processor_state.h"
#include "trace/source.h"
#include "util/bytes.h"

/* No valid packet is longer, counting an exception with its context and address as one. */
#define ETM4_LONGEST_PACKET 64
#define ETM4_SYNC_ZEROS 11
#define ETM4_ADDRESS_64_SIZE 9
/* For reading packets before the registers are known. */
#define DEEPEST_SPECULATION 255

enum etm4_header {
	ETM4_HEADER_TRACE_INFO = 0x01,
	ETM4_HEADER_TIMESTAMP = 0x02, /* plus 1 with a cycle count */
	ETM4_HEADER_FUNCTION_RETURN = 0x05,
	ETM4_HEADER_INSTRUMENTATION = 0x09,
	ETM4_HEADER_CYCLES_NEAR_DEPTH = 0x0d,
	ETM4_HEADER_LONG_CYCLE_COUNT = 0x0e, /* plus 1 if the count is unknown */
	ETM4_HEADER_COMMIT = 0x2d,
	ETM4_HEADER_MISPREDICT = 0x30,
	ETM4_HEADER_CANCEL_ONE = 0x34,
	ETM4_HEADER_CANCEL_SOME = 0x38,
	ETM4_HEADER_IGNORE = 0x70,
	ETM4_HEADER_CONTEXT = 0x81,
	ETM4_HEADER_TIMESTAMP_MARKER = 0x88,
	ETM4_HEADER_EXACT_MATCH = 0x90, /* plus the index, up to 2 */
	ETM4_HEADER_SHORT_ADDRESS = 0x95,
	ETM4_HEADER_ADDRESS_32 = 0x9a,
	ETM4_HEADER_ADDRESS_64 = 0x9d,
	ETM4_HEADER_Q_COUNT = 0xac,
	ETM4_HEADER_SOURCE_ADDRESS_64 = 0xb8,
	ETM4_HEADER_FIRST_ATOM = 0xc0,
	ETM4_HEADER_ONE_ATOM = 0xf6, /* plus 1 if taken */
};

enum etm4_kind {
	ETM4_IGNORED, /* A-sync, padding, and packets that say nothing of what ran */
	ETM4_TRACE_INFO,
	ETM4_TRACE_ON,
	ETM4_ADDRESS,
	ETM4_CONTEXT,
	ETM4_TIMESTAMP,
	ETM4_CYCLES,
	ETM4_EVENT,
	ETM4_EXCEPTION_RETURN,
	ETM4_TRANSACTION,
	ETM4_SPECULATION, /* only speculative trace needs these */
	/* These four say that instructions ran. */
	ETM4_ATOMS,
	ETM4_EXCEPTION,
	ETM4_SOURCE_ADDRESS,
	ETM4_Q,
	/* After these, decoding can only go on at an A-sync. */
	ETM4_OVERFLOW,
	ETM4_DISCARD,
	ETM4_BAD,
	ETM4_INCOMPLETE,
};

/* Addresses here have bit 0 set for T32. */
struct etm4_history {
	uint64_t recent[3];
};

struct etm4_packet {
	enum etm4_kind kind;
	unsigned size;
	const uint8_t *bytes;
	bool has_address;
	bool address_is_32_bit;
	bool is_branch_target; /* an exception's address is also where the last branch led */
	bool has_cycles;
	uint64_t address;
	struct etm4_history history; /* before this packet; for exceptions only */
	const uint8_t *context_bytes; /* NULL without a context */
	unsigned context_size;
	struct processor_state state;
	uint64_t value; /* atoms, exception number, timestamp, event bits, transaction or count */
	uint32_t cycles;
	uint32_t commits;
};

/* What packets are compressed against. */
struct etm4_parser {
	struct etm4_history history;
	uint64_t timestamp;
	uint32_t cycle_threshold;
	bool aarch64;
	bool has_timestamp;
	bool counts_cycles; /* by the registers, or by any Trace Info packet since */
	uint8_t unused; /* it is part of a checkpoint, which has no padding */

	/* From the registers. */
	unsigned context_id_size, vmid_size, cycle_bits;
	uint32_t speculation_depth;
	bool ete, m_profile, has_q, has_ignore, cycles_commit, return_stack, waits_are_branches;
	uint8_t also_unused;
};

void tcsi_etm4_parser_init(struct etm4_parser *parser, const struct trace_config *config);

/* Reads one packet from bytes that are not empty, and updates the parser. */
void tcsi_etm4_parse(struct etm4_parser *parser, const uint8_t *bytes, size_t size,
		     struct etm4_packet *packet);

/* What a commit, cancel or mispredict packet says, in the order in which it happens. */
struct etm4_resolution {
	unsigned atoms;
	uint32_t outcomes;
	uint32_t commits;
	uint32_t cancels;
	bool mispredicts;
};

/* For a packet of the kind ETM4_SPECULATION, but for a function return. */
struct etm4_resolution tcsi_etm4_resolution(const struct etm4_packet *packet);

/* A packet's atoms are their outcomes from bit 0, 1 for taken, and their number from bit 24. */
static inline unsigned atom_count(uint64_t atoms)
{
	return (unsigned)(atoms >> 24);
}

static inline uint32_t atom_outcomes(uint64_t atoms)
{
	return atoms & 0xffffff;
}

static inline bool etm4_runs_code(enum etm4_kind kind)
{
	return kind >= ETM4_ATOMS && kind <= ETM4_Q;
}

static inline bool etm4_loses_sync(enum etm4_kind kind)
{
	return kind >= ETM4_OVERFLOW;
}

static inline void history_push(struct etm4_history *history, uint64_t address)
{
	history->recent[2] = history->recent[1];
	history->recent[1] = history->recent[0];
	history->recent[0] = address;
}

/* The first two bytes of a long A64 or A32 address hold seven bits each. */
static inline uint64_t unpack_word_address(uint64_t payload)
{
	return (payload & ~UINT64_C(0xffff)) | (payload & 0x7f00) << 1 | (payload & 0x7f) << 2;
}

/* Writes a packet with a 64-bit address. The header for T32 is the one after `header`. */
static inline void etm4_store_address(uint8_t *bytes, uint8_t header, uint64_t address)
{
	bytes[0] = (uint8_t)(header + (address & 1));
	store64(bytes + 1, address);
	bytes[1] = (uint8_t)(address >> (address & 1 ? 1 : 2) & 0x7f);
	if (!(address & 1))
		bytes[2] >>= 1;
}

/* An M-profile exception that follows another at once has no return address, and gives this. */
static inline bool etm4_is_tail_chain(const struct etm4_parser *parser,
				      const struct etm4_packet *packet)
{
	return parser->m_profile && (packet->address | 3) == UINT32_MAX;
}

#endif
