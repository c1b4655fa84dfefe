// SPDX-License-Identifier: BSD-3-Clause
#include "flow/cycle_shares.h"

#include <stdlib.h>

static uint64_t *sum_of(const struct cycle_claim *claim, size_t member)
{
	return (void *)((uint8_t *)table_entry(claim->table, claim->entry) + member);
}

/* Below these, a product with a fraction of 32 bits is as exact as a division. */
#define MOST_MULTIPLIED_PARTS (UINT64_C(1) << 16)
#define MOST_MULTIPLIED_CYCLES (UINT64_C(1) << 31)

/* The shares are those of even_share(). */
static void share_out(struct cycle_shares *shares, const struct source_claims *source,
		      uint64_t cycles)
{
	const struct cycle_claim *claim = source->claims.items, *end = claim + source->claims.count;
	uint64_t parts = source->instructions, done = 0, given = 0;
	size_t member = shares->member;

	if (parts < MOST_MULTIPLIED_PARTS && cycles < MOST_MULTIPLIED_CYCLES) {
		for (uint64_t each = (cycles << 32) / parts + 1; claim < end; claim++) {
			done += claim->instructions;
			*sum_of(claim, member) += (each * done >> 32) - given;
			given = each * done >> 32;
		}
	}
	for (; claim < end; claim++) {
		*sum_of(claim, member) +=
			even_share(cycles, done, done + claim->instructions, parts);
		done += claim->instructions;
	}
	shares->totals.cycles += cycles;
	shares->totals.counts++;
	shares->totals.instructions += done;
	shares->totals.uncounted -= done;
}

/* A count across a gap or a change of thread has cycles of code that is not seen here. */
bool tcsi_cycles_take(struct cycle_shares *shares, const struct tcs_event *event)
{
	struct source_claims *source = claims_of(shares, event->context->source);

	if (!source)
		return false;
	if (event->type == TCS_EVENT_GAP || event_changes_thread(event, source->context))
		forget_claims(source, false);
	source->context = event->context;
	if (event->type != TCS_EVENT_CYCLES)
		return true;
	if (event->cycles && source->whole && !source->instructions) {
		source->carried += event->cycles;
		return true;
	}
	if (event->cycles && source->whole)
		share_out(shares, source, source->carried + event->cycles);
	forget_claims(source, true);
	return true;
}

void tcsi_cycle_shares_clear(struct cycle_shares *shares)
{
	for (size_t i = 0; i < shares->sources.count; i++)
		free(((struct source_claims *)table_entry(&shares->sources, i))->claims.items);
	tcsi_table_clear(&shares->sources);
	shares->latest = NULL;
}
