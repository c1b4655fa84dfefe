// SPDX-License-Identifier: BSD-3-Clause
/* Works out from context switches which thread had each CPU when. */
#include "input/recording/private.h"

#include <stdlib.h>

static int compare_events(const void *left, const void *right)
{
	const struct cpu_event *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

/* Begins a turn, or resumes the last one if no other thread came between. */
static bool take_cpu(struct recording *recording, int cpu, int64_t tid, uint64_t time)
{
	size_t count = recording->turns.count;

	if (count && recording->turns.items[count - 1].cpu == cpu) {
		struct turn *last = &recording->turns.items[count - 1];

		if (last->tid == tid) {
			last->end = TIME_LATEST;
			return true;
		}
		last->end = MIN(last->end, time);
	}
	return ARRAY_PUSH(&recording->turns, (struct turn){ cpu, tid, time, TIME_LATEST });
}

bool tcsi_recording_find_turns(struct recording *recording, struct history *history)
{
	struct cpu_event *events = history->cpus.items;

	/* Trace runs on from a parent into its child, so its starts and stops alone prove nothing.
	 */
	if (!history->has_switches || !history->cpus.count)
		return true;
	qsort(events, history->cpus.count, sizeof(*events), compare_events);
	for (size_t i = 0; i < history->cpus.count; i++) {
		const struct cpu_event *event = &events[i];
		uint64_t before = i && event[-1].cpu == event->cpu ? event[-1].time : TIME_EARLIEST;

		if (!take_cpu(recording, event->cpu,
			      event->kind == CPU_RECORDS_LOST ? -1 : event->tid,
			      event->kind == CPU_SWITCH_IN ? event->time : before))
			return false;
		if (event->kind == CPU_SWITCH_OUT)
			recording->turns.items[recording->turns.count - 1].end = event->time;
	}
	return true;
}
