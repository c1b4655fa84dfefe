// SPDX-License-Identifier: BSD-3-Clause
#include "record/perf/targets.h"

#include <stdlib.h>

#include "record/perf/events.h"

static bool is_target(const void *data, uint32_t tid)
{
	const struct targets *targets = data;
	const struct target *target = tcsi_table_find(&targets->threads, &tid);

	return target && target->last_run >= targets->runs;
}

void tcsi_targets_init(struct targets *targets, unsigned vmid_size, bool thread_is_vmid)
{
	targets->threads = TABLE_OF(struct target, int32_t);
	targets->filter = (struct context_filter){ .vmid_size = vmid_size,
						   .thread_is_vmid = thread_is_vmid,
						   .keeps = is_target,
						   .data = targets };
}

void tcsi_targets_release(struct targets *targets)
{
	tcsi_table_clear(&targets->threads);
	tcsi_sources_release(&targets->sources);
	free(targets->kept.items);
}

static bool set_last_run(struct targets *targets, int32_t tid, uint64_t run)
{
	struct target *target = tcsi_table_get(&targets->threads, &tid);

	if (target)
		target->last_run = run;
	return target != NULL;
}

bool tcsi_targets_add(struct targets *targets, int32_t tid)
{
	return set_last_run(targets, tid, UINT64_MAX);
}

static bool filter_run(struct targets *targets, struct record *record, size_t ring_size)
{
	struct aux_record *run = record_run(record);
	size_t at = (size_t)run->offset & (ring_size - 1), size = (size_t)MIN(run->size, ring_size);
	size_t first = MIN(size, ring_size - at);
	struct sources *sources = &targets->sources;
	byte_array frames = { 0 };
	bool ok;

	tcsi_sources_empty(sources);
	targets->filter.lost = false;
	ok = ARRAY_RESERVE(&frames, 1) &&
	     tcsi_sources_add_frames(sources, record->ring->aux + at, first) &&
	     tcsi_sources_add_frames(sources, record->ring->aux, size - first);
	for (unsigned id = 1; ok && id <= TRACE_ID_LAST; id++)
		if (sources->bytes[id].count)
			ok = tcsi_filter_contexts(&targets->filter, &sources->bytes[id],
						  &targets->kept) &&
			     tcsi_format_source(&frames, id, targets->kept.items,
						targets->kept.count);
	record->filtered = frames.items;
	run->size = frames.count;
	if (targets->filter.lost)
		run->flags |= AUX_PARTIAL;
	/* Any task may have been running when the sink was stopped. */
	run->trailer.pid = run->trailer.tid = -1;
	targets->runs += size > 0;
	return ok;
}

bool tcsi_targets_inspect(struct targets *targets, const uint8_t *bytes, size_t size, bool frames)
{
	struct sources *sources = &targets->sources;
	bool ok;

	tcsi_sources_empty(sources);
	ok = frames ? tcsi_sources_add_frames(sources, bytes, size)
		    : tcsi_sources_add_bytes(sources, 1, bytes, size);
	for (unsigned id = 1; ok && id <= TRACE_ID_LAST; id++)
		if (sources->bytes[id].count)
			ok = tcsi_filter_contexts(&targets->filter, &sources->bytes[id],
						  &targets->kept);
	return ok;
}

bool tcsi_targets_take(struct targets *targets, struct record *record, size_t ring_size)
{
	const struct task_record *task = (const void *)record->bytes;

	switch (record_type(record)) {
	case RECORD_AUX:
		return filter_run(targets, record, ring_size);
	case RECORD_FORK:
		return tcsi_targets_add(targets, task->tid);
	case RECORD_EXIT:
		return set_last_run(targets, task->tid, targets->runs);
	case RECORD_COMM:
	case RECORD_SWITCH:
		/* An exec can change a thread's ID, and its FORK record can have been lost. */
		return tcsi_targets_add(targets, record_trailer(record)->tid);
	default:
		return true;
	}
}
