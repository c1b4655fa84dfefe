// SPDX-License-Identifier: BSD-3-Clause
#include "util/sources.h"

#include <stdlib.h>
#include <string.h>

#include "util/bytes.h"

#define SLACK 48
#define FULL_SYNC 0x7fffffff
#define ID_BITS UINT64_C(0x0001000100010001)
#define DATA_PER_FRAME 14 /* after an ID */

const uint8_t tcsi_etm4_sync[SYNC_SIZE] = { [SYNC_SIZE - 1] = 0x80 };

void tcsi_sources_empty(struct sources *sources)
{
	for (size_t id = 0; id < COUNT_OF(sources->bytes); id++)
		sources->bytes[id].count = 0;
	sources->id = 0;
}

void tcsi_sources_release(struct sources *sources)
{
	for (size_t id = 0; id < COUNT_OF(sources->bytes); id++)
		free(sources->bytes[id].items);
}

static bool add_slack(byte_array *bytes)
{
	if (!ARRAY_RESERVE(bytes, SLACK))
		return false;
	memset(bytes->items + bytes->count, 0, SLACK);
	return true;
}

bool tcsi_sources_add_bytes(struct sources *sources, unsigned id, const uint8_t *bytes, size_t size)
{
	byte_array *source = &sources->bytes[id];

	if (!ARRAY_RESERVE(source, size + SLACK))
		return false;
	memcpy(source->items + source->count, bytes, size);
	source->count += size;
	return add_slack(source);
}

static bool add_mixed_frame(struct sources *sources, const uint8_t *frame)
{
	unsigned flags = frame[FRAME_SIZE - 1];

	for (unsigned i = 0; i < FRAME_SIZE - 1; i += 2, flags >>= 1) {
		unsigned id = sources->id;

		if (frame[i] & 1) {
			sources->id = frame[i] >> 1 <= TRACE_ID_LAST ? frame[i] >> 1 : 0;
			/* The flag leaves one more byte to the source before. */
			id = flags & 1 ? id : sources->id;
		} else if (!ARRAY_PUSH(&sources->bytes[id], (uint8_t)(frame[i] | (flags & 1)))) {
			return false;
		}
		if (i + 2 < FRAME_SIZE && !ARRAY_PUSH(&sources->bytes[id], frame[i + 1]))
			return false;
	}
	return true;
}

/* Moves each of four bits to the lowest of every other byte. */
static uint64_t spread(unsigned flags)
{
	return (flags & 15) * UINT64_C(0x0000200040008001) & ID_BITS;
}

bool tcsi_sources_add_frames(struct sources *sources, const uint8_t *frames, size_t size)
{
	for (; size >= FRAME_SIZE; frames += FRAME_SIZE, size -= FRAME_SIZE) {
		uint64_t low = load64(frames), high = load64(frames + 8);
		byte_array *bytes = &sources->bytes[sources->id];

		if (!((low | high) & ID_BITS) && ARRAY_RESERVE(bytes, FRAME_SIZE)) {
			store64(bytes->items + bytes->count, low | spread(frames[15]));
			store64(bytes->items + bytes->count + 8, high | spread(frames[15] >> 4));
			bytes->count += FRAME_SIZE - 1;
		} else if ((uint32_t)low == FULL_SYNC) {
			sources->id = 0;
		} else if (!add_mixed_frame(sources, frames)) {
			return false;
		}
	}
	sources->bytes[0].count = 0;
	for (size_t id = 1; id < COUNT_OF(sources->bytes); id++)
		if (sources->bytes[id].count && !add_slack(&sources->bytes[id]))
			return false;
	return true;
}

/* The reverse of spread(). */
static uint64_t gather(uint64_t word)
{
	return (word & ID_BITS) * UINT64_C(0x1000200040008000) >> 60;
}

/* `frame` has room for the ID, and then `count` bytes of data and zeros. */
static void seal_frame(uint8_t *frame, unsigned id, size_t count)
{
	uint64_t low = load64(frame), high = load64(frame + 8);

	store64(frame, (low & ~ID_BITS) | id << 1 | 1);
	store64(frame + 8, (high & ~ID_BITS) | (gather(low) | gather(high) << 4) << 56);
	if (count == DATA_PER_FRAME)
		return;
	/* Padding begins with the ID 0. That needs an even place, so it may go a byte early. */
	if (count % 2 == 0) {
		frame[count + 1] = (uint8_t)(frame[count] | (frame[15] >> count / 2 & 1));
		frame[15] |= (uint8_t)(1U << count / 2);
	}
	frame[(count + 1) & ~(size_t)1] = 1;
}

