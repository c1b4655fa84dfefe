// SPDX-License-Identifier: BSD-3-Clause
/* Works out from context switches which thread had each CPU when. */
#include "input/recording/private.h"

#include <stdlib.h>
#include <string.h>

/* Of each CPU. */
#define MOST_LIVE_TURNS 65536

static int compare_events(const void *left, const void *right)
{
	const struct cpu_event *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

/* Keeps a stream's memory bounded: the older half becomes one turn, of a thread that is not known.
 */
static void forget_old_turns(struct cpu_turns *cpu)
{
	struct turn *turns = cpu->turns.items;
	size_t old = cpu->turns.count / 2;

	turns[0] = (struct turn){ -1, TIME_EARLIEST, turns[old].start };
	cpu->turns.count -= old - 1;
	memmove(turns + 1, turns + old, (cpu->turns.count - 1) * sizeof(*turns));
}

/* Begins a turn, or resumes the last one if no other thread came between. */
static bool take_cpu(struct cpu_turns *cpu, int64_t tid, uint64_t time)
{
	if (cpu->turns.count) {
		struct turn *last = &cpu->turns.items[cpu->turns.count - 1];

		if (last->tid == tid) {
			last->end = TIME_LATEST;
			return true;
		}
		last->end = MIN(last->end, time);
	}
	return ARRAY_PUSH(&cpu->turns, (struct turn){ tid, time, TIME_LATEST });
}

bool tcsi_recording_find_turns(struct recording *recording, struct history *history)
{
	recording->has_switches = history->has_switches;
	if (history->cpus.count)
		qsort(history->cpus.items, history->cpus.count, sizeof(struct cpu_event),
		      compare_events);
	for (size_t i = 0; i < history->cpus.count; i++) {
		const struct cpu_event *event = &history->cpus.items[i];
		int64_t number = event->cpu;
		struct cpu_turns *cpu = tcsi_table_get(&recording->turns, &number);

		if (!cpu || !take_cpu(cpu, event->kind == CPU_RECORDS_LOST ? -1 : event->tid,
				      event->kind == CPU_SWITCH_IN ? event->time : cpu->latest))
			return false;
		if (event->kind == CPU_SWITCH_OUT)
			cpu->turns.items[cpu->turns.count - 1].end = event->time;
		cpu->latest = event->time;
		if (recording->is_live && cpu->turns.count > MOST_LIVE_TURNS)
			forget_old_turns(cpu);
	}
	return true;
}

int64_t tcsi_recording_thread_on_cpu(const struct recording *recording, int cpu, uint64_t from,
				     uint64_t to, uint64_t *until)
{
	int64_t number = cpu;
	const struct cpu_turns *found = tcsi_table_find(&recording->turns, &number);
	size_t low = 0, count = found ? found->turns.count : 0;
	const struct turn *turns = found ? found->turns.items : NULL;

	/* Trace runs on from a parent into its child, so its starts and stops alone prove nothing.
	 */
	if (recording->only_thread >= 0 || !recording->has_switches)
		return recording->only_thread;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (turns[middle].end <= from)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < count)
		*until = MIN(*until, turns[low].start > to ? turns[low].start : turns[low].end);
	if (low + 1 < count)
		*until = MIN(*until, turns[low + 1].start);
	if (low == count || turns[low].start > to || (low + 1 < count && turns[low + 1].start < to))
		return -1;
	return turns[low].tid;
}
