// SPDX-License-Identifier: BSD-3-Clause
/* Bounds the time in which each run was traced. */
#include "input/perf/file.h"

#include <stdlib.h>

static bool has_one_thread_ring(const struct perf_file *file)
{
	return file->per_thread && file->has_chunks && !file->several_rings;
}

int64_t tcsi_perf_ring_of(const struct perf_file *file, const struct perf_run *run)
{
	if (has_one_thread_ring(file))
		return file->first_ring;
	return file->per_thread ? run->tid : run->cpu;
}

/*
 * Where records have no times, their numbers stand in. The recorder empties one ring after another,
 * so those place a run only among its own thread's records, and only if each thread has a ring.
 */
void tcsi_perf_settle_times(struct perf_file *file)
{
	if (!file->latest_time || (has_one_thread_ring(file) && file->untimed_runs))
		file->untimed_tasks = true;
	if (!file->untimed_tasks)
		return;
	for (size_t i = 0; i < file->history.tasks.count; i++) {
		struct task_event *event = &file->history.tasks.items[i];

		event->time = event->synthetic ? TIME_EARLIEST : event->number;
	}
	for (size_t i = 0; i < file->runs.count; i++)
		file->runs.items[i].time = file->runs.items[i].number;
	file->untimed_runs = !file->per_thread;
	file->recording->numbered = true;
	file->first_start = 0;
	file->history.has_switches = false;
	file->recording->clock.usable = false;
}

static void assign_rings(struct perf_file *file)
{

	size_t kept = 0;

	if (!file->has_chunks && file->runs.count)
		file->per_thread = file->runs.items[0].cpu < 0;
	for (size_t i = 0; i < file->runs.count; i++) {
		struct perf_run run = file->runs.items[i];

		run.ring = tcsi_perf_ring_of(file, &run);
		if (file->untimed_runs)
			run.time = TIME_LATEST;
		if (file->per_thread || run.cpu >= 0)
			file->runs.items[kept++] = run;
	}
	file->runs.count = kept;
}

static int compare_runs(const void *left, const void *right)
{
	const struct perf_run *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

static bool note_drain(struct table *drains, int64_t key, struct perf_run *run)
{
	struct drain *drain = tcsi_table_get(drains, &key);

	if (!drain)
		return false;
	run->from = MAX(run->from, drain->time);
	/* An event that leaves a sink to others stops without emptying it. */
	if (run->end > run->start || run->flags & AUX_FORMAT_RAW)
		drain->time = run->time;
	return true;
}

/*
 * A run holds what reached its sink since that was last emptied. Which rings share a sink is known
 * only from sink IDs, and does not matter if there is a single thread. ITRACE_START records bound
 * only the first run, since the kernel also restarts trace without one.
 */
struct tcs_error *tcsi_perf_time_runs(struct perf_file *file)
{

	bool alone = file->recording->only_thread >= 0, ok = true;
	bool comparable = !file->recording->numbered;

	assign_rings(file);
	if (file->untimed_runs || !file->runs.count)
		return NULL;
	qsort(file->runs.items, file->runs.count, sizeof(struct perf_run), compare_runs);
	/* The record of an earlier start may be among the lost. */
	if (file->lost_records || file->first_start > file->runs.items[0].time)
		file->first_start = TIME_EARLIEST;
	for (size_t i = 0; ok && i < file->runs.count; i++) {
		struct perf_run *run = &file->runs.items[i];
		int64_t sink = alone ? NO_SINK : tcsi_perf_sink_of(file, run->cpu);

		run->from = file->first_start;
		ok = note_drain(&file->ring_drains, run->ring, run);
		if (ok && comparable && (alone || sink != NO_SINK))
			ok = note_drain(&file->sink_drains, sink, run);
	}

	return memory_error_unless(ok);
}
