// SPDX-License-Identifier: BSD-3-Clause
#include "formatter.h"

#include <stdlib.h>

/* An ID is repeated after this many bytes, so that a wrapped buffer of one source can be read. */
#define ID_PERIOD (8 * (size_t)FRAME_SIZE)
#define LAST_PAIR 7

static struct tagged_byte peek(const struct formatter *formatter, size_t ahead)
{
	size_t index = formatter->next + ahead;

	return index < formatter->count ? formatter->input[index]
					: (struct tagged_byte){ PADDING_ID, 0 };
}

static uint8_t take(struct formatter *formatter)
{
	uint8_t value = peek(formatter, 0).value;

	formatter->next++;
	return value;
}

static uint8_t change_id(struct formatter *formatter, size_t ahead)
{
	struct frames *frames = &formatter->frames;

	APPEND(&frames->id_changes,
	       (struct id_change){ frames->bytes.count, formatter->next + ahead });
	formatter->id = peek(formatter, ahead).id;
	return (uint8_t)(formatter->id << 1 | 1);
}

static bool id_is_due(const struct formatter *formatter)
{
	const struct frames *frames = &formatter->frames;

	return !frames->id_changes.count || peek(formatter, 0).id != formatter->id ||
	       frames->bytes.count - LAST(&frames->id_changes)->offset >= ID_PERIOD;
}

void format_frame(struct formatter *formatter)
{
	uint8_t frame[FRAME_SIZE];
	unsigned flags = 0;

	for (unsigned pair = 0; pair <= LAST_PAIR; pair++) {
		if (id_is_due(formatter)) {
			frame[2 * pair] = change_id(formatter, 0);
		} else if (pair < LAST_PAIR && peek(formatter, 1).id != formatter->id) {
			/* An odd byte cannot be an ID, so the ID goes first, flagged as delayed. */
			frame[2 * pair] = change_id(formatter, 1);
			flags |= 1U << pair;
		} else {
			uint8_t value = take(formatter);

			frame[2 * pair] = value & 0xfe;
			flags |= (value & 1U) << pair;
		}
		frame[2 * pair + 1] = pair < LAST_PAIR ? take(formatter) : (uint8_t)flags;
	}
	for (unsigned i = 0; i < FRAME_SIZE; i++)
		APPEND(&formatter->frames.bytes, frame[i]);
}

struct frames format_frames(const struct tagged_byte *input, size_t count)
{
	struct formatter formatter = { .input = input, .count = count };

	while (formatter.next < count)
		format_frame(&formatter);
	formatter.frames.padded = formatter.id == PADDING_ID;
	return formatter.frames;
}

void format_flush(struct frames *frames)
{
	for (unsigned i = 0; !frames->padded && i < FRAME_SIZE; i++)
		APPEND(&frames->bytes, i ? 0 : PADDING_ID << 1 | 1);
	frames->padded = true;
}

void format_source(byte_list *out, uint8_t id, const uint8_t *bytes, size_t count)
{
	LIST(struct tagged_byte) tagged = { 0 };
	struct frames frames;

	for (size_t i = 0; i < count; i++)
		APPEND(&tagged, (struct tagged_byte){ id, bytes[i] });
	frames = format_frames(tagged.items, tagged.count);
	format_flush(&frames);
	put_bytes(out, frames.bytes.items, frames.bytes.count);
	free(tagged.items);
	free(frames.bytes.items);
	free(frames.id_changes.items);
}

void format_barrier(uint8_t frame[FRAME_SIZE])
{
	for (unsigned i = 0; i < FRAME_SIZE; i++)
		frame[i] = i % 4 == 3 ? 0x7f : 0xff;
}
