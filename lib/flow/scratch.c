// SPDX-License-Identifier: BSD-3-Clause
#include "flow/scratch.h"

#include "flow/count_table.h"

void tcsi_scratch_open(struct scratch *scratch, enum emitter_mode mode, bool opencsd_only,
		       struct contexts *contexts, struct path_cache *paths)
{
	scratch->count_table = COUNT_TABLE_EMPTY;
	scratch->diagnostics = DIAGNOSTICS_EMPTY;
	tcsi_counters_init(&scratch->counters, paths, &scratch->count_table);
	scratch->setup = (struct decode_setup){ .mode = mode,
						.opencsd_only = opencsd_only,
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
