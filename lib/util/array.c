// SPDX-License-Identifier: BSD-3-Clause
#include "util/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/pages.h"

bool tcsi_array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = MAX(needed, *capacity ? *capacity * 2 : 8);
	void *items;

	if (wanted > SIZE_MAX / 2 / item_size)
		return false;
	memcpy(&items, items_pointer, sizeof(items));
	items = realloc(items, wanted * item_size);
	if (!items)
		return false;
	advise_huge_pages(items, wanted * item_size);
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

static uint64_t address_of(const void *item)
{
	return *(const uint64_t *)item;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(address_of(a), address_of(b));
}

/* For fewer items, clearing and summing the counters takes longer than comparing. */
#define FEWEST_FOR_RADIX 128
#define RANKED_BYTES 4096
#define DIGIT_BITS 11
#define DIGIT_MASK ((1U << DIGIT_BITS) - 1)

/* Copies the items in the order of one digit, and keeps the order of those with the same. */
static void distribute(char *to, const char *from, size_t count, size_t item_size, unsigned shift)
{
	const char *end = from + count * item_size;
	size_t places[DIGIT_MASK + 1] = { 0 }, place = 0, last_word = item_size - sizeof(uint64_t);

	for (const char *item = from; item < end; item += item_size)
		places[address_of(item) >> shift & DIGIT_MASK] += item_size;
	for (size_t digit = 0; digit <= DIGIT_MASK; digit++) {
		size_t size = places[digit];

		places[digit] = place;
		place += size;
	}
	for (const char *item = from; item < end; item += item_size) {
		size_t *next = &places[address_of(item) >> shift & DIGIT_MASK];

		/* A call of memcpy() would take longer than the copy. Only the last word can
		 * overlap. */
		for (size_t i = 0; i < last_word; i += sizeof(uint64_t))
			memcpy(to + *next + i, item + i, sizeof(uint64_t));
		memcpy(to + *next + last_word, item + last_word, sizeof(uint64_t));
		*next += item_size;
	}
}

/* From the lowest digit up, leaving out the bits that are the same in all addresses. */
static void radix_sort(char *items, char *spare, size_t count, size_t item_size, uint64_t varying)
{
	char *from = items, *to = spare;

	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		char *sorted = to;

		distribute(to, from, count, item_size, shift);
		varying &= ~((uint64_t)DIGIT_MASK << shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
}

/* Sorts the addresses by counting those before each, which takes no unpredictable branch. */
static void rank_sort(char *items, size_t count, size_t item_size)
{
	uint64_t addresses[FEWEST_FOR_RADIX];
	char spare[RANKED_BYTES];

	memcpy(spare, items, count * item_size);
	for (size_t i = 0; i < count; i++)
		addresses[i] = address_of(items + i * item_size);
	for (size_t i = 0; i < count; i++) {
		size_t rank = 0;

		for (size_t j = 0; j < i; j++)
			rank += addresses[j] <= addresses[i];
		for (size_t j = i + 1; j < count; j++)
			rank += addresses[j] < addresses[i];
		memcpy(items + rank * item_size, spare + i * item_size, item_size);
	}
}

void tcsi_sort_by_address(void *items, size_t count, size_t item_size)
{
	uint64_t varying = 0;
	bool is_sorted = true;
	char *spare;

	for (size_t i = 1; i < count; i++) {
		const char *item = (const char *)items + i * item_size;

		varying |= address_of(item - item_size) ^ address_of(item);
		is_sorted &= address_of(item - item_size) <= address_of(item);
	}
	if (is_sorted)
		return;
	if (count < FEWEST_FOR_RADIX && count * item_size <= RANKED_BYTES) {
		rank_sort(items, count, item_size);
		return;
	}
	spare = count < FEWEST_FOR_RADIX ? NULL : malloc(count * item_size);
	if (spare)
		radix_sort(items, spare, count, item_size, varying);
	else
		qsort(items, count, item_size, compare_addresses);
	free(spare);
}
