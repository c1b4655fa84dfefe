/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_FRAME_H
#define TCS_TRACE_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tracecs/capture.h>

#include "util/bytes.h"
#include "util/coresight.h"

#define FRAME_DATA 15
#define TRACE_ID_COUNT 128
/* Bytes before the first ID count as padding, as those of ID 0 do. */
#define TRACE_ID_NONE 0
#define TRACE_ID_FLUSH 0x7b
#define TRACE_ID_TRIGGER 0x7d

static inline bool trace_id_is_reserved(unsigned id)
{
	return id > TRACE_ID_LAST && id != TRACE_ID_FLUSH && id != TRACE_ID_TRIGGER;
}

/* Bit 0 of each even byte, which tells an ID from data. */
#define FRAME_ID_BITS UINT64_C(0x0001000100010001)

static inline bool frame_has_id(const uint8_t *frame)
{
	return (load64(frame) | load64(frame + 8)) & FRAME_ID_BITS;
}

static inline bool frame_is_zero(const uint8_t *frame)
{
	return !(load64(frame) | load64(frame + 8));
}

/* A bit for each byte of the frame that is an ID. */
static inline unsigned frame_id_places(const uint8_t *frame)
{
	uint64_t marks = (load64(frame) & FRAME_ID_BITS) | (load64(frame + 8) & FRAME_ID_BITS) << 8;

	return (unsigned)(marks * UINT64_C(0x0001000400100040) >> 48) & 0x5555;
}

/* 1 if the byte after the ID at this place still belongs to the ID before. */
static inline unsigned frame_delays_id(const uint8_t *frame, unsigned place)
{
	return (frame[FRAME_SIZE - 1] & 0x7fU) >> place / 2 & 1;
}

/* Linux writes four FSYNC patterns over the oldest frame when trace was lost. */
static inline bool frame_is_barrier(const uint8_t *frame)
{
	const uint64_t two_syncs = UINT64_C(0x7fffffff7fffffff);

	return load64(frame) == two_syncs && load64(frame + 8) == two_syncs;
}

struct frame_byte {
	uint8_t id;
	uint8_t value;
	uint8_t position;
};

/* Lists the data bytes and returns their number. `id` is the current trace ID, in and out. */
unsigned tcsi_frame_unpack(const uint8_t *frame, uint8_t *id, struct frame_byte bytes[FRAME_DATA]);

/* Finds frames among the synchronisation patterns and footers that a trace port adds. */
struct port_scanner {
	const uint8_t *bytes;
	size_t size;
	size_t next;
	bool footers;
	uint64_t offset; /* of bytes[0] from the start of the capture, which places the footers */
};

enum port_result {
	PORT_FRAME,
	PORT_END, /* `next` is at the start of the unfinished frame */
	PORT_OUT_OF_STEP,
};

/* Moves past the next FSYNC. If there is none, stops where one could still begin. */
bool tcsi_port_synchronise(struct port_scanner *scanner);

/* `positions` gets the place in `bytes` of each byte of the frame. */
enum port_result tcsi_port_next_frame(struct port_scanner *scanner, uint8_t frame[FRAME_SIZE],
				      uint16_t positions[FRAME_SIZE]);

#endif
