// SPDX-License-Identifier: BSD-3-Clause
#include "trace/frames_avx512.h"

#include "util/array.h"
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

/* The bytes from `at` on that are in the window, as a mask. */
static AVX512 ALWAYS_INLINE uint64_t present_bytes(size_t at, size_t size)
{
	return _bzhi_u64(UINT64_MAX, (unsigned)MIN(size - at, 64));
}

/* Adds the bytes in the mask `data` of the frames at position `at`. */
static AVX512 ALWAYS_INLINE void put_data(struct deformatted *output, __m512i frames, size_t at,
					  uint64_t flags, uint64_t data)
{
	/* Merging spares some processors a wait for the register's last value. */
	__m512i places = _mm512_mask_compress_epi8(byte_places(), data, byte_places());
	__m512i restored = _mm512_mask_add_epi8(frames, flags, frames, each_byte(1));
	__m512i first = _mm512_set1_epi16((short)at);

	_mm512_storeu_si512(output->bytes + output->size,
			    _mm512_permutexvar_epi8(places, restored));
	_mm512_storeu_si512(output->positions + output->size,
			    _mm512_cvtepu8_epi16(low_half(places)) | first);
	_mm512_storeu_si512(output->positions + output->size + 32,
			    _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(places, 1)) | first);
	output->size += (size_t)__builtin_popcountll(data);
}

/* The set leaves out the bytes before the first ID, but has padding as any other. */
static bool has_only(const struct window *window, uint8_t id)
{
	return window->first_id == id && window->ids[id / 64] == UINT64_C(1) << id % 64 &&
	       !window->ids[id < 64];
}

static AVX512 void take_all_data(struct deformatted *result, const uint8_t *raw, size_t size)
{
	struct deformatted output = *result;

	for (size_t at = 0; at < size; at += 64) {
		uint64_t present = present_bytes(at, size);
		__m512i frames = _mm512_maskz_loadu_epi8(present, raw + at);

		put_data(&output, frames, at, flagged(frames),
			 as_integer(~id_places(frames) & DATA_BYTES & present));
	}
	*result = output;
}

AVX512 void tcsi_take_frames_avx512(struct deformatted *result, const struct window *window,
				    const uint8_t *raw, uint8_t wanted)
{
	struct deformatted output = *result;
	uint64_t is_wanted = window->first_id == wanted;

	if (has_only(window, wanted)) {
		take_all_data(result, raw, window->size);
		return;
	}
	for (size_t at = 0, size = window->size; at < size; at += 64) {
		uint64_t present = present_bytes(at, size);
		__m512i frames = _mm512_maskz_loadu_epi8(present, raw + at);
		uint64_t ids = id_places(frames), own_ids = places_of_id(frames, wanted);
		uint64_t flags = flagged(frames), delayed = as_integer(flags) & MAY_DELAY;
		uint64_t own = between(changes(own_ids, delayed), changes(ids & ~own_ids, delayed),
				       &is_wanted);

		put_data(&output, frames, at, flags, as_integer(own & ~ids & DATA_BYTES & present));
	}
	*result = output;
}

/*
 * Adds an entry for each ID in the frames: as its byte the ID, and as its position the number of
 * data bytes before it takes effect, of which `before` lie in earlier frames.
 */
static AVX512 ALWAYS_INLINE void put_changes(struct deformatted *list, __m512i frames, uint64_t ids,
					     size_t before)
{
	__m512i named = _mm512_mask_compress_epi8(frames, ids, frames);
	__m512i places = _mm512_cvtepu8_epi16(low_half(_mm512_mask_compress_epi8(
		byte_places(), changes(ids, as_integer(flagged(frames)) & MAY_DELAY),
		byte_places())));
	/* Its own ID and those before it are no data, and neither is a frame's last byte. */
	__m512i others = _mm512_add_epi16(_mm512_cvtepu8_epi16(low_half(byte_places())),
					  _mm512_srli_epi16(places, 4));

	_mm256_storeu_si256((void *)(list->bytes + list->size),
			    low_half(_mm512_srli_epi16(named, 1) & each_byte(0x7f)));
	_mm512_storeu_si512(list->positions + list->size,
			    _mm512_add_epi16(_mm512_sub_epi16(places, others),
					     _mm512_set1_epi16((short)(before - 1))));
	list->size += (size_t)__builtin_popcountll(ids);
}

