// SPDX-License-Identifier: BSD-3-Clause
#include "trace/frames_avx512.h"

#include "util/avx512.h"

/* Each mask has a bit for each byte of four frames. */
#define IN_EACH_FRAME(bits) (UINT64_C(0x0001000100010001) * (bits))
#define EVEN_BYTES IN_EACH_FRAME(0x5555)
#define DATA_BYTES IN_EACH_FRAME(0x7fff)
/* An ID in the last even byte has no byte after it to delay for. */
#define MAY_DELAY IN_EACH_FRAME(0x1555)

/* Or GCC moves it to and fro between the two kinds of register, for each operation on it. */
static ALWAYS_INLINE uint64_t as_integer(uint64_t mask)
{
	__asm__("" : "+r"(mask));
	return mask;
}

static AVX512 ALWAYS_INLINE uint64_t id_places(__m512i frames)
{
	return as_integer(_mm512_test_epi8_mask(frames, _mm512_set1_epi16(1)));
}

/* The even bytes whose bit in their frame's last byte is set. */
static AVX512 ALWAYS_INLINE uint64_t flagged(__m512i frames)
{
	const __m128i flags = _mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128);

	return _mm512_test_epi8_mask(_mm512_shuffle_epi8(frames, each_byte(FRAME_SIZE - 1)),
				     _mm512_broadcast_i32x4(flags));
}

static AVX512 ALWAYS_INLINE uint64_t places_of_id(__m512i frames, unsigned id)
{
	return as_integer(
		_mm512_mask_cmpeq_epi8_mask(EVEN_BYTES, frames, each_byte((uint8_t)(id << 1 | 1))));
}

/* Where these IDs take effect: at the next byte, or if delayed at the one after. */
static ALWAYS_INLINE uint64_t changes(uint64_t ids, uint64_t delayed)
{
	return (ids + (ids & delayed)) << 1;
}

/*
 * The bytes from each of `begins` up to the next of `ends`, which a borrow runs through.
 * `is_inside` is 1 if the byte before the first is among them, and gets the same for the last.
 */
static ALWAYS_INLINE uint64_t between(uint64_t begins, uint64_t ends, uint64_t *is_inside)
{
	uint64_t inside = as_integer(ends - begins - *is_inside) & ~ends;

	*is_inside = begins + *is_inside > ends;
	return inside | begins;
}

AVX512 void tcsi_take_frames_avx512(struct deformatted *result, const struct window *window,
				    const uint8_t *raw, uint8_t wanted)
{
	struct deformatted output = *result;
	uint64_t is_wanted = window->first_id == wanted;

	for (unsigned at = 0, size = window->size; at < size; at += 64) {
		uint64_t present = _bzhi_u64(UINT64_MAX, size - at < 64 ? size - at : 64);
		__m512i frames = _mm512_maskz_loadu_epi8(present, raw + at), places;
		uint64_t ids = id_places(frames), own_ids = places_of_id(frames, wanted);
		uint64_t flags = flagged(frames), delayed = as_integer(flags) & MAY_DELAY;
		uint64_t own = between(changes(own_ids, delayed), changes(ids & ~own_ids, delayed),
				       &is_wanted);
		uint64_t data = as_integer(own & ~ids & DATA_BYTES & present);
		__m512i first = _mm512_set1_epi16((short)at);

		frames = _mm512_mask_add_epi8(frames, flags, frames, each_byte(1));
		/* Merging spares some processors a wait for the register's last value. */
		places = _mm512_mask_compress_epi8(byte_places(), data, byte_places());
		_mm512_storeu_si512(output.bytes + output.size,
				    _mm512_permutexvar_epi8(places, frames));
		_mm512_storeu_si512(output.positions + output.size,
				    _mm512_cvtepu8_epi16(_mm512_castsi512_si256(places)) | first);
		_mm512_storeu_si512(output.positions + output.size + 32,
				    _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(places, 1)) |
					    first);
		output.size += (size_t)__builtin_popcountll(data);
	}
	*result = output;
}

AVX512 size_t tcsi_tally_one_id_avx512(struct tally *tally, const uint8_t *bytes, size_t size)
{
	uint64_t may_pad = tally->known[TRACE_ID_NONE] ? UINT64_MAX : 0, named = 0, named_none = 0;
	size_t at = 0, own_bytes = 0, all_bytes = 0;
	uint64_t is_own = 1;

	for (; size - at >= 64; at += 64) {
		__m512i frames = _mm512_loadu_si512(bytes + at);
		uint64_t ids = id_places(frames), own_ids = places_of_id(frames, tally->id);
		uint64_t none = places_of_id(frames, TRACE_ID_NONE) & may_pad;
		uint64_t delayed = as_integer(flagged(frames)) & MAY_DELAY,
			 data = ~ids & DATA_BYTES, own;
		uint64_t halves = as_integer(_mm512_test_epi64_mask(frames, frames));

		if (ids != (own_ids | none) || ((halves | halves >> 1) & 0x55) != 0x55)
			break;
		own = between(changes(own_ids, delayed), changes(none, delayed), &is_own);
		own_bytes += (size_t)__builtin_popcountll(own & data);
		all_bytes += (size_t)__builtin_popcountll(data);
		named |= own_ids;
		named_none |= none;
	}
	tally_add(tally, tally->id, own_bytes);
	tally_add(tally, TRACE_ID_NONE, all_bytes - own_bytes);
	tally->named[tally->id / 64] |= (uint64_t)(named != 0) << tally->id % 64;
	tally->named[0] |= (uint64_t)(named_none != 0) << TRACE_ID_NONE;
	tally->id = is_own ? tally->id : TRACE_ID_NONE;
	return at;
}
