// SPDX-License-Identifier: BSD-3-Clause
#include "flow/scratch.h"

#include "flow/count_table.h"

void tcsi_scratch_open(struct scratch *scratch, const struct source *source, bool opencsd_only,
		       struct contexts *contexts, struct path_cache *paths)
{
	*scratch = (struct scratch){ .setup = { .mode = EMIT_EVENTS,
						.opencsd_only = opencsd_only,
						.contexts = contexts,
						.counters = &scratch->counters,
						.diagnostics = &scratch->diagnostics },
				     .count_table = COUNT_TABLE_EMPTY,
				     .diagnostics = DIAGNOSTICS_EMPTY };
	tcsi_counters_init(&scratch->counters, paths, &scratch->count_table);
	if (source)
		scratch->error =
			tcsi_source_decoder_new(source, &scratch->setup, &scratch->decoder);
}

bool tcsi_scratch_next(struct scratch *scratch, size_t wanted)
{
	if (scratch->error)
		return false;
	source_decoder_take(scratch->decoder, scratch->count);
	scratch->error = tcsi_source_decoder_peek(scratch->decoder, wanted, &scratch->events,
						  &scratch->count);
	return scratch->count;
}

struct tcs_error *tcsi_scratch_close(struct scratch *scratch)
{
	tcsi_source_decoder_free(scratch->decoder);
	tcsi_counters_clear(&scratch->counters);
	tcsi_table_clear(&scratch->count_table);
	diagnostics_clear(&scratch->diagnostics);
	return scratch->error;
}
