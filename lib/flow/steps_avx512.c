// SPDX-License-Identifier: BSD-3-Clause
#include "flow/steps.h"

#include "protocol/quick.h"
#include "util/avx512.h"

#define RANGES_AT_ONCE 16
#define LISTED_RANGES 256
#define LIST_SIZE (LISTED_RANGES + GROUP_ATOMS + RANGES_AT_ONCE)

_Static_assert(sizeof(struct tcs_event) == sizeof(__m512i), "an event is written as one vector");

/* As in steps.c. */
struct range_list {
	uint32_t ranges[LIST_SIZE];
	uint32_t positions[LIST_SIZE]; /* of its atom in the window */
};

/* `positions` has those of the step's packets. */
static AVX512 ALWAYS_INLINE void list_ranges(struct range_list *list, size_t at,
					     const struct step *step, const uint32_t *numbers,
					     const uint16_t *positions)
{
	const __m512i later = _mm512_sllv_epi32(
		_mm512_set1_epi32(-1), _mm512_cvtepu8_epi32(_mm512_castsi512_si128(byte_places())));
	uint64_t ends = step_packet_ends(step, numbers);

	for (size_t end = at + step->summary.range_count;; ends >>= RANGES_AT_ONCE) {
		__m256i packets = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)positions));
		__m512i ended = _mm512_andnot_si512(later, _mm512_set1_epi32((int)ends));

		_mm512_storeu_si512(list->ranges + at, _mm512_loadu_si512(numbers));
		_mm512_storeu_si512(list->positions + at,
				    _mm512_permutexvar_epi32(_mm512_popcnt_epi32(ended),
							     _mm512_castsi256_si512(packets)));
		at += RANGES_AT_ONCE;
		if (!UNLIKELY(at < end))
			return;
		numbers += RANGES_AT_ONCE;
		positions += __builtin_popcount((uint16_t)ends);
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

		for (; step < end && count < LISTED_RANGES; count += step++->summary.range_count)
			list_ranges(&list, count, step, step_range_numbers(binding->table, step),
				    stream->positions + (step->packets - window));
		write_listed(event, model, compact, &list, count);
		event += count;
	}
}
