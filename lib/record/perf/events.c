// SPDX-License-Identifier: BSD-3-Clause
/* Opens the trace event and a side-band event for each thread and CPU, and maps their rings. */
#include "record/perf/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/board/files.h"
#include "record/board/obstacles.h"
#include "record/system.h"

/* By default the trace rings share this much, within the two bounds. */
#define ALL_RINGS (64 * MIB)
#define LEAST_DEFAULT (4 * MIB)
#define MOST_DEFAULT (16 * MIB)
#define LEAST_FALLBACK (64 * KIB)
#define LEAST_DATA (32 * KIB)
#define MOST_DATA (512 * KIB)
#define ATTACH_PASSES 4

struct failure {
	enum capture_step step;
	int number, cpu;
};

static bool failed(struct failure *failure, enum capture_step step, const struct ring *ring)
{
	*failure = (struct failure){ step, errno, ring->cpu->number };
	return false;
}

static size_t power_of_two_from(uint64_t size)
{
	size_t power = 1;

	while (power < size)
		power *= 2;
	return power;
}

static void set_sizes(struct events *events, uint64_t aux_size)
{
	events->aux_size = power_of_two_from(MAX(aux_size, 2 * events->page_size));
	events->data_size = (size_t)MAX(MIN(events->aux_size / 8, MOST_DATA),
					MAX(LEAST_DATA, events->page_size));
	events->trace_attr.aux_watermark = (uint32_t)(events->aux_size / 4);
	events->request.locked_bytes =
		(uint64_t)events->rings.count * (events->page_size + events->data_size) +
		(uint64_t)events->traced * events->aux_size;
}

static bool has_number(const int *list, size_t count, int number)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == number)
			return true;
	return false;
}

/* A thread's ID stands for its process. */
static struct tcs_error *list_processes(struct events *events)
{
	const struct tcs_record_settings *settings = &events->recorder->settings;

	for (size_t i = 0; i < settings->pid_count; i++) {
		int pid = settings->pids[i];
		char text[32];

		if (tcsi_board_line(text, sizeof(text), "Tgid:\t", "/proc/%d/status", pid))
			pid = MAX(atoi(text), 0);
		if (!pid)
			pid = settings->pids[i];
		events->request.in_container |= !tcsi_in_first_pid_namespace(pid);
		if (!has_number(events->pids.items, events->pids.count, pid) &&
		    !ARRAY_PUSH(&events->pids, pid))
			return tcsi_error_memory();
	}
	return NULL;
}

static bool is_chosen(const struct events *events, const struct board_cpu *cpu)
{
	const struct board_request *request = &events->request;

	return !request->cpu_count || has_number(request->cpus, request->cpu_count, cpu->number);
}

static const struct board_device *sink_of(const struct events *events, const struct board_cpu *cpu)
{
	const struct board_device *sink = events->setup.sink;

	if (!cpu->unit || !is_chosen(events, cpu))
		return NULL;
	if (!events->request.sink || sink->kind == DEVICE_TRBE)
		sink = tcsi_board_default_sink(&events->board, cpu);
	return sink && tcsi_board_reaches(&events->board, cpu, sink) ? sink : NULL;
}

static bool list_rings(struct events *events)
{
	struct cpu_list left_out = { 0 };

	for (int traced = 1; traced >= 0; traced--) {
		for (size_t i = 0; i < events->board.cpus.count; i++) {
			const struct board_cpu *cpu = &events->board.cpus.items[i];
			struct ring ring = { .cpu = cpu, .device = sink_of(events, cpu), .fd = -1 };

			if (!cpu->online || traced != (ring.device != NULL))
				continue;
			if (!ARRAY_PUSH(&events->rings, ring))
				return false;
			events->traced += (size_t)traced;
			if (!traced && is_chosen(events, cpu))
				tcsi_cpu_list_add(&left_out, cpu->number);
		}
	}
	events->one_sink = true;
	for (size_t i = 0; i < events->traced; i++) {
		struct ring *ring = &events->rings.items[i], *first = events->rings.items;

		while (first->device != ring->device)
			first++;
		ring->sink = &first->own_sink;
		events->one_sink &= first == events->rings.items;
	}
	if (left_out.count)
		tcsi_notify(events->recorder, true,
			    "what runs on CPU%s %s cannot be traced; see csrecord --check, or keep "
			    "the program elsewhere with taskset",
			    CPU_LIST(&left_out));
	return true;
}

