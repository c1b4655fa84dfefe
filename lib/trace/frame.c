// SPDX-License-Identifier: BSD-3-Clause
#include "trace/frame.h"

/* A DSTREAM probe ends every block with a footer of its own. */
#define DSTREAM_BLOCK 512
#define DSTREAM_PAYLOAD 504

unsigned tcsi_frame_unpack(const uint8_t *frame, uint8_t *id, struct frame_byte bytes[FRAME_DATA])
{
	unsigned count = 0;

	for (uint8_t i = 0; i < FRAME_DATA; i += 2) {
		/* For data this is its bit 0; for an ID it keeps the next byte with the old ID. */
		uint8_t flag = frame[FRAME_SIZE - 1] >> i / 2 & 1;
		uint8_t odd_id = *id;

		if (frame[i] & 1) {
			*id = frame[i] >> 1;
			if (!flag)
				odd_id = *id;
		} else {
			bytes[count++] = (struct frame_byte){ *id, frame[i] | flag, i };
		}
		if (i + 1 < FRAME_DATA)
			bytes[count++] =
				(struct frame_byte){ odd_id, frame[i + 1], (uint8_t)(i + 1) };
	}
	return count;
}

/* The place of the next byte of port data, or `size` if there is none. */
static size_t take(struct port_scanner *scanner)
{
	while (scanner->footers && scanner->next < scanner->size &&
	       (scanner->offset + scanner->next) % DSTREAM_BLOCK >= DSTREAM_PAYLOAD)
		scanner->next++;
	return scanner->next < scanner->size ? scanner->next++ : scanner->size;
}

bool tcsi_port_synchronise(struct port_scanner *scanner)
{
	size_t ones[3] = { 0 }, count = 0;

	for (size_t at = take(scanner); at < scanner->size; at = take(scanner)) {
		if (scanner->bytes[at] == 0x7f && count >= 3)
			return true;
		if (scanner->bytes[at] == 0xff)
			ones[count++ % 3] = at;
		else
			count = 0;
	}
	if (count)
		scanner->next = ones[count < 3 ? 0 : count % 3];
	return false;
}

enum port_result tcsi_port_next_frame(struct port_scanner *scanner, uint8_t frame[FRAME_SIZE],
				      uint16_t positions[FRAME_SIZE])
{
	for (unsigned filled = 0; filled < FRAME_SIZE;) {
		size_t even = take(scanner), odd = take(scanner);

		if (odd == scanner->size) {
			scanner->next = filled ? positions[0] : even;
			return PORT_END;
		}
		/* 0xff would be the reserved ID 0x7f, so it can only begin half of a pattern. */
		if (scanner->bytes[even] == 0xff) {
			if (scanner->bytes[odd] == 0x7f || (scanner->bytes[odd] == 0xff && !filled))
				continue;
			scanner->next = even;
			return PORT_OUT_OF_STEP;
		}
		frame[filled] = scanner->bytes[even];
		positions[filled++] = (uint16_t)even;
		frame[filled] = scanner->bytes[odd];
		positions[filled++] = (uint16_t)odd;
	}
	return PORT_FRAME;
}
