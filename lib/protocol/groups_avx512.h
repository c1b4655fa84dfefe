/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PROTOCOL_GROUPS_AVX512_H
#define TCS_PROTOCOL_GROUPS_AVX512_H

/* What the lists with and without timing packets share. */

#include "protocol/groups.h"
#include "protocol/quick.h"
#include "util/avx512.h"

/* A group that begins in this many bytes of a vector also ends in it. */
#define STRIDE (64 - QUICK_LOOKAHEAD)

/* The forms below this are the rows of address_forms.h. */
#define EXACT_MATCH 8
#define NONE ((char)NO_ADDRESS)

static AVX512 ALWAYS_INLINE __m512i pick(__m512i table, __m512i places)
{
	return _mm512_permutexvar_epi8(places, table);
}

/* For each byte as a header: its packet's form and size, which is 0 unless it is a plain address.
 */
static AVX512 ALWAYS_INLINE __m512i address_sizes(const uint8_t *bytes, __m512i *forms)
{
	const __m128i form_of = _mm_setr_epi8(EXACT_MATCH, EXACT_MATCH + 1, EXACT_MATCH + 2, NONE,
					      NONE, 0, 2, NONE, NONE, NONE, 4, 5, NONE, 6, 7, NONE);
	const __m128i size_of = _mm_setr_epi8(2, 3, 2, 3, 5, 5, 9, 9, 1, 1, 1, 0, 0, 0, 0, 0);
	__m512i index =
		_mm512_sub_epi8(_mm512_loadu_si512(bytes), each_byte(ETM4_HEADER_EXACT_MATCH));
	__m512i form = _mm512_mask_shuffle_epi8(each_byte(NO_ADDRESS),
						_mm512_cmplt_epu8_mask(index, each_byte(16)),
						_mm512_broadcast_i32x4(form_of), index);
	__mmask64 has_second_byte = _mm512_mask_cmplt_epu8_mask(
		_mm512_movepi8_mask(_mm512_loadu_si512(bytes + 1)), form, each_byte(4));

	*forms = _mm512_mask_add_epi8(form, has_second_byte, form, each_byte(1));
	return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(size_of), *forms);
}

/* For each byte: the place after the packets of atoms that begin there. */
static AVX512 ALWAYS_INLINE __m512i ends_of_atoms(const uint8_t *bytes)
{
	__mmask64 atoms = _mm512_cmpge_epu8_mask(_mm512_loadu_si512(bytes),
						 each_byte(ETM4_HEADER_FIRST_ATOM));
	__m512i one = _mm512_mask_add_epi8(byte_places(), atoms & UINT64_MAX >> 1, byte_places(),
					   each_byte(1));
	__m512i two = pick(one, one), four = pick(two, two);

	return _mm512_min_epu8(pick(four, four),
			       _mm512_add_epi8(byte_places(), each_byte(GROUP_PACKETS)));
}

/*
 * `next` leads from each byte to the end of a group that would begin there. Returns where it leads
 * from `entry` in 0, 1, 2 and more steps, and moves `entry` on by 2 to the power of `rounds`.
 */
static AVX512 ALWAYS_INLINE __m512i follow_chain(__m512i next, __m512i *entry, size_t rounds)
{
	static const uint64_t has_bit[] = { 0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc,
					    0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00,
					    0xffff0000ffff0000, 0xffffffff00000000 };
	__m512i places = *entry;

#pragma GCC unroll 6
	for (size_t bit = 0; bit < rounds; bit++) {
		places = _mm512_mask_permutexvar_epi8(places, has_bit[bit], places, next);
		next = pick(next, next);
	}
	*entry = pick(next, *entry);
	return places;
}

/* Stores 32 places of the vector at byte `at` as places in the list. */
static AVX512 ALWAYS_INLINE void store_places(uint16_t *to, __m256i places, size_t at)
{
	_mm512_storeu_si512(
		to, _mm512_add_epi16(_mm512_cvtepu8_epi16(places), _mm512_set1_epi16((short)at)));
}

/* Turns the payloads that stand in place of the list's addresses into those. */
void tcsi_resolve_addresses_avx512(struct group_list *list, const uint8_t *forms, size_t count,
				   bool aarch64);

#endif
