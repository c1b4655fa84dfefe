// SPDX-License-Identifier: BSD-3-Clause
/* An item is a group up to its address, an address without atoms before it, or a timing packet. */
#include "protocol/groups_avx512.h"

static AVX512 ALWAYS_INLINE __mmask64 equal(__m512i bytes, uint8_t value)
{
	return _mm512_cmpeq_epi8_mask(bytes, each_byte(value));
}

static AVX512 ALWAYS_INLINE __mmask64 at_most(__m512i bytes, uint8_t most)
{
	return _mm512_cmple_epu8_mask(bytes, each_byte(most));
}

static AVX512 ALWAYS_INLINE __m512i keep(__mmask64 kept, __m512i bytes)
{
	/* Merging spares some processors a wait for the register's last value. */
	return _mm512_mask_compress_epi8(bytes, kept, bytes);
}

/* For each byte: the length, up to 5, of a field with continuation bits that begins there. */
static AVX512 ALWAYS_INLINE __m512i field_lengths(__m512i bytes)
{
	__m512i one = _mm512_mask_add_epi8(byte_places(), _mm512_movepi8_mask(bytes), byte_places(),
					   each_byte(1));
	__m512i two = pick(one, one);

	return _mm512_sub_epi8(pick(two, two), _mm512_sub_epi8(byte_places(), each_byte(1)));
}

/* Which packets the parser's state allows: each is all ones, or 0. */
struct allowed {
	__mmask64 timestamps, cycles, commits;
};

/* For each byte: the size of a short timing packet or a marker that begins there, or else 0. */
static AVX512 ALWAYS_INLINE __m512i timing_sizes(__m512i headers, struct allowed allowed)
{
	__m512i lengths = field_lengths(headers),
		after = _mm512_add_epi8(byte_places(), each_byte(1));
	__m512i first = pick(lengths, after), second = pick(lengths, _mm512_add_epi8(after, first));
	__mmask64 has_time = allowed.timestamps & at_most(first, 4);
	__mmask64 is_long = allowed.cycles & equal(headers, ETM4_HEADER_LONG_CYCLE_COUNT);
	__mmask64 has_one = (equal(headers, ETM4_HEADER_TIMESTAMP) & has_time) |
			    (is_long & ~allowed.commits & at_most(first, 2));
	__mmask64 has_two =
		((equal(headers, ETM4_HEADER_TIMESTAMP + 1) & has_time & allowed.cycles) |
		 (is_long & allowed.commits & at_most(first, 1))) &
		at_most(second, 2);
	__mmask64 is_one_byte = (allowed.cycles & equal(headers & each_byte(0xf0), 0x10)) |
				equal(headers, ETM4_HEADER_TIMESTAMP_MARKER);
	__mmask64 is_two_bytes =
		allowed.cycles & equal(headers | each_byte(1), ETM4_HEADER_CYCLES_NEAR_DEPTH);
	__m512i sizes = _mm512_maskz_add_epi8(has_one | has_two, first, each_byte(1));

	sizes = _mm512_mask_add_epi8(sizes, has_two, sizes, second);
	sizes = _mm512_mask_mov_epi8(sizes, is_one_byte, each_byte(1));
	return _mm512_mask_mov_epi8(sizes, is_two_bytes, each_byte(2));
}

/* For each byte of a vector, as if an item began there. */
struct possible_items {
	__m512i headers;
	__m512i next; /* its end; or the byte's own place, if none can begin */
	__m512i after_atoms;
	__m512i forms; /* of the address there */
};

static AVX512 ALWAYS_INLINE struct possible_items possible_items(const uint8_t *bytes, size_t size,
								 struct allowed allowed)
{
	__m512i headers = _mm512_loadu_si512(bytes), after_atoms = ends_of_atoms(bytes);
	__m512i forms, sizes = address_sizes(bytes, &forms);

	sizes = pick(sizes, after_atoms) | timing_sizes(headers, allowed);
	return (struct possible_items){ headers,
					_mm512_mask_add_epi8(
						byte_places(),
						_bzhi_u64(UINT64_MAX, (unsigned)MIN(size, STRIDE)),
						after_atoms, sizes),
					after_atoms, pick(forms, after_atoms) };
}

/* How far a list has come. */
struct listing {
	size_t groups, addresses, timing;
	uint64_t lacks_address; /* 1 if the last group has none yet */
	uint8_t packets[GROUP_ROOM]; /* of atoms, by group */
	uint8_t forms[GROUP_ROOM]; /* by address */
};

/* A bit for each of a vector's items. */
struct kinds {
	uint64_t groups, addresses, timing;
};

/*
 * Gives each lone address to the group before it. Returns the bits of the items before the first
 * that has no such group, or all.
 */
static AVX512 ALWAYS_INLINE uint64_t pair_addresses(struct group_list *list,
						    struct listing *listing, struct kinds kinds)
{
	/* The bits below are of these items alone. */
	uint64_t either = kinds.groups | kinds.addresses;
	uint64_t groups = _pext_u64(kinds.groups, either),
		 addresses = _pext_u64(kinds.addresses, either);
	uint64_t lone = addresses & ~groups;
	uint64_t lacking = (groups & ~addresses) << 1 | listing->lacks_address;
	uint64_t unpaired = lone & ~lacking;