static void set_attrs(struct events *events)
{
	const struct tcs_recorder *recorder = events->recorder;
	struct event_attr *trace = &events->trace_attr, *side_band = &events->side_band_attr;

	*trace = (struct event_attr){ .size = sizeof(*trace),
				      .sample_period = 1,
				      .sample_type = SAMPLE_TYPE,
				      .flags = ATTR_DISABLED | ATTR_SAMPLE_ID_ALL };
	if (!events->request.system_wide)
		trace->flags |= ATTR_INHERIT;
	*side_band = *trace;
	side_band->type = TYPE_SOFTWARE;
	side_band->config = SOFTWARE_DUMMY;
	side_band->flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_MMAP | ATTR_MMAP2 |
			    ATTR_BUILD_ID | ATTR_COMM | ATTR_COMM_EXEC | ATTR_TASK;
	if (traces_command(events))
		side_band->flags |= ATTR_ENABLE_ON_EXEC;
	/* A flight recorder's memory is better spent on maps, if the trace names the threads. */
	if (!recorder_has(recorder, TCS_RECORD_FLIGHT) || !events->setup.context_ids)
		side_band->flags |= ATTR_CONTEXT_SWITCH;
	/* A guest's code would be decoded as the host's. */
	trace->flags |= ATTR_EXCLUDE_GUEST;
	trace->type = events->board.pmu_type;
	trace->config = events->setup.config;
	trace->config1 = events->setup.config1;
	trace->config2 = events->setup.config2;
	if (!recorder_has(recorder, TCS_RECORD_USER))
		trace->flags |= ATTR_EXCLUDE_USER;
	if (!recorder_has(recorder, TCS_RECORD_KERNEL))
		trace->flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
}

struct tcs_error *tcsi_events_plan(struct events *events, struct tcs_recorder *recorder)
{
	const struct tcs_record_settings *settings = &recorder->settings;
	struct tcs_error *error = tcsi_board_read(&events->board);
	uint64_t share;

	events->recorder = recorder;
	events->request = tcsi_request_of(settings);
	if (!error)
		error = tcsi_filters_resolve(&events->filters, settings, &events->board);
	events->request.range_filters = events->filters.count;
	if (!error)
		error = list_processes(events);
	if (!error)
		error = tcsi_board_prepare(&events->board, &events->request, &events->setup);
	if (error)
		return error;
	if (events->request.in_container)
		tcsi_notify(recorder, true, NO_THREAD_IDS "; " THREAD_IDS_REMEDY);
	if (events->filters.clipped)
		tcsi_notify(recorder, true,
			    "--filter misses the start of the code, which " SHARED_PAGE);
	if (!list_rings(events))
		return tcsi_error_memory();
	if (!events->traced)
		return tcsi_board_explain(&events->board, &events->request, STEP_MAP_AUX, ENOMEM,
					  -1);
	set_attrs(events);
	events->page_size = (size_t)sysconf(_SC_PAGESIZE);
	share = MIN(MAX(ALL_RINGS / events->traced, LEAST_DEFAULT), MOST_DEFAULT);
	set_sizes(events, settings->buffer_size ? settings->buffer_size : share);
	return NULL;
}

static bool map_ring(struct events *events, struct ring *ring, int fd, struct failure *failure)
{
	size_t size = events->page_size + events->data_size;

	ring->page = tcsi_sys_event_map(fd, size, true, 0);
	if (!ring->page)
		return failed(failure, STEP_MAP_DATA, ring);
	ring->fd = fd;
	ring->data = (const uint8_t *)ring->page + events->page_size;
	if (!ring->device)
		return true;
	ring->page->aux_offset = size;
	ring->page->aux_size = events->aux_size;
	/* The kernel overwrites a ring that it need not be told about. */
	ring->aux = tcsi_sys_event_map(fd, events->aux_size,
				       !recorder_has(events->recorder, TCS_RECORD_FLIGHT), size);
	return ring->aux || failed(failure, STEP_MAP_AUX, ring);
}