static AVX512 ALWAYS_INLINE void copy_run(struct deformatted to, size_t at,
					  const struct deformatted *from, size_t first, size_t end)
{
	do {
		uint64_t present = present_bytes(first, end);

		_mm512_mask_storeu_epi8(to.bytes + at, present,
					_mm512_loadu_si512(from->bytes + first));
		_mm512_mask_storeu_epi16(to.positions + at, (uint32_t)present,
					 _mm512_loadu_si512(from->positions + first));
		_mm512_mask_storeu_epi16(to.positions + at + 32, (uint32_t)(present >> 32),
					 _mm512_loadu_si512(from->positions + first + 32));
		at += 64;
		first += 64;
	} while (UNLIKELY(first < end));
}

AVX512 void tcsi_sort_frames_avx512(struct deformatted sorted, uint16_t starts[TRACE_ID_COUNT + 1],
				    const struct deformatted scratch[2],
				    const struct window *window)
{
	struct deformatted data = scratch[0], runs = scratch[1];
	uint16_t next[TRACE_ID_COUNT] = { 0 };

	runs.bytes[0] = window->first_id;
	runs.positions[runs.size++] = 0;
	for (size_t at = 0, size = window->size; at < size; at += 64) {
		uint64_t present = present_bytes(at, size);
		__m512i frames = _mm512_maskz_loadu_epi8(present, sorted.bytes + at);
		uint64_t ids = id_places(frames);

		/* The runs will be written all over these, and would each wait for memory. */
		prefetch(sorted.positions + at);
		prefetch(sorted.positions + at + 32);
		put_changes(&runs, frames, ids, data.size);
		put_data(&data, frames, at, flagged(frames), ~ids & DATA_BYTES & present);
	}
	runs.positions[runs.size] = (uint16_t)data.size;
	for (size_t i = 0; i < runs.size; i++)
		next[runs.bytes[i]] += (uint16_t)(runs.positions[i + 1] - runs.positions[i]);
	for (size_t id = 0; id < TRACE_ID_COUNT; id++) {
		starts[id + 1] = (uint16_t)(starts[id] + next[id]);
		next[id] = starts[id];
	}
	for (size_t i = 0; i < runs.size; i++) {
		size_t first = runs.positions[i], end = runs.positions[i + 1];
		uint16_t *at = &next[runs.bytes[i]];

		copy_run(sorted, *at, &data, first, end);
		*at += (uint16_t)(end - first);
	}
}

static AVX512 ALWAYS_INLINE bool has_frame_of_zeros(__m512i frames)
{
	uint64_t halves = as_integer(_mm512_test_epi64_mask(frames, frames));

	return ((halves | halves >> 1) & 0x55) != 0x55;
}

AVX512 size_t tcsi_count_repeated_id_avx512(const uint8_t *bytes, size_t size, unsigned id)
{
	const __m512i one = _mm512_set1_epi16(1), own = each_byte((uint8_t)(id << 1 | 1));
	__m512i others = _mm512_setzero_si512(), counts = others, least = one;

	for (size_t at = 0; at < size; at += 64) {
		__m512i frames = _mm512_loadu_si512(bytes + at), ids = frames & one;

		others |= (frames ^ own) & _mm512_sub_epi16(_mm512_setzero_si512(), ids);
		counts = _mm512_add_epi16(counts, ids);
		least = _mm512_min_epu64(least,
					 frames | _mm512_shuffle_epi32(frames, _MM_PERM_BADC));
	}
	if (_mm512_mask_test_epi8_mask(EVEN_BYTES, others, others) ||
	    _mm512_testn_epi64_mask(least, least))
		return NOT_REPEATED;
	return (size_t)_mm512_reduce_add_epi32(_mm512_madd_epi16(counts, one));
}

AVX512 bool tcsi_tally_avx512(struct tally *tally, const uint8_t *bytes, size_t size)
{
	uint8_t ids[TALLIED_AT_ONCE / 2 + 32];
	uint16_t positions[TALLIED_AT_ONCE / 2 + 32];
	struct deformatted list = { ids, positions, 0 };
	size_t counted = 0, data = 0;
	struct tally own = *tally;

	for (size_t at = 0; at < size; at += 64) {
		__m512i frames = _mm512_loadu_si512(bytes + at);
		uint64_t places = id_places(frames);

		if (UNLIKELY(has_frame_of_zeros(frames)))
			return false;
		put_changes(&list, frames, places, data);
		data += (size_t)(4 * FRAME_DATA - __builtin_popcountll(places));
	}
	for (size_t i = 0; i < list.size; i++)
		if (!tally_knows(tally, ids[i]))
			return false;
	for (size_t i = 0; i < list.size; counted = positions[i++])
		tally_change(&own, ids[i], positions[i] - counted);
	tally_add(&own, data - counted);
	*tally = own;
	return true;
}
