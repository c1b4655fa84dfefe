// SPDX-License-Identifier: BSD-3-Clause
#include "analysis/timing/brief_calls.h"

/* Thousands of threads must not each keep the room that they once needed. */
#define KEPT_ROOM 512

/* Whether a row is new cannot be predicted, so there is no branch on that. */
bool tcsi_briefs_sum(struct brief_calls *briefs, const struct tcs_latency *latency,
		     row_counters *counters)
{
	struct brief *items = briefs->list.items;
	size_t kept = 0;
	uint64_t *sums;

	while (counters->count < latency->rows.count)
		if (!ARRAY_PUSH(counters, 0))
			return false;
	sums = counters->items;
	for (size_t i = 0, count = briefs->list.count; i < count; i++) {
		size_t row = items[i].row;
		uint64_t before = sums[row];

		sums[row] = before + items[i].calls;
		items[kept].row = row;
		kept += !before;
	}
	for (size_t i = 0; i < kept; i++) {
		items[i].calls = sums[items[i].row];
		sums[items[i].row] = 0;
	}
	briefs->summed = briefs->list.count = kept;
	return true;
}

bool tcsi_briefs_add(const struct brief_calls *briefs, struct tcs_latency *latency,
		     enum tcs_measure measure, uint64_t step)
{
	const struct brief *items = briefs->list.items;
	struct latency_row *const *rows = latency->rows.items;

	for (size_t i = 0, count = briefs->list.count; i < count; i++)
		if (!histogram_queue_add(&latency->queue,
					 &rows[items[i].row]->measures[measure].most, step,
					 items[i].calls))
			return false;
	return true;
}

void tcsi_briefs_empty(struct brief_calls *briefs)
{
	briefs->summed = briefs->list.count = 0;
	if (briefs->list.capacity <= KEPT_ROOM)
		return;
	free(briefs->list.items);
	*briefs = (struct brief_calls){ 0 };
}