/* The first event on a CPU maps its rings, and the others write to those. */
static bool connect_event(struct events *events, struct ring *ring, int fd, struct failure *failure)
{
	if (fd < 0)
		return failed(failure, STEP_OPEN, ring);
	if (!ring->page)
		return map_ring(events, ring, fd, failure);
	return tcsi_sys_event_control(fd, EVENT_SET_OUTPUT, (uintptr_t)ring->fd) == 0 ||
	       failed(failure, STEP_OPEN, ring);
}

static int open_side_band(struct events *events, const struct ring *ring, int tid)
{
	for (;;) {
		struct event_attr attr = events->side_band_attr;
		int fd;

		if (!ring->device)
			attr.flags &= ~ATTR_CONTEXT_SWITCH;
		fd = tcsi_sys_event_open(&attr, tid, ring->cpu->number);
		/* Linux gives build IDs from 5.12 on. */
		if (fd >= 0 || errno != EINVAL || !(attr.flags & ATTR_BUILD_ID))
			return fd;
		events->side_band_attr.flags &= ~ATTR_BUILD_ID;
	}
}

static bool open_pair(struct events *events, struct ring *ring, int tid, struct failure *failure)
{
	const char *filters = events->filters.text;
	struct event_pair *pair;

	errno = ENOMEM;
	if (!ARRAY_PUSH(&events->pairs, (struct event_pair){ -1, -1 }))
		return failed(failure, STEP_OPEN, ring);
	pair = &events->pairs.items[events->pairs.count - 1];
	if (ring->device) {
		pair->trace = tcsi_sys_event_open(&events->trace_attr, tid, ring->cpu->number);
		if (!connect_event(events, ring, pair->trace, failure))
			return false;
		if (filters &&
		    tcsi_sys_event_control(pair->trace, EVENT_SET_FILTER, (uintptr_t)filters) != 0)
			return failed(failure, STEP_FILTER, ring);
	}
	pair->side_band = open_side_band(events, ring, tid);
	if (!connect_event(events, ring, pair->side_band, failure))
		return false;
	if (!traces_command(events))
		tcsi_sys_event_control(pair->side_band, EVENT_ENABLE, 0);
	return true;
}

/* A thread may end at any time. One that is `new` may have inherited any CPU's events. */
static bool open_thread(struct events *events, int tid, bool new, struct failure *failure)
{
	for (size_t i = 0; i < events->rings.count; i++) {
		if (open_pair(events, &events->rings.items[i], tid, failure))
			continue;
		if (failure->step != STEP_OPEN || failure->number != EBUSY || !new)
			return failure->step == STEP_OPEN && failure->number == ESRCH;
	}
	events->threads++;
	return true;
}

/* Lists the threads again until no more have appeared, which takes one pass as a rule. */
static bool open_process(struct events *events, int pid, struct failure *failure)
{
	ARRAY(int) seen = { 0 };
	bool ok = true, more = true;

	for (int pass = 0; ok && more && pass < ATTACH_PASSES; pass++) {
		DIR *folder = tcsi_board_folder("/proc/%d/task", pid);
		size_t first = seen.count;
		const char *name;

		*failure = (struct failure){ STEP_OPEN, ENOMEM, -1 };
		while ((name = tcsi_board_next(folder)))
			if (ok && !has_number(seen.items, first, atoi(name)))
				ok = ARRAY_PUSH(&seen, atoi(name));
		/* Without /proc, the kernel can still say whether there is such a process. */
		if (ok && !seen.count)
			ok = ARRAY_PUSH(&seen, pid);
		more = seen.count > first;
		for (size_t i = first; ok && i < seen.count; i++)
			ok = open_thread(events, seen.items[i], pass > 0, failure);
	}
	free(seen.items);
	return ok;
}

