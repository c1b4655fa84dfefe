/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_COUNTERS_H
#define TCS_FLOW_COUNTERS_H

#include "flow/context.h"
#include "flow/paths.h"

/* One context's use of one mapping. The paths are shared; the counts are its own. */
struct binding {
	const struct context *context;
	const struct tcs_mapping *mapping;
	struct path_table *table;
	ARRAY(uint64_t) counts; /* by path */
};

/* The bindings of one worker. */
struct counters {
	struct path_cache *paths;
	struct table *count_table;
	struct table bindings;
	size_t size; /* of all counts, in bytes */
	size_t limit; /* beyond this they are moved to the count table, so that many threads fit */
};

void tcsi_counters_init(struct counters *counters, struct path_cache *paths,
			struct table *count_table);
void tcsi_counters_clear(struct counters *counters);

/* NULL when memory runs out. */
struct binding *tcsi_counters_bind(struct counters *counters, const struct context *context,
				   const struct tcs_mapping *mapping, bool waits_are_branches);

bool tcsi_counters_grow(struct counters *counters, struct binding *binding);

/* Gives a binding a count for every path of its table. Other bindings may lose theirs. */
static inline bool counters_cover(struct counters *counters, struct binding *binding)
{
	return binding->counts.count >= binding->table->paths.count ||
	       tcsi_counters_grow(counters, binding);
}

/* Forgets what was counted, and leaves the bindings usable. */
void tcsi_counters_zero(struct counters *counters);

/* These move all counts to the count table. The second also frees their memory. */
bool tcsi_counters_collect(struct counters *counters);
bool tcsi_counters_drain(struct counters *counters);

#endif
