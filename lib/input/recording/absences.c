// SPDX-License-Identifier: BSD-3-Clause
/* Works out from context switches how long each thread was without a CPU. */
#include "input/recording/private.h"

#include <stdlib.h>

#include "util/linux.h"

static int compare_events(const void *left, const void *right)
{
	const struct cpu_event *a = left, *b = right;

	if (a->tid != b->tid)
		return COMPARE(a->tid, b->tid);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

bool tcsi_recording_find_absences(struct recording *recording, struct history *history)
{
	struct cpu_event *events = history->cpus.items;
	const char *release = recording->hints.kernel_release;
	uint64_t total = 0, preempted = 0;

	/* Any call may span all of them, so a stream could never forget one. */
	if (!history->has_switches || !history->cpus.count || recording->is_live)
		return true;
	for (size_t i = 0; i < history->cpus.count; i++)
		if (events[i].kind == CPU_RECORDS_LOST)
			return true;
	recording->knows_absences = true;
	recording->knows_preemption = release && linux_version(release) >= LINUX_TELLS_PREEMPTION;
	qsort(events, history->cpus.count, sizeof(*events), compare_events);
	for (size_t i = 1; i < history->cpus.count; i++) {
		const struct cpu_event *out = &events[i - 1], *in = &events[i];

		if (out->tid != in->tid)
			total = preempted = 0;
		if (out->tid != in->tid || out->kind != CPU_SWITCH_OUT || in->kind != CPU_SWITCH_IN)
			continue;
		total += in->time - out->time;
		preempted += out->is_preemption ? in->time - out->time : 0;
		recording->knows_preemption |= out->is_preemption;
		if (!ARRAY_PUSH(&recording->absences,
				(struct absence){ in->tid, out->time, in->time, total, preempted,
						  out->is_preemption }))
			return false;
	}
	return true;
}

bool tcsi_recording_blocked(const struct recording *recording, int64_t tid, uint64_t time,
			    struct time_away *away)
{
	const struct absence *absences = recording->absences.items;
	size_t low = 0, count = recording->absences.count;

	/* Every CPU's idle task has the ID 0. */
	if (!recording->knows_absences || tid <= 0)
		return false;
	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (absences[middle].tid < tid ||
		    (absences[middle].tid == tid && absences[middle].start <= time))
			low = middle + 1;
		else
			count = middle;
	}
	*away = (struct time_away){ .knows_preempted = recording->knows_preemption };
	if (low && absences[low - 1].tid == tid) {
		const struct absence *last = &absences[low - 1];
		uint64_t rest = MAX(last->end, time) - time;

		away->blocked = last->total - rest;
		away->preempted = last->preempted - (last->is_preemption ? rest : 0);
	}
	return true;
}
