// SPDX-License-Identifier: BSD-3-Clause
#include "trace/tally.h"

#include "trace/frames_avx512.h"
#include "util/array.h"
#include "util/avx512.h"
#include "util/hints.h"

#define FRAMES_AT_ONCE 256

/* Which frames have an ID cannot be predicted, so they are listed without a branch on that. */
static size_t list_frames(const uint8_t *bytes, size_t *at, size_t end, const uint8_t **list)
{
	const uint8_t *frame = bytes + *at;
	size_t count = 0;

	for (; frame < bytes + end && !UNLIKELY(frame_is_zero(frame)); frame += FRAME_SIZE) {
		list[count] = frame;
		count += frame_has_id(frame);
	}
	*at = (size_t)(frame - bytes);
	return count;
}

static bool are_known(const struct tally *tally, const uint8_t *frame, unsigned places)
{
	for (; places; places &= places - 1) {
		unsigned id = frame[__builtin_ctz(places)] >> 1;

		if (id > TRACE_ID_LAST || !tally->known[id])
			return false;
	}
	return true;
}

/* Takes up to FRAMES_AT_ONCE frames, and stops as tcsi_tally_frames() does. */
static size_t tally_some(struct tally *tally, const uint8_t *bytes, size_t at, size_t end)
{
	const uint8_t *list[FRAMES_AT_ONCE], *first = bytes + at;
	size_t listed = list_frames(bytes, &at, end, list);
	size_t counted = 0; /* bytes so far, with FRAME_DATA to a frame */
	unsigned id = tally->id;

	for (size_t i = 0; i < listed; i++) {
		size_t before = (size_t)(list[i] - first) / FRAME_SIZE * FRAME_DATA;
		unsigned places = frame_id_places(list[i]);

		if (!are_known(tally, list[i], places)) {
			at = (size_t)(list[i] - bytes);
			break;
		}
		for (; places; places &= places - 1) {
			unsigned place = (unsigned)__builtin_ctz(places);
			size_t change = before + place + frame_delays_id(list[i], place);

			tally_add(tally, id, change - counted);
			counted = change + 1;
			id = list[i][place] >> 1;
			tally->named[id / 64] |= UINT64_C(1) << id % 64;
		}
	}
	tally_add(tally, id, (size_t)(bytes + at - first) / FRAME_SIZE * FRAME_DATA - counted);
	tally->id = (uint8_t)id;
	return at;
}

static bool is_in_known_source(const struct tally *tally)
{
	return tally->id != TRACE_ID_NONE && tally->id <= TRACE_ID_LAST && tally->known[tally->id];
}

size_t tcsi_tally_frames(struct tally *tally, const uint8_t *bytes, size_t at, size_t end)
{
	for (size_t stop = at; at == stop && at < end;) {
		if (has_avx512() && is_in_known_source(tally))
			at += tcsi_tally_one_id_avx512(tally, bytes + at, end - at);
		stop = MIN(end, at + (size_t)FRAMES_AT_ONCE * FRAME_SIZE);
		at = tally_some(tally, bytes, at, stop);
	}
	return at;
}
