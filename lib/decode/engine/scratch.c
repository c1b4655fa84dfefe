// SPDX-License-Identifier: BSD-3-Clause
#include "decode/engine/scratch.h"

#include "decode/tally.h"

void tcsi_scratch_open(struct scratch *scratch, enum sink_mode mode, enum engine_policy policy,
		       struct contexts *contexts, struct table *block_cache)
{
	scratch->tally = TALLY_EMPTY;
	scratch->findings = FINDINGS_EMPTY;
	tcsi_counters_init(&scratch->counters, block_cache, &scratch->tally);
	scratch->setup = (struct track_setup){ .mode = mode,
					       .policy = policy,
					       .contexts = contexts,
					       .counters = &scratch->counters,
					       .findings = &scratch->findings };
}

void tcsi_scratch_close(struct scratch *scratch)
{
	tcsi_counters_clear(&scratch->counters);
	tcsi_table_clear(&scratch->tally);
	findings_clear(&scratch->findings);
}
