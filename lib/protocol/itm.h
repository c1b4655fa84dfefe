/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_ITM_H
#define TCS_PROTOCOL_ITM_H

/* The packets of ITM and DWT, as in appendix D4 of the Armv7-M manual. */

#include <tracecs/event.h>

/* Enough to tell where packets begin. */
#define ITM_LOOKAHEAD 48

/* All zeros is a parser at the start. */
struct itm_parser {
	uint32_t page; /* of 32 stimulus ports */
	uint64_t global_time;
};

struct itm_packet {
	enum {
		ITM_EVENT,
		ITM_SILENT, /* a sync, padding, or what only changes the parser */
		ITM_BAD,
		ITM_INCOMPLETE,
	} status;
	unsigned size;
	struct tcs_itm event;
};

/* `size` must not be 0. */
struct itm_packet tcsi_itm_parse(struct itm_parser *parser, const uint8_t *bytes, size_t size);

/* How many come before the first bad packet. */
size_t tcsi_itm_valid_bytes(const uint8_t *bytes, size_t size);

/* Whether these bytes, which may begin within a packet, are ITM's and not any other trace. */
bool tcsi_looks_like_itm(const uint8_t *bytes, size_t size);

#endif
