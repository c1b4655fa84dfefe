// SPDX-License-Identifier: BSD-3-Clause
#include "protocol/groups_avx512.h"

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
		starts = follow_chain(groups.next, &entry, 5);
		store_places(list->starts + count, low_half(starts), at);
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

AVX512 void tcsi_list_groups_avx512(struct group_list *list, const uint8_t *bytes, size_t size,
				    bool aarch64)
{
	uint8_t packets[GROUP_ROOM], forms[GROUP_ROOM];

	find_groups(list, packets, bytes, size);
	tcsi_resolve_addresses_avx512(list, forms, read_groups(list, packets, bytes, forms),
				      aarch64);
}
