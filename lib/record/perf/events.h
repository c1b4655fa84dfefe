/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_EVENTS_H
#define TCS_RECORD_PERF_EVENTS_H

#include "record/board/board.h"
#include "record/filter.h"
#include "record/perf/records.h"

enum cpu_use {
	CPU_UNKNOWN,
	CPU_IDLE,
	CPU_BUSY, /* a traced task is on it */
};

/* What is known of a sink from the runs that it delivered. */
struct sink_state {
	bool has_run; /* in this file */
	bool interrupted; /* since its last run */
	bool emptied; /* since the flag was last cleared */
};

/* One CPU's two rings: records, and trace. Positions count all that ever went through. */
struct ring {
	const struct board_cpu *cpu;
	const struct board_device *device; /* NULL if the CPU is not traced */
	struct sink_state *sink; /* in the first ring that has the same device */
	struct sink_state own_sink;
	int fd; /* of the event that maps them, or -1 */
	struct event_page *page;
	const uint8_t *data;
	uint8_t *aux;
	uint64_t data_head, data_tail, aux_head;
	uint64_t described; /* the end of the last run */
	uint64_t from, to; /* trace that the writer has yet to copy */
	enum cpu_use use;
	struct hw_id_record hw_id; /* the kernel sends it only once; the type is 0 until then */
};

struct event_pair {
	int trace, side_band; /* or -1 */
};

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
	ARRAY(struct event_pair) pairs;
	size_t page_size, data_size, aux_size;
	bool one_sink;
	size_t threads; /* with all their events */
	size_t first_to_stop;
	uint64_t serial, newest_time;
	const struct board_device *short_etr; /* one that has only its buffer_size, or NULL */
	bool needs_enable; /* the kernel has turned an event off */
	uint64_t failed_starts, lost_records;
};

/* Checks the settings against the board. Release the events even after a failure. */
struct tcs_error *tcsi_events_plan(struct events *events, struct tcs_recorder *recorder);

/* Trace is off, unless it is to begin with the exec of the recorder's command. */
struct tcs_error *tcsi_events_open(struct events *events, bool begin_at_exec);
void tcsi_events_release(struct events *events);

static inline bool traces_command(const struct events *events)
{
	return !events->request.system_wide && !events->pids.count;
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

/* Appends the rings' new records, in time order. False if memory ran out. */
bool tcsi_rings_collect(struct events *events, record_list *records);

/* Lets the kernel reuse the room of all the runs collected. */
void tcsi_rings_release_trace(struct events *events);

/* The most trace that any ring holds. */
uint64_t tcsi_rings_fullest(const struct events *events);

#endif
