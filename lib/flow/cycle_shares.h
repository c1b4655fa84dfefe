/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_CYCLE_SHARES_H
#define TCS_FLOW_CYCLE_SHARES_H

/* Shares each cycle count evenly among the instructions since the count before it. */

#include <tracecs/event.h>

#include "util/array.h"
#include "util/table.h"

/* What has been shared out. */
struct cycle_totals {
	uint64_t cycles, counts, instructions;
	uint64_t uncounted; /* instructions that got no share */
};

/* Code that waits for its cycles. They go to a member of an entry of a table. */
struct cycle_claim {
	struct table *table;
	uint32_t entry, instructions;
};

struct source_claims {
	const struct tcs_source *source;
	const struct tcs_context *context; /* of its last event */
	ARRAY(struct cycle_claim) claims;
	uint64_t ranges, instructions; /* of those */
	uint64_t carried; /* counts with no instruction before them */
	bool whole; /* every instruction since the last count has a claim */
};

struct cycle_shares {
	size_t member; /* the offset of the uint64_t in an entry */
	struct table sources;
	struct source_claims *latest; /* the last of those that was used; or NULL */
	struct cycle_totals totals;
};

#define CYCLE_SHARES_FOR(entry_type, name)                  \
	((struct cycle_shares){ offsetof(entry_type, name), \
				.sources = TABLE_OF(struct source_claims, const void *) })

/* A counter overflows long before this, so no count can cover more ranges. */
#define MOST_COUNTED_RANGES 65536

static inline void forget_claims(struct source_claims *source, bool whole)
{
	source->claims.count = source->ranges = source->instructions = source->carried = 0;
	source->whole = whole;
}

/* NULL when memory runs out. */
static inline struct source_claims *claims_of(struct cycle_shares *shares,
					      const struct tcs_source *source)
{
	if (!shares->latest || shares->latest->source != source)
		shares->latest = tcsi_table_get(&shares->sources, &source);
	return shares->latest;
}

/* Takes note of code that has run. True if it will get a share, and so needs claims. */
static inline bool cycles_take_code(struct cycle_shares *shares, struct source_claims *source,
				    size_t ranges, uint64_t instructions)
{
	shares->totals.uncounted += instructions;
	source->ranges += ranges;
	if (UNLIKELY(source->ranges > MOST_COUNTED_RANGES))
		forget_claims(source, false);
	source->instructions += source->whole ? instructions : 0;
	return source->whole;
}

/* A claim may stand for several ranges, and then gets the sum of their shares. False without
 * memory. */
static inline bool cycles_claim(struct cycle_shares *shares, const struct tcs_source *source,
				struct cycle_claim claim, size_t ranges)
{
	struct source_claims *own = claims_of(shares, source);

	return own && (!cycles_take_code(shares, own, ranges, claim.instructions) ||
		       ARRAY_PUSH(&own->claims, claim));
}

/* Takes every event that runs no code. False when memory runs out. */
bool tcsi_cycles_take(struct cycle_shares *shares, const struct tcs_event *event);

/* It keeps the totals. */
void tcsi_cycle_shares_clear(struct cycle_shares *shares);

/* A change to the very same context means that threads which are not selected ran in between. */
static inline bool event_changes_thread(const struct tcs_event *event,
					const struct tcs_context *before)
{
	return event->type == TCS_EVENT_CONTEXT && before &&
	       (before == event->context || before->tid != event->context->tid);
}

/* What falls to the parts from `first` up to `end`. The shares of all parts add up exactly. */
static inline uint64_t even_share(uint64_t whole, uint64_t first, uint64_t end, uint64_t parts)
{
	uint64_t rest = whole % parts;

	return whole / parts * (end - first) + rest * end / parts - rest * first / parts;
}

#endif
