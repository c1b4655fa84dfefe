/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_SINK_WATCH_H
#define TCS_UTIL_SINK_WATCH_H

/*
 * Finds where Linux loses the trace of a sink that the per-task events of several CPUs share.
 *
 * The last CPU to leave an ETR or ETF stops it and copies its trace, and only then gives up its
 * reference. Two CPUs that leave together may each leave the copy to the other. A CPU that enters
 * during the copy finds a reference, and so traces into a stopped sink; an ETR then delivers its
 * old contents again. The kernel reports none of this.
 *
 * A trace unit writes a sync when it starts, so a sink that all CPUs have left owes a new run. If a
 * CPU enters before that has come, trace is taken to be lost. A task that exits has no record
 * before its copy, so the same goes for a CPU that has come and gone since that task's last record.
 * Both err on the safe side: the sink may have been running all the while.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/coresight.h"

#define RUN_TAIL_SIZE 1024

/* What stands for a run when two are compared. */
struct run_sample {
	uint64_t size;
	uint8_t first_frame[FRAME_SIZE];
	uint8_t tail[RUN_TAIL_SIZE]; /* tcsi_run_tail_size() bytes */
};

/* What a record says of its CPU. */
enum sink_event {
	SINK_START, /* ITRACE_START: the unit is about to be enabled */
	SINK_SWITCH_IN, /* it is, unless the event is off */
	SINK_SWITCH_OUT, /* or an exit */
	SINK_TASK_SEEN, /* any other record of a traced task's */
};

/* One for each CPU. All zeros is one that no traced task is on. */
struct sink_user {
	bool has_task, starting, tracing;
	uint64_t entered_at, seen_at; /* as its sink counts events */
	bool may_resume; /* between threads of one process, the kernel leaves the unit on */
};

/* All zeros is an unused sink. */
struct sink_watch {
	unsigned starting, tracing; /* users */
	uint64_t events;
	uint64_t last_visit; /* the latest entry of a user that has left again */
	bool owes_run;
	bool suspected; /* of a loss, unless a user that is starting has been tracing all along */
	bool shared;
	const struct sink_user *last_user; /* to start, or to deliver a run */
	bool contended; /* since the last run, another user than the one that delivered it */
	struct run_sample last_run;
};

/* Takes the events in the order of time. True if trace was lost just before this one. */
bool tcsi_sink_follow(struct sink_watch *watch, struct sink_user *user, enum sink_event event);

enum run_likeness {
	RUN_DIFFERS,
	RUN_IS_ALIKE, /* it has the last run's bytes, but no other CPU came between them */
	RUN_REPEATS, /* in place of trace that is lost */
};

/* How many of a run's last bytes are in its sample. They never include its first frame. */
size_t tcsi_run_tail_size(uint64_t size);

/* For each AUX record. A `truncated` run may be the end of a longer one. */
enum run_likeness tcsi_sink_take_run(struct sink_watch *watch, struct sink_user *user,
				     const struct run_sample *run, bool truncated);

/* Whether trace is lost if no more records come. */
bool tcsi_sink_ends_with_loss(const struct sink_watch *watch);

#endif
