// SPDX-License-Identifier: BSD-3-Clause
#include "flow/scratch.h"

#include "flow/count_table.h"

void tcsi_scratch_open(struct scratch *scratch, enum emitter_mode mode, enum engine_policy policy,
		       struct contexts *contexts, struct table *block_cache)
{
	scratch->count_table = COUNT_TABLE_EMPTY;
	scratch->diagnostics = DIAGNOSTICS_EMPTY;
	tcsi_counters_init(&scratch->counters, block_cache, &scratch->count_table);
	scratch->setup = (struct decode_setup){ .mode = mode,
						.policy = policy,
						.contexts = contexts,
						.counters = &scratch->counters,
						.diagnostics = &scratch->diagnostics };
}

void tcsi_scratch_close(struct scratch *scratch)
{
	tcsi_counters_clear(&scratch->counters);
	tcsi_table_clear(&scratch->count_table);
	diagnostics_clear(&scratch->diagnostics);
}
