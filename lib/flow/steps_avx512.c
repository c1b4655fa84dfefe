// SPDX-License-Identifier: BSD-3-Clause
#include "flow/steps.h"

#include "protocol/quick.h"
#include "util/avx512.h"

#define RANGES_AT_ONCE 32
#define LISTED_RANGES 256

_Static_assert(sizeof(struct tcs_event) == sizeof(__m512i), "an event is written as one vector");

/* As in steps.c. */
struct range_list {
	uint32_t ranges[LISTED_RANGES + 2 * RANGES_AT_ONCE];
	uint32_t positions[LISTED_RANGES + 2 * RANGES_AT_ONCE]; /* of its atom in the window */
};

/* `positions` has those of the packets, and `ends` a bit at each packet's last atom. */
static AVX512 ALWAYS_INLINE void list_32(struct range_list *list, size_t at,
					 const uint32_t *numbers, uint32_t ends,
					 const uint16_t *positions)
{
	__m512i atoms = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	__m512i packets = _mm512_castsi256_si512(
		_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)positions)));

#pragma GCC unroll 2
	for (size_t i = 0; i < RANGES_AT_ONCE; i += 16) {
		__m512i later = _mm512_sllv_epi32(_mm512_set1_epi32(-1), atoms);
		__m512i packet = _mm512_popcnt_epi32(
			_mm512_andnot_si512(later, _mm512_set1_epi32((int)ends)));

		_mm512_storeu_si512(list->ranges + at + i, _mm512_loadu_si512(numbers + i));
		_mm512_storeu_si512(list->positions + at + i,
				    _mm512_permutexvar_epi32(packet, packets));
		atoms = _mm512_add_epi32(atoms, _mm512_set1_epi32(16));
	}
}

#define WORD_OF(member) (offsetof(struct tcs_event, member) / sizeof(uint32_t))

static AVX512 ALWAYS_INLINE void write_listed(struct tcs_event *event, __m512i model,
					      const struct compact_range *ranges,
					      const struct range_list *list, size_t count)
{
	/* Where the four words of a compact range go. */
	const __mmask16 words =
		1 << WORD_OF(range.start) | 1 << WORD_OF(range.end) | 3 << WORD_OF(range.count);
	const __m512i layout = _mm512_maskz_expand_epi32(
		words, _mm512_castsi128_si512(_mm_setr_epi32(0, 1, 2, 3)));

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		__m512i own = _mm512_maskz_permutexvar_epi32(
			words, layout,
			_mm512_castsi128_si512(
				_mm_loadu_si128((const void *)&ranges[list->ranges[i]])));

		own = _mm512_mask_set1_epi32(own, 1 << WORD_OF(offset), (int)list->positions[i]);
		_mm512_storeu_si512(event + i, _mm512_add_epi64(own, model));
	}
}

AVX512 void tcsi_write_ranges_avx512(struct tcs_event *event, const struct binding *binding,
				     const struct stream *stream, const struct step *step,
				     const struct step *end)
{
	const struct compact_range *compact = binding->table->compact.items;
	const uint32_t window = (uint32_t)(uintptr_t)(stream->data + stream->carried);
	const long long base = (long long)span_base(binding->mapping);
	const __m512i model =
		_mm512_setr_epi64(TCS_EVENT_RANGE, (long long)stream->window_offset,
				  (long long)(uintptr_t)&binding->context->public, base, base,
				  (long long)(uintptr_t)binding->mapping, 0, 0);
	struct range_list list;

	while (step < end) {
		size_t count = 0;

		for (; step < end && count < LISTED_RANGES; count += step++->summary.range_count) {
			const uint16_t *positions = stream->positions + (step->packets - window);
			const uint32_t *numbers = step_range_numbers(binding->table, step);
			uint64_t ends = step_packet_ends(step, numbers);

			list_32(&list, count, numbers, (uint32_t)ends, positions);
			if (UNLIKELY(step->summary.range_count > RANGES_AT_ONCE))
				list_32(&list, count + RANGES_AT_ONCE, numbers + RANGES_AT_ONCE,
					(uint32_t)(ends >> RANGES_AT_ONCE),
					positions + __builtin_popcount((uint32_t)ends));
		}
		write_listed(event, model, compact, &list, count);
		event += count;
	}
}
