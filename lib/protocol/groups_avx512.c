// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/groups.h"

#include "protocol/address_forms.h"
#include "protocol/quick.h"
#include "util/avx512.h"

/* A group that begins in this many bytes of a vector also ends in it. */
#define STRIDE (64 - QUICK_LOOKAHEAD)

/* The forms below this are the rows of address_forms.h. */
#define EXACT_MATCH 8
#define NONE ((char)NO_ADDRESS)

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
 * from `entry` in 0, 1, ... 31 steps, and moves `entry` to where it leads in 32.
 */
static AVX512 ALWAYS_INLINE __m512i follow_chain(__m512i next, __m512i *entry)
{
	static const uint32_t has_bit[] = { 0xaaaaaaaa, 0xcccccccc, 0xf0f0f0f0, 0xff00ff00,
					    0xffff0000 };
	__m512i places = *entry;

#pragma GCC unroll 5
	for (size_t bit = 0; bit < COUNT_OF(has_bit); bit++) {
		places = _mm512_mask_permutexvar_epi8(places, has_bit[bit], places, next);
		next = pick(next, next);
	}
	*entry = pick(next, *entry);
	return places;
}

/* For each byte of a vector, as if a group began there. */
struct possible_groups {
	__m512i next; /* its end; or the byte's own place, if none can begin */
	__m512i packets; /* of atoms */
	__m512i forms;
};

static AVX512 ALWAYS_INLINE struct possible_groups possible_groups(const uint8_t *bytes,
								   size_t size)
{
	__m512i forms, sizes = address_sizes(bytes, &forms), headers = ends_of_atoms(bytes);
	__mmask64 begins = _mm512_mask_cmpneq_epi8_mask(
		_bzhi_u64(UINT64_MAX, (unsigned)MIN(size, STRIDE)), headers, byte_places());

	return (struct possible_groups){
		_mm512_mask_add_epi8(byte_places(), begins, headers, pick(sizes, headers)),
		_mm512_sub_epi8(headers, byte_places()), pick(forms, headers)
	};
}

/* Fills in the count, starts and forms, and each group's number of packets of atoms. */
static AVX512 ALWAYS_INLINE void find_groups(struct group_list *list, uint8_t *packets,
					     const uint8_t *bytes, size_t size)
{
	struct possible_groups ahead = possible_groups(bytes, size);
	__m512i entry = _mm512_setzero_si512();
	size_t count = 0;

	for (size_t at = 0;; at += STRIDE) {
		struct possible_groups groups = ahead;
		__m512i starts;

		/* Each step waits for the one before, so two vectors are worked on at once. */
		ahead = possible_groups(bytes + at + STRIDE, size - at - STRIDE);
		starts = follow_chain(groups.next, &entry);
		_mm512_storeu_si512(list->starts + count,
				    _mm512_add_epi16(_mm512_cvtepu8_epi16(low_half(starts)),
						     _mm512_set1_epi16((short)at)));
		_mm256_storeu_si256((void *)(list->forms + count),
				    low_half(pick(groups.forms, starts)));
		_mm256_storeu_si256((void *)(packets + count),
				    low_half(pick(groups.packets, starts)));
		count += (size_t)__builtin_popcount(
			_mm256_cmpneq_epi8_mask(low_half(starts), low_half(entry)));
		if (size - at <= STRIDE || (uint8_t)_mm256_cvtsi256_si32(low_half(entry)) < STRIDE)
			break;
		entry = _mm512_sub_epi8(entry, each_byte(STRIDE));
	}
	list->count = count;
}

/* Eight values that lie `step` bytes apart, the low byte of each in all bytes of a lane. */
static AVX512 ALWAYS_INLINE __m512i spread(const void *values, unsigned step)
{
	__m512i lanes = _mm512_srli_epi64(byte_places() & each_byte(0x38), step == 1 ? 3 : 2);

	return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(values)), lanes);
}

/*
 * Fills in the keys, and puts each address's payload in its place and its form in `forms`. Returns
 * how many addresses there are, or a few more.
 */
static AVX512 ALWAYS_INLINE size_t read_groups(struct group_list *list, const uint8_t *packets,
					       const uint8_t *bytes, uint8_t *forms)
{
	const __m512i in_lane = byte_places() & each_byte(7);
	size_t addresses = 0;

	/* Eight groups lie within two vectors. */
	for (size_t i = 0, count = list->count; i < count; i += 8) {
		const uint8_t *first = bytes + list->starts[i];
		__m512i low = _mm512_loadu_si512(first), high = _mm512_loadu_si512(first + 64);
		__m512i starts = spread(list->starts + i, 2), headers, payloads, atoms;
		__m128i own_forms = _mm_loadl_epi64((void *)(list->forms + i));
		__mmask8 has_address =
			(__mmask8)_mm_cmpneq_epi8_mask(own_forms, _mm_set1_epi8(NONE));

		starts = _mm512_sub_epi8(starts, each_byte((uint8_t)list->starts[i]));
		headers = _mm512_add_epi8(_mm512_add_epi8(spread(packets + i, 1), in_lane), starts);
		atoms = _mm512_sub_epi8(headers, each_byte(8));
		payloads =
			_mm512_permutex2var_epi8(low, _mm512_add_epi8(headers, each_byte(1)), high);
		_mm512_storeu_si512(list->keys + i, _mm512_maskz_permutex2var_epi8(
							    _mm512_cmpge_epi8_mask(atoms, starts),
							    low, atoms, high));
		/* Merging spares some processors a wait for the register's last value. */
		_mm512_storeu_si512(list->addresses + 3 + addresses,
				    _mm512_mask_compress_epi64(payloads, has_address, payloads));
		_mm_storeu_si128((void *)(forms + addresses),
				 _mm_mask_compress_epi8(own_forms, has_address, own_forms));
		addresses += (size_t)__builtin_popcount(has_address);
	}
	return addresses;
}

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

AVX512 void tcsi_list_groups_avx512(struct group_list *list, const uint8_t *bytes, size_t size,
				    bool aarch64)
{
	uint8_t packets[GROUP_ROOM], forms[GROUP_ROOM];
	uint64_t *addresses = list->addresses + 3;
	__m512i eight;
	size_t count;

	find_groups(list, packets, bytes, size);
	count = read_groups(list, packets, bytes, forms);
	eight = _mm512_maskz_expandloadu_epi64(0xe0, list->addresses);
	for (size_t i = 0; i < count; i += 8) {
		eight = resolve(_mm512_loadu_si512(addresses + i),
				_mm512_cvtepu8_epi64(_mm_loadl_epi64((void *)(forms + i))), eight,
				aarch64);
		_mm512_storeu_si512(addresses + i, eight);
	}
}
