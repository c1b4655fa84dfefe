// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "../sim/formatter.h"
#include "framings.h"

#define DSTREAM_PAYLOAD 504

static struct bytes as_frames(const struct bytes *stream)
{
	struct tagged_byte *tagged = calloc(stream->list.count, sizeof(*tagged));
	struct bytes result = { 0 };
	struct frames frames;

	ck_assert_ptr_nonnull(tagged);
	for (size_t i = 0; i < stream->list.count; i++)
		tagged[i] = (struct tagged_byte){ 0x10, stream->list.items[i] };
	frames = format_frames(tagged, stream->list.count);
	append(&result, frames.bytes.items, frames.bytes.count);
	free(frames.bytes.items);
	free(frames.id_changes.items);
	free(tagged);
	return result;
}

static struct bytes through_tpiu(struct bytes frames)
{
	struct bytes result = { 0 };

	for (size_t at = 0; at < frames.list.count; at += 2) {
		append(&result, "\xff\xff\xff\x7f", at % (7 * (size_t)FRAME_SIZE) ? 0 : 4);
		append(&result, "\xff\x7f", at % 22 == 6 ? 2 : 0);
		append(&result, frames.list.items + at, 2);
	}
	free(frames.list.items);
	return result;
}

static struct bytes through_dstream(struct bytes port)
{
	struct bytes result = { 0 };

	for (size_t at = 0; at < port.list.count; at += DSTREAM_PAYLOAD) {
		size_t size = MIN(DSTREAM_PAYLOAD, port.list.count - at);

		append(&result, port.list.items + at, size);
		append(&result, "\x21\x43\x65\x07\x09\xcb\xed\x0f",
		       size == DSTREAM_PAYLOAD ? 8 : 0);
	}
	free(port.list.items);
	return result;
}

struct bytes frame_as(enum tcs_framing framing, const struct bytes *stream)
{
	struct bytes copy = { 0 };

	if (framing == TCS_FRAMING_FRAMES)
		return as_frames(stream);
	if (framing == TCS_FRAMING_TPIU)
		return through_tpiu(as_frames(stream));
	if (framing == TCS_FRAMING_DSTREAM)
		return through_dstream(through_tpiu(as_frames(stream)));
	append(&copy, stream->list.items, stream->list.count);
	return copy;
}