bool tcsi_format_source(byte_array *frames, unsigned id, const uint8_t *bytes, size_t size)
{
	if (!ARRAY_RESERVE(frames, (size / DATA_PER_FRAME + 1) * FRAME_SIZE))
		return false;
	for (size_t count; size; bytes += count, size -= count, frames->count += FRAME_SIZE) {
		uint8_t *frame = memset(frames->items + frames->count, 0, FRAME_SIZE);

		count = MIN(size, DATA_PER_FRAME);
		/* A constant size makes the usual copy two moves. */
		if (count == DATA_PER_FRAME)
			memcpy(frame + 1, bytes, DATA_PER_FRAME);
		else
			memcpy(frame + 1, bytes, count);
		seal_frame(frame, id, count);
	}
	return true;
}

const uint8_t *tcsi_etm4_find_sync(const uint8_t *start, const uint8_t *end)
{
	const uint8_t *found = memmem(start, (size_t)(end - start), tcsi_etm4_sync, SYNC_SIZE);

	return found ? found : end;
}

/* Seven bits a byte, for as long as bit 7 is set. */
static size_t field_size(const uint8_t *field)
{
	size_t size = 1;

	while (field[size - 1] & 0x80 && size < 5)
		size++;
	return size;
}

size_t tcsi_etm4_read_timestamp(const uint8_t *packet, uint64_t *time)
{
	size_t size = 1;

	for (unsigned shift = 0; shift < 56; shift += 7) {
		*time = (*time & ~(UINT64_C(0x7f) << shift)) | (uint64_t)(packet[size] & 0x7f)
								       << shift;
		if (!(packet[size++] & 0x80))
			return size;
	}
	*time = (*time << 8 >> 8) | (uint64_t)packet[size] << 56;
	return size + 1;
}

static size_t trace_info_size(const uint8_t *packet)
{
	size_t size = 1 + field_size(packet + 1);

	for (unsigned sections = packet[1] & 0x1f; sections; sections &= sections - 1)
		size += field_size(packet + size);
	return size;
}

static size_t context_size(const uint8_t *context, unsigned vmid_size)
{
	return 1 + (*context & 0x40 ? vmid_size : 0) + (*context & 0x80 ? 4 : 0);
}

size_t tcsi_etm4_packet_size(const uint8_t *packet, unsigned vmid_size)
{
	uint8_t header = *packet;
	uint64_t time = 0;
	size_t size;

	switch (header) {
	case 0x00: /* A-sync, overflow or discard */
		if (packet[1])
			return packet[1] == 0x05 || packet[1] == 0x03 ? 2 : 0;
		return memcmp(packet, tcsi_etm4_sync, SYNC_SIZE) == 0 ? SYNC_SIZE : 0;
	case 0x01:
		return trace_info_size(packet);
	case 0x02:
	case 0x03: /* with a cycle count */
		size = tcsi_etm4_read_timestamp(packet, &time);
		return size + (header & 1 ? field_size(packet + size) : 0);
	case 0x06: /* exception */
	case 0x95: /* short addresses */
	case 0x96:
		return packet[1] & 0x80 ? 3 : 2;
	case 0x0c: /* cycle counts */
	case 0x0d:
		return 2;
	case 0x0e:
		return 1 + field_size(packet + 1);
	case 0x81:
		return 1 + context_size(packet + 1, vmid_size);
	case 0x82: /* long addresses, with a context */
	case 0x83:
		return 5 + context_size(packet + 5, vmid_size);
	case 0x85:
	case 0x86:
		return 9 + context_size(packet + 9, vmid_size);
	case 0x9a: /* and without */
	case 0x9b:
		return 5;
	case 0x9d:
	case 0x9e:
		return 9;
	default:
		/* Trace On, exception return, short cycle counts, events, an unchanged context, ...
		 */
		return header == 0x04 || header == 0x07 || (header >= 0x0f && header <= 0x1f) ||
		       (header >= 0x70 && header <= 0x80) ||
		       /* ... a timestamp marker, an address from the history, and atoms. */
		       header == 0x88 || (header >= 0x90 && header <= 0x92) || header >= 0xc0;
	}
}
