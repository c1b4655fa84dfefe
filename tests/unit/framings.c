// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "../sim/formatter.h"
#include "framings.h"

#define DSTREAM_PAYLOAD 504

static byte_list as_frames(const byte_list *stream)
{
	byte_list frames = { 0 };

	format_source(&frames, 0x10, stream->items, stream->count);
	return frames;
}

byte_list through_tpiu(byte_list frames)
{
	byte_list result = { 0 };

	for (size_t at = 0; at < frames.count; at += 2) {
		put_bytes(&result, "\xff\xff\xff\x7f", at % (7 * (size_t)FRAME_SIZE) ? 0 : 4);
		put_bytes(&result, "\xff\x7f", at % 22 == 6 ? 2 : 0);
		put_bytes(&result, frames.items + at, 2);
	}
	free(frames.items);
	return result;
}

static byte_list through_dstream(byte_list port)
{
	byte_list result = { 0 };

	for (size_t at = 0; at < port.count; at += DSTREAM_PAYLOAD) {
		size_t size = MIN(DSTREAM_PAYLOAD, port.count - at);

		put_bytes(&result, port.items + at, size);
		put_bytes(&result, "\x21\x43\x65\x07\x09\xcb\xed\x0f",
			  size == DSTREAM_PAYLOAD ? 8 : 0);
	}
	free(port.items);
	return result;
}

byte_list frame_as(enum tcs_framing framing, const byte_list *stream)
{
	byte_list copy = { 0 };

	if (framing == TCS_FRAMING_FRAMES)
		return as_frames(stream);
	if (framing == TCS_FRAMING_TPIU)
		return through_tpiu(as_frames(stream));
	if (framing == TCS_FRAMING_DSTREAM)
		return through_dstream(through_tpiu(as_frames(stream)));
	put_bytes(&copy, stream->items, stream->count);
	return copy;
}
