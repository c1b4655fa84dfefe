// SPDX-License-Identifier: BSD-3-Clause
/* Works out a list's addresses, eight at a time, although each builds on those before it. */
#include "protocol/groups_avx512.h"

#include "protocol/address_forms.h"

#define KEPT(kept, upper, middle, lower, thumb, size) (kept)
#define GIVEN(kept, upper, middle, lower, thumb, size) ((upper) | (middle) | (lower))
#define MOVED(kept, upper, middle, lower, thumb, size) ((middle) | (lower))
#define LOWER(kept, upper, middle, lower, thumb, size) (lower)
#define THUMB(kept, upper, middle, lower, thumb, size) (thumb)
#define COLUMN(X, aarch64)                                                                \
	{                                                                                 \
		SHORT_ADDRESS_FORMS(X), ADDRESS_32_FORMS(X, aarch64), ADDRESS_64_FORMS(X) \
	}

/* As in struct address_form. */
static const struct {
	_Alignas(64) uint64_t kept[2][8];
	uint64_t given[8], moved[8], lower[8], thumb[8];
} columns = { { COLUMN(KEPT, false), COLUMN(KEPT, true) },
	      COLUMN(GIVEN, true),
	      COLUMN(MOVED, true),
	      COLUMN(LOWER, true),
	      COLUMN(THUMB, true) };

static AVX512 ALWAYS_INLINE __m512i column(const uint64_t *rows, __m512i forms)
{
	return _mm512_permutexvar_epi64(forms, _mm512_load_si512(rows));
}

/*
 * Eight addresses in a row, from their payloads. Each is its own bits, and some kept from one of
 * the three before it. Doubling that reference three times leads every one into the eight `before`.
 */
static AVX512 ALWAYS_INLINE __m512i resolve(__m512i payloads, __m512i forms, __m512i before,
					    bool aarch64)
{
	const __m512i exact = _mm512_set1_epi64(EXACT_MATCH), all = _mm512_set1_epi64(-1);
	const __m512i lanes_before = _mm512_setr_epi64(-8, -7, -6, -5, -4, -3, -2, -1);
	__mmask8 has_payload = _mm512_cmplt_epu64_mask(forms, exact);
	__m512i lower = payloads & column(columns.lower, forms);
	__m512i own = _mm512_maskz_add_epi64(
		has_payload,
		_mm512_add_epi64(payloads & column(columns.given, forms),
				 payloads & column(columns.moved, forms)),
		_mm512_add_epi64(lower, lower) | column(columns.thumb, forms));
	__m512i kept =
		_mm512_permutex2var_epi64(_mm512_load_si512(columns.kept[aarch64]), forms, all);
	__m512i from = _mm512_sub_epi64(_mm512_setr_epi64(-1, 0, 1, 2, 3, 4, 5, 6),
					_mm512_subs_epu8(forms, exact));

#pragma GCC unroll 3
	for (int round = 0; round < 3; round++) {
		own |= _mm512_permutex2var_epi64(own, from, _mm512_setzero_si512()) & kept;
		kept &= _mm512_permutex2var_epi64(kept, from, all);
		from = _mm512_permutex2var_epi64(from, from, lanes_before);
	}
	return own | (_mm512_permutexvar_epi64(from, before) & kept);
}

AVX512 void tcsi_resolve_addresses_avx512(struct group_list *list, const uint8_t *forms,
					  size_t count, bool aarch64)
{
	uint64_t *addresses = list->addresses + 3;
	__m512i eight = _mm512_maskz_expandloadu_epi64(0xe0, list->addresses);

	for (size_t i = 0; i < count; i += 8) {
		eight = resolve(_mm512_loadu_si512(addresses + i),
				_mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)(forms + i))),
				eight, aarch64);
		_mm512_storeu_si512(addresses + i, eight);
	}
}
