// SPDX-License-Identifier: BSD-3-Clause
/* The rows of a latency report, and their statistics. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/timing/latency.h"
#include "util/pages.h"

struct function_entry {
	const struct tcs_function *function;
	struct latency_row *row;
};

struct tcs_latency *tcsi_latency_empty(void)
{
	struct tcs_latency *latency = calloc(1, sizeof(*latency));

	if (latency)
		latency->functions = TABLE_OF(struct function_entry, void *);
	return latency;
}

static void free_row(struct latency_row *row)
{
	for (size_t i = 0; i < MEASURE_COUNT; i++) {
		free(row->measures[i].least.buckets.items);
		free(row->measures[i].most.buckets.items);
	}
	free(row->own_name);
}

void tcs_latency_free(struct tcs_latency *latency)
{
	if (!latency)
		return;
	for (size_t i = 0; i < latency->rows.count; i++)
		free_row(latency->rows.items[i]);
	free(latency->rows.items);
	free(latency->others.items);
	tcsi_pool_clear(&latency->pool);
	free(latency->log.all.items);
	free(latency->log.slowest.items);
	tcsi_table_clear(&latency->functions);
	free(latency);
}

static struct latency_row *add_row(struct tcs_latency *latency, struct tcs_latency_row public)
{
	struct latency_row *row = ARRAY_RESERVE(&latency->rows, 1)
					  ? pool_take(&latency->pool, sizeof(*row), CACHE_LINE)
					  : NULL;

	if (!row)
		return NULL;
	*row = (struct latency_row){ public, .number = latency->rows.count };
	latency->rows.items[latency->rows.count++] = row;
	return row;
}

static struct latency_row *row_named(struct tcs_latency *latency, enum tcs_frame_kind kind,
				     const char *name)
{
	struct latency_row *row;

	for (size_t i = 0; i < latency->others.count; i++) {
		row = latency->others.items[i];
		if (row->public.kind == kind && strcmp(row->public.name, name) == 0)
			return row;
	}
	row = add_row(latency, (struct tcs_latency_row){ .kind = kind });
	if (!row)
		return NULL;
	row->public.name = row->own_name = strdup(name);
	return row->own_name && ARRAY_PUSH(&latency->others, row) ? row : NULL;
}

struct latency_row *tcsi_latency_row_of(struct tcs_latency *latency, const struct routine *routine)
{
	struct function_entry *entry;

	if (!routine->function)
		return row_named(latency, routine->kind, routine->name);
	entry = tcsi_table_get(&latency->functions, &routine->function);
	if (entry && !entry->row)
		entry->row =
			add_row(latency, (struct tcs_latency_row){ .name = routine->name,
								   .image = routine->mapping->image,
								   .function = routine->function });
	return entry ? entry->row : NULL;
}

struct latency_row *tcsi_latency_system_call(struct tcs_latency *latency, const char *name)
{
	char framed[128];

	snprintf(framed, sizeof(framed), "[syscall %.100s]", name);
	return row_named(latency, TCS_FRAME_SYSTEM_CALL, framed);
}

bool tcsi_latency_add(struct tcs_latency *latency, struct latency_row *row,
		      enum tcs_measure measure, struct bounds bounds, uint64_t times,
		      const struct instance *instance)
{
	struct measured *measured = &row->measures[measure];
	struct tcs_durations *durations = &measured->public;
	bool exact = measure == TCS_MEASURE_INSTRUCTIONS;

	if (instance && (bounds.least > durations->at_least.max || (exact && !durations->calls))) {
		durations->at_least.max = bounds.least;
		durations->from = instance->extent.from;
		durations->to = instance->extent.to;
		durations->tid = instance->tid;
		durations->task = instance->task;
	}
	if (exact)
		durations->calls += times;
	return ((!exact && !bounds.least) ||
		histogram_queue_add(&latency->queue, &measured->least, bounds.least, times)) &&
	       (exact || histogram_queue_add(&latency->queue, &measured->most, bounds.most, times));
}

static struct tcs_statistics statistics_of(const struct histogram *histogram, uint64_t p99)
{
	uint64_t max = histogram->buckets.items[histogram->buckets.count - 1].most;

	return (struct tcs_statistics){
		.min = histogram->buckets.items[0].least,
		.p99 = p99,
		.max = max,
		.mean = max == UNBOUNDED ? INFINITY : histogram->sum / (double)histogram->count,
	};
}

static bool summarise(struct measured *measured)
{
	const struct histogram *least = &measured->least;
	const struct histogram *most = measured->most.count ? &measured->most : least;
	uint64_t count = most->count;

	/* Lower bounds of 0 were left out. */
	measured->public.calls = measured->least.count = count;
	if (!tcsi_histogram_sort(&measured->least) || !tcsi_histogram_sort(&measured->most))
		return false;
	measured->public.at_least =
		statistics_of(least, tcsi_histogram_rank(least, count / 100).least);
	measured->public.at_most = statistics_of(most, tcsi_histogram_rank(most, count / 100).most);
	measured->public.median_at_least = tcsi_histogram_rank(least, count / 2).least;
	measured->public.median_at_most = tcsi_histogram_rank(most, count / 2).most;
	if (!measured->public.to)
		measured->public.tid = -1;
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct latency_row *a = *(struct latency_row *const *)left;
	const struct latency_row *b = *(struct latency_row *const *)right;
	uint64_t a_max = a->measures[TCS_MEASURE_INSTRUCTIONS].public.at_least.max;
	uint64_t b_max = b->measures[TCS_MEASURE_INSTRUCTIONS].public.at_least.max;

	if (!a->public.function != !b->public.function)
		return a->public.function ? 1 : -1;
	return a_max != b_max ? COMPARE(b_max, a_max) : COMPARE(a->number, b->number);
}

bool tcsi_latency_finish(struct tcs_latency *latency)
{
	size_t kept = 0;
	bool ok = true;

	if (!tcsi_histograms_flush(&latency->queue))
		return false;
	tcsi_call_log_finish(&latency->log);
	for (size_t i = 0; i < latency->rows.count; i++) {
		struct latency_row *row = latency->rows.items[i];

		for (size_t j = 0; j < MEASURE_COUNT; j++)
			if (row->measures[j].least.count || row->measures[j].most.count)
				ok &= summarise(&row->measures[j]);
		latency->calls += row->public.calls;
		latency->left_out += row->public.left_out;
		/* The kernel's functions may have renamed all the calls of a row. */
		if (row->public.calls || row->public.left_out)
			latency->rows.items[kept++] = row;
		else
			free_row(row);
	}
	latency->rows.count = kept;
	latency->others.count = 0;
	tcsi_table_clear(&latency->functions);
	if (kept)
		qsort(latency->rows.items, kept, sizeof(struct latency_row *), compare_rows);
	return ok;
}

const struct tcs_latency_row *tcs_latency_row_at(const struct tcs_latency *latency, size_t index)
{
	return index < latency->rows.count ? &latency->rows.items[index]->public : NULL;
}

const struct tcs_durations *tcs_latency_durations(const struct tcs_latency_row *row,
						  enum tcs_measure measure)
{
	const struct measured *measures = ((const struct latency_row *)row)->measures;

	if ((unsigned)measure >= MEASURE_COUNT || !measures[measure].public.calls)
		return NULL;
	return &measures[measure].public;
}

struct bounds tcsi_latency_jitter(const struct tcs_durations *periods)
{
	const struct tcs_statistics *least = &periods->at_least, *most = &periods->at_most;

	return (struct bounds){ least->max - MIN(least->max, most->min), most->max - least->min };
}
