/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_OLDER_H
#define TCS_PROTOCOL_OLDER_H

/*
 * The packets of ETMv3 and PTM, without data trace. OpenCSD follows them through the code; this
 * tells where each ends, whether it can be one, and what OpenCSD leaves out.
 */

#include "input/config.h"

#define OLDER_SYNC_ZEROS 5
/* An I-sync with a cycle count, a context ID and two addresses. */
#define OLDER_LONGEST_PACKET 24
#define OLDER_HEADER_IGNORE 0x66

struct older_parser {
	bool ptm;
	bool counts_cycles;
	bool short_exceptions; /* any branch of two bytes or more can say that exception bytes
				  follow */
	unsigned context_id_size;

	uint32_t address; /* the last that was given */
	bool thumb;
};

enum older_kind {
	OLDER_OTHER,
	OLDER_A_SYNC,
	OLDER_I_SYNC,
	OLDER_ATOMS,
	OLDER_BRANCH,
	OLDER_EXCEPTION_RETURN,
	OLDER_BAD,
	OLDER_INCOMPLETE,
};

struct older_packet {
	enum older_kind kind;
	unsigned size;
	unsigned atoms; /* in ETMv3 one for each instruction, and in PTM for each waypoint */
	bool cancels; /* an exception came in place of the last instruction that was traced */
	bool is_odd; /* it is allowed, but a sign that the registers are wrong */
};

void tcsi_older_parser_init(struct older_parser *parser, const struct trace_config *config);

/* `size` must not be 0. The parser changes only for a whole packet. */
struct older_packet tcsi_older_parse(struct older_parser *parser, const uint8_t *bytes,
				     size_t size);

#endif
