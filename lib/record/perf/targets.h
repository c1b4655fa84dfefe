/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_TARGETS_H
#define TCS_RECORD_PERF_TARGETS_H

/* The threads that a recording is of, when whole CPUs are traced, and their part of each run. */

#include "record/perf/context_filter.h"
#include "record/perf/records.h"
#include "util/table.h"

struct target {
	int32_t tid;
	bool has_own_events;
	uint64_t last_run; /* that can have its trace; its ID may then go to a stranger */
};

/* Here, false means that memory ran out. */
struct targets {
	struct table threads;
	uint64_t runs; /* taken so far */
	struct context_filter filter;
	struct sources sources;
	byte_array kept;
};

void tcsi_targets_init(struct targets *targets, unsigned vmid_size, bool thread_is_vmid);
void tcsi_targets_release(struct targets *targets);

bool tcsi_targets_add(struct targets *targets, int32_t tid);

static inline bool target_lives(const struct target *target)
{
	return target->last_run == UINT64_MAX;
}

/* For the first bytes of a run that is not to be filtered. It only sets `filter.saw_no_thread`. */
bool tcsi_targets_inspect(struct targets *targets, const uint8_t *bytes, size_t size, bool frames);

/* Takes the records in order. A run gets `filtered` trace, in place of that in its ring. */
bool tcsi_targets_take(struct targets *targets, struct record *record, size_t ring_size);

#endif
