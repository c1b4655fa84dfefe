// SPDX-License-Identifier: BSD-3-Clause
#include "flow/cycle_shares.h"

#include <stdlib.h>

/* A counter overflows long before this, so no count can cover more ranges. */
#define MOST_CLAIMS 65536

static void forget_claims(struct source_claims *source, bool whole)
{
	source->claims.count = source->instructions = source->carried = 0;
	source->whole = whole;
}

bool tcsi_cycles_claim(struct cycle_shares *shares, const struct tcs_source *source,
		       struct cycle_claim claim)
{
	struct source_claims *own =
		table_get_sized(&shares->sources, &source, sizeof(const void *));

	if (!own)
		return false;
	shares->totals.uncounted += claim.instructions;
	if (own->claims.count == MOST_CLAIMS)
		forget_claims(own, false);
	if (!own->whole)
		return true;
	own->instructions += claim.instructions;
	return ARRAY_PUSH(&own->claims, claim);
}

static void share_out(struct cycle_shares *shares, const struct source_claims *source,
		      uint64_t cycles)
{
	uint64_t done = 0;

	for (size_t i = 0; i < source->claims.count; i++) {
		const struct cycle_claim *claim = &source->claims.items[i];
		uint64_t *sum = (void *)((uint8_t *)table_entry(claim->table, claim->entry) +
					 shares->member);

		*sum += even_share(cycles, done, done + claim->instructions, source->instructions);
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
	struct source_claims *source =
		table_get_sized(&shares->sources, &event->context->source, sizeof(const void *));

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
}
