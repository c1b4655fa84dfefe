// SPDX-License-Identifier: BSD-3-Clause
#include "perf_truth.h"

#include "recording.h"

#include <inttypes.h>
#include <stdlib.h>

struct executed {
	const struct step *step;
	size_t cpu;
};

typedef LIST(struct executed) history;

static history merge_cpus(const step_list *cpus)
{
	size_t next[MAX_CPUS] = { 0 };
	history all = { 0 };

	for (;;) {
		struct executed first = { 0 };

		for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
			if (next[cpu] < cpus[cpu].count &&
			    (!first.step || cpus[cpu].items[next[cpu]].time < first.step->time))
				first = (struct executed){ &cpus[cpu].items[next[cpu]], cpu };
		if (!first.step)
			return all;
		next[first.cpu]++;
		if (first.step->kind == STEP_INSTRUCTION && !first.step->lost)
			APPEND(&all, first);
	}
}

static void write_thread(const history *all, uint32_t tid, const char *directory)
{
	FILE *file = create_file(directory, "thread-%" PRIu32 ".txt", tid);

	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].step->thread_id == tid)
			fprintf(file, "%" PRIx64 "\n", all->items[i].step->place.address);
	finish_file(file);
}

static void write_order(const history *all, const thread_list *threads, const char *directory)
{
	FILE *file = create_file(directory, "order.txt");

	for (size_t i = 0; i < all->count; i++) {
		const struct step *step = all->items[i].step;

		fprintf(file, "%" PRIu32 " %" PRIu32 " %" PRIx64 " %zu %" PRIu64 "\n",
			threads->items[step->thread].pid, step->thread_id, step->place.address,
			all->items[i].cpu, recording_nanoseconds(step->time));
	}
	finish_file(file);
}

static size_t count_in(const history *all, const struct mappings *mappings, size_t run,
		       size_t image)
{
	size_t count = 0;

	for (size_t i = 0; i < all->count; i++) {
		const struct mapping *mapping =
			&mappings->all.items[all->items[i].step->mapping - 1];

		count += mapping->run == run && mapping->image == image;
	}
	return count;
}

static void write_counts(const history *all, const struct workload *workload, const char *directory)
{
	const struct mappings *mappings = &workload->mappings;
	FILE *file = create_file(directory, "counts.txt");

	for (size_t i = 0; i < workload->threads.count; i++) {
		const struct thread *thread = &workload->threads.items[i];

		if (thread->tid != thread->pid)
			continue;
		for (size_t image = 0; image < mappings->images.count; image++) {
			size_t count = count_in(all, mappings, thread->run, image);

			if (count)
				fprintf(file, "%zu %" PRIu32 " %.15s %s\n", count, thread->pid,
					mappings_command(mappings, thread->run),
					mappings->images.items[image].recorded_path);
		}
	}
	finish_file(file);
}

void perf_truth_write(const struct workload *workload, const char *directory)
{
	history all = merge_cpus(workload->cpus);

	for (size_t i = 0; i < workload->threads.count; i++)
		if (!workload->threads.items[i].follows_exec)
			write_thread(&all, workload->threads.items[i].tid, directory);
	write_order(&all, &workload->threads, directory);
	write_counts(&all, workload, directory);
	free(all.items);
}
