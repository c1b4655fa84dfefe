// SPDX-License-Identifier: BSD-3-Clause
/* Skips the packets that need no traced code. Whatever else comes is taken for code. */
#include "record/system/code_watch.h"

enum {
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_AND_CYCLES = 0x03,
	HEADER_IGNORE = 0x70,
	HEADER_TIMESTAMP_MARKER = 0x88,
	END_OF_SYNC = 0x80,
};

#define CONTINUES 0x80
#define INFO_SECTIONS 0xff /* the next byte has a bit for each field that follows */

static void watch_byte(struct code_watch *watch, uint8_t *awaited, uint8_t byte)
{
	if (*awaited == INFO_SECTIONS)
		for (*awaited = 0; byte; byte &= (uint8_t)(byte - 1))
			++*awaited;
	else if (*awaited)
		*awaited = (uint8_t)(*awaited - !(byte & CONTINUES));
	else if (byte == HEADER_TRACE_INFO)
		*awaited = INFO_SECTIONS;
	else if (byte == HEADER_TIMESTAMP || byte == HEADER_TIMESTAMP_AND_CYCLES)
		*awaited = byte == HEADER_TIMESTAMP ? 1 : 2;
	else if (byte && byte != END_OF_SYNC && byte != HEADER_IGNORE &&
		 byte != HEADER_TIMESTAMP_MARKER)
		watch->saw_code = true;
}

static void watch_framed_byte(struct code_watch *watch, uint8_t id, uint8_t byte)
{
	if (id && id <= TRACE_ID_LAST)
		watch_byte(watch, &watch->awaited[id], byte);
}

/* An even byte is a new ID, or data whose lowest bit is in the frame's last byte. */
static void watch_frame(struct code_watch *watch, const uint8_t *frame)
{
	for (unsigned i = 0; i < FRAME_SIZE; i += 2) {
		uint8_t extra = frame[FRAME_SIZE - 1] >> i / 2 & 1, id = watch->id;

		if (frame[i] & 1)
			watch->id = frame[i] >> 1;
		else
			watch_framed_byte(watch, id, frame[i] | extra);
		/* For a new ID, the extra bit delays it by a byte. */
		if (i + 2 < FRAME_SIZE)
			watch_framed_byte(watch, extra ? id : watch->id, frame[i + 1]);
	}
}

void tcsi_watch_trace(struct code_watch *watch, const uint8_t *bytes, size_t size, bool frames)
{
	size_t step = frames ? FRAME_SIZE : 1;

	for (size_t at = 0; !watch->saw_code && at + step <= size; at += step) {
		if (frames)
			watch_frame(watch, bytes + at);
		else
			watch_byte(watch, watch->awaited, bytes[at]);
	}
}
