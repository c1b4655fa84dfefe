// SPDX-License-Identifier: BSD-3-Clause
#include "trace/deformat.h"

#include <string.h>

#include "trace/frames_avx512.h"
#include "util/avx512.h"
#include "util/hints.h"

#define ALL_IDS TRACE_ID_COUNT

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
	struct deformatted to = *output;

	memcpy(to.bytes + to.size, bytes, FRAME_SIZE);
	memcpy(to.positions + to.size, &low, sizeof(low));
	memcpy(to.positions + to.size + 8, &high, sizeof(high));
	output->size = to.size + size;
}

/*
 * With ALL_IDS, each has an output. Otherwise what is of another ID is written too, but not
 * counted: a branch would be mispredicted. Returns the frame's last ID.
 */
static ALWAYS_INLINE unsigned put_runs(struct deformatted *outputs, const uint8_t *frame,
				       unsigned position, unsigned id, unsigned wanted)
{
	byte_vector restored = restore_bits(frame);
	uint8_t bytes[2 * FRAME_SIZE] = { 0 };
	unsigned start = 0;

	memcpy(bytes, &restored, sizeof(restored));
	for (unsigned places = frame_id_places(frame);; places &= places - 1) {
		struct deformatted *output = &outputs[wanted == ALL_IDS ? id : 0];
		unsigned place = (unsigned)__builtin_ctz(places | 1U << FRAME_DATA);
		unsigned own = wanted == ALL_IDS || id == wanted, delay;

		put_run(output, bytes + start, position + start, own * (place - start));
		if (!places)
			return id;
		delay = frame_delays_id(frame, place);
		output->bytes[output->size] = frame[place + 1];
		output->positions[output->size] = (uint16_t)(position + place + 1);
		output->size += own & delay;
		id = frame[place] >> 1;
		start = place + 1 + delay;
	}
}

void tcsi_deformat_all(struct deformatted outputs[TRACE_ID_COUNT], const struct window *window,
		       const uint8_t *raw)
{
	for (unsigned at = 0, id = window->first_id; at < window->size; at += FRAME_SIZE)
		id = put_runs(outputs, raw + at, at, id, ALL_IDS);
}

static void take_frames(struct deformatted *result, const struct window *window, const uint8_t *raw,
			uint8_t wanted)
{
	/* Copies, which the compiler can see that the stores leave alone. */
	unsigned id = window->first_id, size = window->size;
	struct deformatted output = *result;

	for (unsigned at = 0; at < size; at += FRAME_SIZE) {
		if (frame_has_id(raw + at)) {
			id = put_runs(&output, raw + at, at, id, wanted);
		} else if (id == wanted) {
			byte_vector restored = restore_bits(raw + at);

			put_run(&output, &restored, at, FRAME_DATA);
		}
	}
	*result = output;
}

static void take_port(struct deformatted *output, struct port_scanner scanner, uint8_t id,
		      unsigned wanted)
{
	uint8_t frame[FRAME_SIZE];
	uint16_t positions[FRAME_SIZE];

	while (tcsi_port_next_frame(&scanner, frame, positions) == PORT_FRAME) {
		struct frame_byte bytes[FRAME_DATA];
		unsigned count = tcsi_frame_unpack(frame, &id, bytes);

		for (unsigned i = 0; i < count; i++) {
			if (bytes[i].id != wanted)
				continue;
			output->bytes[output->size] = bytes[i].value;
			output->positions[output->size++] = positions[bytes[i].position];
		}
	}
}

static void take_unformatted(struct deformatted *result, const uint8_t *raw, unsigned size)
{
	struct deformatted output = *result;

	for (unsigned at = 0; at < size; at += FRAME_SIZE)
		put_run(&output, raw + at, at, MIN(size - at, FRAME_SIZE));
	*result = output;
}

void tcsi_deformat(struct deformatted *output, const struct frame_index *index,
		   const struct window *window, const uint8_t *raw, unsigned id)
{
	if (has_avx512() && index->framing == TCS_FRAMING_FRAMES)
		tcsi_take_frames_avx512(output, window, raw, (uint8_t)id);
	else if (index->framing == TCS_FRAMING_FRAMES)
		take_frames(output, window, raw, (uint8_t)id);
	else if (index->framing == TCS_FRAMING_NONE)
		take_unformatted(output, raw, window->size);
	else
		take_port(output, window_scanner(index, raw, window->offset, window->size),
			  window->first_id, id);
}
