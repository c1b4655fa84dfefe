/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_DEFORMAT_H
#define TCS_TRACE_DEFORMAT_H

#include <string.h>

#include "trace/index.h"

/* Both arrays need room for FRAME_SIZE more than the window has. */
struct deformatted {
	uint8_t *bytes;
	uint16_t *positions; /* of each in the window */
	size_t size;
};

/* The compiler makes SSE2 or NEON of these, or else plain code. */
typedef uint8_t byte_vector __attribute__((vector_size(FRAME_SIZE)));
typedef uint16_t position_vector __attribute__((vector_size(FRAME_SIZE)));

/* The frame with bit 0 of each even byte put back, as it is for data. */
static inline byte_vector restore_bits(const uint8_t *frame)
{
	const byte_vector flag = { 1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, 128, 0 };
	byte_vector bytes;

	memcpy(&bytes, frame, sizeof(bytes));
	return bytes | ((byte_vector)((flag & frame[FRAME_SIZE - 1]) != 0) & 1);
}

/* Writes a whole frame's worth, of which only `size` count. */
static inline void put_run(struct deformatted *output, const void *bytes, unsigned position,
			   unsigned size)
{
	position_vector low = (position_vector){ 0, 1, 2, 3, 4, 5, 6, 7 } + (uint16_t)position;
	position_vector high = low + 8;

	memcpy(output->bytes + output->size, bytes, FRAME_SIZE);
	memcpy(output->positions + output->size, &low, sizeof(low));
	memcpy(output->positions + output->size + 8, &high, sizeof(high));
	output->size += size;
}

/* Takes the bytes of one trace ID out of a window, whose own are `raw`. */
void tcsi_deformat(struct deformatted *output, const struct frame_index *index,
		   const struct window *window, const uint8_t *raw, unsigned id);

#endif
