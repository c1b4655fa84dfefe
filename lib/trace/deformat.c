// SPDX-License-Identifier: BSD-3-Clause
#include "trace/deformat.h"

#include <string.h>

/* What is of another ID is written too, but not counted: a branch would be mispredicted. */
static inline unsigned put_runs(struct deformatted *output, const uint8_t *frame, unsigned position,
				unsigned id, unsigned wanted)
{
	byte_vector restored = restore_bits(frame);
	uint8_t bytes[2 * FRAME_SIZE] = { 0 };
	unsigned start = 0;

	memcpy(bytes, &restored, sizeof(restored));
	for (unsigned places = frame_id_places(frame); places; places &= places - 1) {
		unsigned place = (unsigned)__builtin_ctz(places), own = id == wanted;
		unsigned delay = frame_delays_id(frame, place);

		put_run(output, bytes + start, position + start, own * (place - start));
		output->bytes[output->size] = frame[place + 1];
		output->positions[output->size] = (uint16_t)(position + place + 1);
		output->size += own & delay;
		id = frame[place] >> 1;
		start = place + 1 + delay;
	}
	put_run(output, bytes + start, position + start, (id == wanted) * (FRAME_DATA - start));
	return id;
}

static void take_frames(struct deformatted *result, const struct window *window, const uint8_t *raw,
			unsigned wanted)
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
	if (index->framing == TCS_FRAMING_FRAMES)
		take_frames(output, window, raw, id);
	else if (index->framing == TCS_FRAMING_NONE)
		take_unformatted(output, raw, window->size);
	else
		take_port(output, window_scanner(index, raw, window->offset, window->size),
			  window->first_id, id);
}