	if (listing->groups)
		list->forms[listing->groups - 1] &= (uint8_t)((lone & 1) - 1);
	_mm256_storeu_si256(
		(void *)(list->forms + listing->groups),
		_mm256_movm_epi8((__mmask32)_pext_u64(~(addresses | lone >> 1), groups)));
	listing->lacks_address = lacking >> __builtin_popcountll(either) & 1;
	return _pdep_u64(unpaired & -unpaired, either) - 1;
}

/* Fills in all but keys and values, for the items in `taken`. Returns those that it did take. */
static AVX512 ALWAYS_INLINE uint64_t add_items(struct group_list *list, struct listing *listing,
					       const struct possible_items *items, __m512i starts,
					       uint64_t taken, size_t at)
{
	__m512i headers = pick(items->headers, starts), forms = pick(items->forms, starts);
	__m512i after_atoms = pick(items->after_atoms, starts), timing_starts, groups_before;
	struct kinds kinds = { taken & ~at_most(headers, ETM4_HEADER_FIRST_ATOM - 1),
			       taken & ~equal(forms, NO_ADDRESS), taken & at_most(headers, 0x1f) };

	taken &= pair_addresses(list, listing, kinds);
	kinds = (struct kinds){ kinds.groups & taken, kinds.addresses & taken,
				kinds.timing & taken };
	store_places(list->starts + listing->groups, low_half(keep(kinds.groups, starts)), at);
	_mm256_storeu_si256((void *)(listing->packets + listing->groups),
			    low_half(keep(kinds.groups, _mm512_sub_epi8(after_atoms, starts))));
	store_places(list->address_starts + listing->addresses,
		     low_half(keep(kinds.addresses, after_atoms)), at);
	_mm256_storeu_si256((void *)(listing->forms + listing->addresses),
			    low_half(keep(kinds.addresses, forms)));
	timing_starts = keep(kinds.timing, starts);
	groups_before = _mm512_sub_epi8(
		keep(_pext_u64(kinds.timing, kinds.timing | kinds.groups), byte_places()),
		byte_places());
	store_places(list->timing.starts + listing->timing, low_half(timing_starts), at);
	store_places(list->timing.starts + listing->timing + 32,
		     _mm512_extracti64x4_epi64(timing_starts, 1), at);
	store_places(list->timing.groups + listing->timing, low_half(groups_before),
		     listing->groups);
	store_places(list->timing.groups + listing->timing + 32,
		     _mm512_extracti64x4_epi64(groups_before, 1), listing->groups);
	listing->groups += (size_t)__builtin_popcountll(kinds.groups);
	listing->addresses += (size_t)__builtin_popcountll(kinds.addresses);
	listing->timing += (size_t)__builtin_popcountll(kinds.timing);
	return taken;
}

/* Returns where the list ends. */
static AVX512 ALWAYS_INLINE size_t find_items(struct group_list *list, struct listing *listing,
					      const uint8_t *bytes, size_t size,
					      struct allowed allowed)
{
	struct possible_items ahead = possible_items(bytes, size, allowed);
	__m512i entry = _mm512_setzero_si512();

	for (size_t at = 0;; at += STRIDE) {
		struct possible_items items = ahead;
		uint64_t found, taken;
		__m512i starts;
		uint8_t end;

		/* Each step waits for the one before, so two vectors are worked on at once. */
		ahead = possible_items(bytes + at + STRIDE, size - at - STRIDE, allowed);
		starts = follow_chain(items.next, &entry, 6);
		found = _mm512_cmpneq_epi8_mask(starts, entry);
		taken = add_items(list, listing, &items, starts, found, at);
		end = (uint8_t)_mm256_cvtsi256_si32(low_half(entry));
		if (UNLIKELY(taken != found))
			return at + (uint8_t)_mm256_cvtsi256_si32(low_half(keep(~taken, starts)));
		if (size - at <= STRIDE || end < STRIDE ||
		    listing->timing + STRIDE + 64 > GROUP_ROOM)
			return at + end;
		entry = _mm512_sub_epi8(entry, each_byte(STRIDE));
	}
}

AVX512 void tcsi_find_groups_with_timing_avx512(struct group_list *list, const uint8_t *bytes,
						size_t size, const struct etm4_parser *parser)
{
	/* The first timestamp after a sync has all of its bits. */
	const struct allowed allowed = { -(uint64_t)parser->has_timestamp,
					 -(uint64_t)parser->counts_cycles,
					 -(uint64_t)parser->cycles_commit };
	struct listing listing;
	size_t end;

	listing.groups = listing.addresses = listing.timing = listing.lacks_address = 0;
	end = find_items(list, &listing, bytes, size, allowed);
	list->starts[listing.groups] = (uint16_t)end;
	list->count = listing.groups;
	list->timing.count = listing.timing;
	for (size_t i = 0, count = listing.groups; i < count; i++)
		list->keys[i] = packet_key(bytes + list->starts[i], listing.packets[i]);
	for (size_t i = 0, count = listing.addresses; i < count; i++)
		list->addresses[3 + i] = load64(bytes + list->address_starts[i] + 1);
	tcsi_resolve_addresses_avx512(list, listing.forms, listing.addresses, parser->aarch64);
}
