// SPDX-License-Identifier: BSD-3-Clause
/* A count's cycles go to its claims as exact division gives them, however large the numbers are. */
#include <inttypes.h>

#include "suite.h"

#include "flow/cycle_shares.h"

#define CLAIMS 16

struct sum {
	uint64_t key, cycles;
};

static void check_shares(const uint32_t *lengths, uint64_t cycles)
{
	struct cycle_shares shares = CYCLE_SHARES_FOR(struct sum, cycles);
	struct table sums = TABLE_OF(struct sum, uint64_t);
	struct tcs_source source = { 0 };
	struct tcs_context context = { .source = &source };
	struct tcs_event count = { .type = TCS_EVENT_CYCLES, .context = &context };
	uint64_t parts = 0, done = 0;
	bool ok = tcsi_cycles_take(&shares, &count);

	for (uint32_t i = 0; i < CLAIMS; parts += lengths[i++])
		ok = ok && tcsi_table_get(&sums, &(uint64_t){ i }) &&
		     cycles_claim(&shares, &source, (struct cycle_claim){ &sums, i, lengths[i] },
				  1);
	count.cycles = cycles;
	if (!ok || !tcsi_cycles_take(&shares, &count))
		ck_abort_msg("out of memory");
	for (size_t i = 0; i < CLAIMS; done += lengths[i++])
		if (((struct sum *)table_entry(&sums, i))->cycles !=
		    cycles * (done + lengths[i]) / parts - cycles * done / parts)
			ck_abort_msg("claim %zu, of %" PRIu64 " cycles in %" PRIu64 " instructions",
				     i, cycles, parts);
	tcsi_cycle_shares_clear(&shares);
	tcsi_table_clear(&sums);
}

START_TEST(shares_are_those_of_division)
{
	uint64_t random = (uint64_t)_i;

	for (int round = 0; round < 4000; round++) {
		uint32_t lengths[CLAIMS];

		for (size_t i = 0; i < CLAIMS; i++)
			lengths[i] = 1 + (uint32_t)random_below(&random, UINT64_C(1) << _i);
		check_shares(lengths, 1 + random_below(&random, UINT64_C(1) << round % 36));
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, shares_are_those_of_division, 0, 20);
}
