// SPDX-License-Identifier: BSD-3-Clause
#include "trace/tally.h"

#include <endian.h>

#include "trace/frames_avx512.h"
#include "util/array.h"
#include "util/avx512.h"
#include "util/hints.h"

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
	for (; places; places &= places - 1)
		if (!tally_knows(tally, frame[__builtin_ctz(places)] >> 1))
			return false;
	return true;
}

/* Takes up to TALLIED_AT_ONCE bytes, and stops as tcsi_tally_frames() does. */
static size_t tally_portably(struct tally *tally, const uint8_t *bytes, size_t at, size_t end)
{
	const uint8_t *list[TALLIED_AT_ONCE / FRAME_SIZE], *first = bytes + at;
	size_t listed = list_frames(bytes, &at, end, list);
	size_t counted = 0; /* bytes so far, with FRAME_DATA to a frame */
	struct tally own = *tally;

	for (size_t i = 0; i < listed; i++) {
		size_t before = (size_t)(list[i] - first) / FRAME_SIZE * FRAME_DATA;
		unsigned places = frame_id_places(list[i]);

		if (!are_known(&own, list[i], places)) {
			at = (size_t)(list[i] - bytes);
			break;
		}
		for (; places; places &= places - 1) {
			unsigned place = (unsigned)__builtin_ctz(places);
			size_t change = before + place + frame_delays_id(list[i], place);

			tally_change(&own, list[i][place] >> 1, change - counted);
			counted = change + 1;
		}
	}
	tally_add(&own, (size_t)(bytes + at - first) / FRAME_SIZE * FRAME_DATA - counted);
	*tally = own;
	return at;
}

typedef uint16_t frame_vector __attribute__((vector_size(FRAME_SIZE)));

/* As tcsi_count_repeated_id_avx512(), for any number of frames. */
static size_t count_repeated_id(const uint8_t *bytes, size_t size, unsigned id)
{
	const uint16_t low_byte = htole16(0xff), own = htole16((uint16_t)(id << 1 | 1));
	frame_vector counts = { 0 }, others = { 0 };
	size_t count = 0;

	for (size_t at = 0; at < size; at += FRAME_SIZE) {
		frame_vector frame, is_id;

		if (UNLIKELY(frame_is_zero(bytes + at)))
			return NOT_REPEATED;
		memcpy(&frame, bytes + at, sizeof(frame));
		is_id = (frame_vector)((frame & htole16(1)) != 0);
		others |= (frame ^ own) & is_id;
		counts -= is_id;
	}
	for (size_t i = 0; i < FRAME_SIZE / 2; i++) {
		if (others[i] & low_byte)
			return NOT_REPEATED;
		count += counts[i];
	}
	return count;
}

/* With one source, the formatter only repeats its ID. False, with nothing changed, otherwise. */
static bool tally_one_source(struct tally *tally, const uint8_t *bytes, size_t size)
{
	size_t ids = has_avx512() && size % 64 == 0
			     ? tcsi_count_repeated_id_avx512(bytes, size, tally->id)
			     : count_repeated_id(bytes, size, tally->id);

	if (ids == NOT_REPEATED)
		return false;
	tally_add(tally, size / FRAME_SIZE * FRAME_DATA - ids);
	add_to_set(tally->named, tally->id, ids);
	return true;
}

size_t tcsi_tally_frames(struct tally *tally, const uint8_t *bytes, size_t at, size_t end)
{
	bool may_have_one_source = true;

	for (size_t stop = at; at == stop && at < end;) {
		stop = MIN(end, at + TALLIED_AT_ONCE);
		if (may_have_one_source && tally_knows(tally, tally->id)) {
			may_have_one_source = tally_one_source(tally, bytes + at, stop - at);
			at = may_have_one_source ? stop : at;
		}
		if (at < stop)
			at = has_avx512() && (stop - at) % 64 == 0 &&
					     tcsi_tally_avx512(tally, bytes + at, stop - at)
				     ? stop
				     : tally_portably(tally, bytes, at, stop);
	}
	return at;
}