static void close_all(struct events *events)
{
	for (size_t i = 0; i < events->rings.count; i++) {
		struct ring *ring = &events->rings.items[i];

		if (ring->aux)
			tcsi_sys_event_unmap(ring->aux, events->aux_size);
		if (ring->page)
			tcsi_sys_event_unmap(ring->page, events->page_size + events->data_size);
		ring->aux = NULL;
		ring->page = NULL;
	}
	for (size_t i = 0; i < events->pairs.count; i++) {
		if (events->pairs.items[i].side_band >= 0)
			tcsi_sys_event_close(events->pairs.items[i].side_band);
		if (events->pairs.items[i].trace >= 0)
			tcsi_sys_event_close(events->pairs.items[i].trace);
	}
	events->pairs.count = events->threads = 0;
}

/* `pid` is left at the process that failed. */
static bool open_all(struct events *events, struct failure *failure, int *pid)
{
	for (size_t i = 0; i < MAX(events->pids.count, 1); i++) {
		size_t before = events->threads;

		if (events->pids.count)
			*pid = events->pids.items[i];
		else
			*pid = events->request.system_wide ? -1 : events->recorder->command.pid;
		if (events->pids.count ? !open_process(events, *pid, failure)
				       : !open_thread(events, *pid, false, failure))
			return false;
		if (events->threads == before) {
			*failure = (struct failure){ STEP_OPEN, ESRCH, -1 };
			return false;
		}
	}
	return true;
}

static bool may_shrink(const struct events *events, const struct failure *failure)
{
	if (events->recorder->settings.buffer_size ||
	    (failure->step != STEP_MAP_DATA && failure->step != STEP_MAP_AUX))
		return false;
	return failure->number == EPERM
		       ? events->aux_size > MAX(LEAST_FALLBACK, 2 * events->page_size)
		       : failure->number == ENOMEM && events->aux_size > MIB;
}

struct tcs_error *tcsi_events_open(struct events *events, bool begin_at_exec)
{
	size_t wanted = events->aux_size;
	struct failure failure;
	int pid = 0;

	if (begin_at_exec)
		events->trace_attr.flags |= ATTR_ENABLE_ON_EXEC;
	while (!open_all(events, &failure, &pid)) {
		close_all(events);
		if (failure.number == ESRCH)
			return tcsi_error(
				TCS_ERROR_IO,
				"there is no process %d, or it has just ended; check with ps", pid);
		if (!may_shrink(events, &failure))
			return tcsi_board_explain(&events->board, &events->request, failure.step,
						  failure.number, failure.cpu);
		set_sizes(events, events->aux_size / 2);
	}
	if (events->aux_size < wanted)
		tcsi_notify(events->recorder, false,
			    "there was memory to lock for only %s of trace on each CPU",
			    SIZE_TEXT(events->aux_size));
	for (size_t i = 0; i < events->traced; i++)
		events->rings.items[i].use = events->request.system_wide ? CPU_BUSY
					     : traces_command(events)    ? CPU_IDLE
									 : CPU_UNKNOWN;
	return NULL;
}

void tcsi_events_release(struct events *events)
{
	close_all(events);
	free(events->pairs.items);
	free(events->rings.items);
	free(events->pids.items);
	tcsi_filters_release(&events->filters);
	tcsi_board_release(&events->board);
}

static void control_trace(const struct events *events, size_t first, unsigned request)
{
	for (size_t i = 0; i < events->pairs.count; i++) {
		int fd = events->pairs.items[(first + i) % events->pairs.count].trace;

		if (fd >= 0)
			tcsi_sys_event_control(fd, request, 0);
	}
}

void tcsi_events_enable(struct events *events)
{
	control_trace(events, 0, EVENT_ENABLE);
	events->needs_enable = false;
}

/* A shared sink goes into the ring of the last CPU to stop, so they take turns at being last. */
void tcsi_events_disable(struct events *events)
{
	events->first_to_stop = (events->first_to_stop + 1) % MAX(events->traced, 1);
	control_trace(events, events->first_to_stop, EVENT_DISABLE);
}
