// SPDX-License-Identifier: BSD-3-Clause
#include "trace/tally.h"

static void count(struct tally *tally, uint64_t bytes)
{
	tally->bytes[tally->id] += bytes;
	tally->ids[tally->id / 64] |= (uint64_t)(bytes != 0) << tally->id % 64;
}

size_t tcsi_tally_frames(struct tally *result, const uint8_t *bytes, size_t at, size_t end)
{
	struct tally tally = *result;
	size_t first = at, repeats = 0; /* the frames that are not counted yet, and their IDs */
	bool is_named = false;

	for (; at < end; at += FRAME_SIZE) {
		const uint8_t *frame = bytes + at;
		unsigned places, start = 0;
		bool known = true;

		if (!frame_has_id(frame)) {
			if (frame_is_zero(frame))
				break;
			continue;
		}
		places = frame_id_places(frame);
		if (is_named && frame_only_repeats(frame, places, tally.id)) {
			repeats++;
			continue;
		}
		for (unsigned rest = places; rest; rest &= rest - 1) {
			unsigned id = frame[__builtin_ctz(rest)] >> 1;

			known &= id <= TRACE_ID_LAST && tally.known[id];
		}
		if (!known)
			break;
		count(&tally, (at - first) / FRAME_SIZE * FRAME_DATA - repeats);
		for (; places; places &= places - 1) {
			unsigned place = (unsigned)__builtin_ctz(places);
			unsigned delay = frame_delays_id(frame, place);

			count(&tally, place - start + delay);
			tally.id = frame[place] >> 1;
			tally.named[tally.id / 64] |= UINT64_C(1) << tally.id % 64;
			start = place + 1 + delay;
		}
		count(&tally, FRAME_DATA - start);
		first = at + FRAME_SIZE;
		repeats = 0;
		is_named = true;
	}
	count(&tally, (at - first) / FRAME_SIZE * FRAME_DATA - repeats);
	*result = tally;
	return at;
}
