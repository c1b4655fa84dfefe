/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_EVENTS_H
#define TCS_RECORD_PERF_EVENTS_H

#include "record/board/board.h"
#include "record/code/filter.h"
#include "record/perf/targets.h"
#include "record/system/system.h"
#include "util/sink_watch.h"

enum cpu_use {
	CPU_UNKNOWN,
	CPU_IDLE,
	CPU_BUSY, /* a traced task is on it */
};

/* What is known of a sink from the runs that it delivered. */
struct sink_state {
	bool has_run; /* in this file */
	bool interrupted; /* since its last run */
	bool missed; /* since then too, a traced task ran while it was stopped to be emptied */
	bool emptied; /* since the flag was last cleared */
};

/* One CPU's two rings: records, and trace. Positions count all that ever went through. */
struct ring {
	const struct board_cpu *cpu;
	const struct board_device *device; /* NULL if the CPU is not traced */
	struct sink_state *sink; /* in the first ring that has the same device */
	struct sink_watch *watch; /* likewise; NULL if it is the sink's only CPU */
	struct sink_state own_sink;
	struct sink_watch own_watch;
	struct sink_user user;
	int fd; /* of the side-band event that maps the records, or -1 */
	struct event_page *page;
	const uint8_t *data;
	uint8_t *aux;
	uint64_t data_head, data_tail, aux_head;
	uint64_t head_at_stop; /* of the records, when a restart turned its trace off */
	uint64_t described; /* the end of the last run */
	uint64_t written, to_write; /* positions in that file's count, which has no holes */
	enum cpu_use use;
	bool restarting; /* no record after `head_at_stop` has shown its trace on again */
	bool was_full; /* of records, when the last one was taken */
	bool in_file; /* the file that is being written has a run from it */
	struct hw_id_record hw_id; /* the kernel sends it only once; the type is 0 until then */
};

typedef ARRAY(struct cpu_event_fd) event_list;

struct events {
	struct tcs_recorder *recorder;
	struct board board;
	struct board_request request;
	struct board_setup setup;
	struct filters filters;
	struct event_attr trace_attr, side_band_attr;
	ARRAY(int) pids;
	/* Code may be mapped on any CPU, so all have a ring. Those that are traced come first. */
	ARRAY(struct ring) rings;
	size_t traced;
	event_list side_bands;
	event_list traces; /* in the order in which they were last stopped */
	/* Whole CPUs are traced for the sake of some tasks, and the others are filtered out. */
	bool filters_tasks;
	struct targets targets;
	bool target_in_container;
	size_t page_size, data_size, aux_size;
	bool one_sink;
	size_t threads; /* with all their events */
	uint64_t serial, newest_time;
	const struct board_device *short_etr; /* one that has only its buffer_size, or NULL */
	bool ran_untraced; /* a task got a CPU during a restart, and the sinks have yet to be marked
			    */
	bool needs_enable; /* the kernel has turned an event off */
	bool overflowed_with_others; /* a run was truncated while `filters_tasks` held */
	uint64_t failed_starts, lost_records, switch_ins;
	uint64_t collisions; /* of CPUs at a shared sink */
};

/* Checks the settings against the board. Release the events even after a failure. */
struct tcs_error *tcsi_events_plan(struct events *events, struct tcs_recorder *recorder);

/* Of the rings. If that is too small for `filters_tasks`, it clears that. */
void tcsi_events_set_sizes(struct events *events, uint64_t aux_size);

/*
 * Trace is off. With `begin_at_exec`, either it begins with the exec of the recorder's command, or
 * the command stops there.
 */
struct tcs_error *tcsi_events_open(struct events *events, bool begin_at_exec);
void tcsi_events_release(struct events *events);

static inline bool has_number(const int *list, size_t count, int number)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == number)
			return true;
	return false;
}

static inline bool traces_command(const struct events *events)
{
	return !events->request.system_wide && !events->pids.count;
}

static inline bool traces_cpus(const struct events *events)
{
	return events->request.system_wide || events->filters_tasks;
}

static inline uint64_t sink_size(const struct events *events)
{
	const struct board_device *sink = events->setup.sink;

	if (events->short_etr)
		return events->short_etr->buffer_size;
	if (sink->kind >= DEVICE_ETR || !sink->buffer_size)
		return events->aux_size;
	return MIN(sink->buffer_size, (uint64_t)events->aux_size);
}

static inline struct tcs_error *explain_step(const struct events *events, enum capture_step step)
{
	return tcsi_board_explain(&events->board, &events->request, step, 0, -1);
}

/* These two leave the side-band events on. */
void tcsi_events_enable(struct events *events);
void tcsi_events_disable(struct events *events);

/*
 * Both, for CPU-wide events, with a call of `untraced` after the sinks have been emptied. False if
 * code that should have been traced may have run between. The records may yet show that some did.
 */
bool tcsi_events_restart(struct events *events, void (*untraced)(void *data), void *data);

/* Ends `filters_tasks`. The trace must be off, and all of it absorbed. It collects meanwhile. */
struct tcs_error *tcsi_events_change_to_per_task(struct events *events, record_list *records);

/* Appends the rings' new records, in time order, and filters their runs. False if memory ran out.
 */
bool tcsi_rings_collect(struct events *events, record_list *records);

/* Code has run that should have been traced. Each sink's next run will say so. */
void tcsi_sinks_mark_missed(struct events *events);

/* After the last collection: adds a record for each loss that no run has come to tell of. */
bool tcsi_rings_mark_last_losses(struct events *events, record_list *records);

/* Lets the kernel reuse the room of all the runs collected. */
void tcsi_rings_release_trace(struct events *events);

/* The most trace that any ring holds. */
uint64_t tcsi_rings_fullest(const struct events *events);

#endif
