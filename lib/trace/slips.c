// SPDX-License-Identifier: BSD-3-Clause
#include "trace/slips.h"

#include <string.h>

#include "util/array.h"

#define PADDING_ID_BYTE (TRACE_ID_NONE << 1 | 1)
/* Fewer come in packets too often. */
#define FEWEST_ZEROS 4
#define FEWEST_BURSTS 8
#define FRAMES_FOR_A_BURST 64
/* So many ends must agree on a new alignment, within so many bytes. */
#define WITNESSES 3
#define WITNESS_DISTANCE 4096

/*
 * Where the next padded frame from `at` on ends, or 0. Such a frame has the null ID at an even
 * place, zeros up to its last byte, and an ID as the first byte of the frame after it.
 */
static size_t next_end(const uint8_t *bytes, size_t at, size_t size)
{
	for (const uint8_t *id; (id = memchr(bytes + at, PADDING_ID_BYTE, size - at));) {
		size_t zeros = 0, end;

		at = (size_t)(id - bytes) + 1;
		while (at + zeros < size && zeros < FRAME_DATA && !bytes[at + zeros])
			zeros++;
		end = at + zeros - zeros % 2 + 1;
		if (zeros >= FEWEST_ZEROS && end < size && bytes[end] & 1)
			return end;
	}
	return 0;
}

bool tcsi_has_bursts(const uint8_t *bytes, size_t size)
{
	size_t agreeing = 0;

	for (size_t last = 0, end; (end = next_end(bytes, last, size)); last = end)
		agreeing += last && (end - last) % FRAME_SIZE == 0;
	return agreeing >= MAX(FEWEST_BURSTS, size / FRAME_SIZE / FRAMES_FOR_A_BURST);
}

enum verdict {
	SLIP_FALSE,
	SLIP_TRUE,
	SLIP_UNDECIDED,
};

/* Packets can look like padding, so a slip counts only if the next ends bear it out. */
static enum verdict judge_slip(const uint8_t *bytes, size_t end, size_t size)
{
	size_t limit = MIN(size, end + WITNESS_DISTANCE), next = end;
	unsigned witnesses = 1;

	while (witnesses < WITNESSES && (next = next_end(bytes, next, limit))) {
		if (next % FRAME_SIZE == 0)
			return SLIP_FALSE;
		witnesses += (next - end) % FRAME_SIZE == 0;
	}
	return witnesses == WITNESSES ? SLIP_TRUE : limit < size ? SLIP_FALSE : SLIP_UNDECIDED;
}

struct burst tcsi_next_burst(const uint8_t *bytes, size_t size, bool may_wait)
{
	for (size_t end = 0; (end = next_end(bytes, end, size));) {
		enum verdict verdict = end % FRAME_SIZE ? judge_slip(bytes, end, size) : SLIP_FALSE;

		if (end % FRAME_SIZE == 0 || verdict == SLIP_TRUE)
			return (struct burst){ end, verdict == SLIP_TRUE };
		if (verdict == SLIP_UNDECIDED && may_wait)
			break;
	}
	return (struct burst){ may_wait ? 0 : size, false };
}
