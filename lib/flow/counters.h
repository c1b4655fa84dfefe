/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_COUNTERS_H
#define TCS_FLOW_COUNTERS_H

#include "flow/blocks.h"
#include "flow/context.h"

/* One context's use of one mapping. The blocks are shared; the counts are its own. */
struct binding {
	const struct context *context;
	const struct tcs_mapping *mapping;
	struct block_table *table;
	ARRAY(uint64_t) counts; /* by edge */
};

/*
 * For a reader that needs only calls and returns. Ranges that follow each other by direct jumps
 * become one, with the start of the first, the end of the last and the count of all.
 */
struct joiner {
	/* Whether these two may. */
	bool (*allows)(void *data, const struct tcs_range *from, const struct tcs_range *to);
	void *data;
};

struct jump {
	const struct binding *binding;
	uint32_t edge;
};

/* The bindings of one worker. */
struct counters {
	struct table *block_cache;
	struct table *count_table;
	struct table bindings;
	size_t size; /* of all counts, in bytes */
	size_t limit; /* beyond this they are moved to the count table, so that many threads fit */
	ARRAY(struct jump) jumps; /* that are not joined until the joiner has been asked */
};

void tcsi_counters_init(struct counters *counters, struct table *block_cache,
			struct table *count_table);
void tcsi_counters_clear(struct counters *counters);

/* `rules` is a span without its code. NULL when memory runs out. */
struct binding *tcsi_counters_bind(struct counters *counters, const struct context *context,
				   const struct tcs_mapping *mapping, struct code_span rules);

/* Gives a binding a count for every edge of its table. Other bindings may lose theirs. */
bool tcsi_counters_cover(struct counters *counters, struct binding *binding);

void tcsi_counters_join(struct counters *counters, const struct joiner *joiner);

/* Forgets what was counted, and leaves the bindings usable. */
void tcsi_counters_zero(struct counters *counters);

/* These move all counts to the count table. The second also frees their memory. */
bool tcsi_counters_collect(struct counters *counters);
bool tcsi_counters_drain(struct counters *counters);

#endif
