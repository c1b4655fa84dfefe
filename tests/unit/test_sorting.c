// SPDX-License-Identifier: BSD-3-Clause
/* Sorting by address, in each of its ways. */
#include "suite.h"

#include "util/array.h"

static const size_t lengths[] = { 2, 9, 127, 128, 5000 };

/* The bits in which addresses differ. They need odd and even numbers of passes. */
static const uint64_t masks[] = {
	0, 0x7, 0xffffc, 0xffff000000fff000, UINT64_C(1) << 63, UINT64_MAX
};

struct item {
	uint64_t address;
	uint64_t number;
	uint64_t original; /* its address again */
};

START_TEST(equal_addresses_keep_their_order)
{
	ARRAY(struct item) list = { 0 };
	size_t length = lengths[(size_t)_i / COUNT_OF(masks)];
	uint64_t state = 1;

	ck_assert(ARRAY_RESERVE(&list, length));
	while (list.count < length) {
		uint64_t high = random_below(&state, UINT64_C(1) << 32);
		uint64_t address = (high << 32 | random_below(&state, UINT64_C(1) << 32)) &
				   masks[(size_t)_i % COUNT_OF(masks)];

		list.items[list.count] = (struct item){ address, list.count, address };
		list.count++;
	}
	SORT_BY_ADDRESS(&list);
	for (size_t i = 1; i < length; i++) {
		const struct item *a = &list.items[i - 1], *b = &list.items[i];

		if (b->address != b->original || FIRST_ORDER(COMPARE(a->address, b->address),
							     COMPARE(a->number, b->number)) >= 0)
			ck_abort_msg("item %zu is out of order", i);
	}
	free(list.items);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, equal_addresses_keep_their_order, 0,
			    COUNT_OF(masks) * COUNT_OF(lengths));
}
