// SPDX-License-Identifier: BSD-3-Clause
/* Opens the trace event and a side-band event for each thread and CPU, and maps their rings. */
#include "record/perf/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "record/board/files.h"
#include "record/board/obstacles.h"
#include "record/system/system.h"

#define LEAST_FALLBACK (64 * KIB)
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

/* The first side-band event on a CPU maps its records, and the other events write to that ring. */
static bool connect_event(struct events *events, struct ring *ring, int fd, struct failure *failure)
{
	if (fd < 0)
		return failed(failure, STEP_OPEN, ring);
	if (ring->page)
		return tcsi_sys_event_control(fd, EVENT_SET_OUTPUT, (uintptr_t)ring->fd) == 0 ||
		       failed(failure, STEP_OPEN, ring);
	ring->page = tcsi_sys_event_map(fd, events->page_size + events->data_size, true, 0);
	if (!ring->page)
		return failed(failure, STEP_MAP_DATA, ring);
	ring->fd = fd;
	ring->data = (const uint8_t *)ring->page + events->page_size;
	return true;
}

/* The kernel overwrites a ring that it need not be told about. */
static bool map_trace(struct events *events, struct ring *ring, int fd, struct failure *failure)
{
	size_t offset = events->page_size + events->data_size;

	ring->page->aux_offset = offset;
	ring->page->aux_size = events->aux_size;
	ring->aux = tcsi_sys_event_map(fd, events->aux_size,
				       !recorder_has(events->recorder, TCS_RECORD_FLIGHT), offset);
	return ring->aux || failed(failure, STEP_MAP_AUX, ring);
}

/* Lists the descriptor of an event that has just been opened, or keeps errno if that failed. */
static int keep(event_list *list, const struct ring *ring, int fd)
{
	if (fd < 0 || ARRAY_PUSH(list, (struct cpu_event_fd){ .cpu = ring->cpu->number, .fd = fd }))
		return fd;
	tcsi_sys_event_close(fd);
	errno = ENOMEM;
	return -1;
}

static bool open_trace(struct events *events, struct ring *ring, int tid, struct failure *failure)
{
	const char *filters = events->filters.text;
	struct event_attr attr = events->trace_attr;
	int fd;

	if (!ring->device)
		return true;
	if (tid < 0)
		attr.flags &= ~(ATTR_INHERIT | ATTR_ENABLE_ON_EXEC);
	fd = keep(&events->traces, ring, tcsi_sys_event_open(&attr, tid, ring->cpu->number));
	if (!connect_event(events, ring, fd, failure) ||
	    (!ring->aux && !map_trace(events, ring, fd, failure)))
		return false;
	return !filters || tcsi_sys_event_control(fd, EVENT_SET_FILTER, (uintptr_t)filters) == 0 ||
	       failed(failure, STEP_FILTER, ring);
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
	int fd = keep(&events->side_bands, ring, open_side_band(events, ring, tid));

	if (!connect_event(events, ring, fd, failure) ||
	    (!events->filters_tasks && !open_trace(events, ring, tid, failure)))
		return false;
	if (!traces_command(events))
		tcsi_sys_event_control(fd, EVENT_ENABLE, 0);
	return true;
}

static bool has_ended(const struct failure *failure)
{
	return failure->step == STEP_OPEN && failure->number == ESRCH;
}

/* A thread cannot have two trace events on one CPU. */
static bool has_inherited(const struct failure *failure)
{
	return failure->step == STEP_OPEN && failure->number == EBUSY;
}

/* A thread may end at any time. One that is new may have inherited any CPU's events. */
static bool open_thread(struct events *events, int tid, bool is_new, struct failure *failure)
{
	for (size_t i = 0; i < events->rings.count; i++)
		if (!open_pair(events, &events->rings.items[i], tid, failure) &&
		    !(is_new && has_inherited(failure)))
			return has_ended(failure);
	events->threads++;
	errno = ENOMEM;
	return !events->filters_tasks || tcsi_targets_add(&events->targets, tid) ||
	       failed(failure, STEP_OPEN, events->rings.items);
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

static void close_list(event_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		tcsi_sys_event_close(list->items[i].fd);
	list->count = 0;
}

static void close_traces(struct events *events)
{
	for (size_t i = 0; i < events->traced; i++) {
		struct ring *ring = &events->rings.items[i];

		if (ring->aux)
			tcsi_sys_event_unmap(ring->aux, events->aux_size);
		ring->aux = NULL;
	}
	close_list(&events->traces);
}

static void close_all(struct events *events)
{
	close_traces(events);
	for (size_t i = 0; i < events->rings.count; i++) {
		struct ring *ring = &events->rings.items[i];

		if (ring->page)
			tcsi_sys_event_unmap(ring->page, events->page_size + events->data_size);
		ring->page = NULL;
	}
	close_list(&events->side_bands);
	tcsi_table_empty(&events->targets.threads);
	events->threads = 0;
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
	for (size_t i = 0; events->filters_tasks && i < events->traced; i++)
		if (!open_trace(events, &events->rings.items[i], -1, failure))
			return false;
	return true;
}

static struct tcs_error *explain(const struct events *events, const struct failure *failure)
{
	return tcsi_board_explain(&events->board, &events->request, failure->step, failure->number,
				  failure->cpu);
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

/* The code before the exec has the command's thread ID, so CPU-wide trace must begin after it. */
static bool can_begin(struct events *events, bool at_exec, struct failure *failure)
{
	*failure = (struct failure){ STEP_OPEN, EPERM, -1 };
	return !at_exec || !events->filters_tasks ||
	       tcsi_command_stop_at_exec(&events->recorder->command);
}

static void do_without_thread_ids(struct events *events)
{
	if (events->setup.context_ids)
		tcsi_notify(events->recorder, true, NO_THREAD_IDS "; " THREAD_IDS_REMEDY);
	events->setup.context_ids = false;
	events->setup.trcconfigr &=
		~(TRCCONFIGR_CONTEXT_ID | TRCCONFIGR_VMID | TRCCONFIGR_VMID_IS_CONTEXT_ID);
}

struct tcs_error *tcsi_events_open(struct events *events, bool begin_at_exec)
{
	size_t wanted = events->aux_size;
	struct failure failure;
	int pid = 0;

	if (begin_at_exec)
		events->trace_attr.flags |= ATTR_ENABLE_ON_EXEC;
	while (!open_all(events, &failure, &pid) || !can_begin(events, begin_at_exec, &failure)) {
		close_all(events);
		if (failure.number == ESRCH)
			return tcsi_error(
				TCS_ERROR_IO,
				"there is no process %d, or it has just ended; check with ps", pid);
		if (events->filters_tasks && failure.step == STEP_OPEN)
			events->filters_tasks = false;
		else if (may_shrink(events, &failure))
			tcsi_events_set_sizes(events, events->aux_size / 2);
		else
			return explain(events, &failure);
	}
	if (events->target_in_container && !events->filters_tasks)
		do_without_thread_ids(events);
	if (events->aux_size < wanted)
		tcsi_notify(events->recorder, false,
			    "there was memory to lock for only %s of trace on each CPU",
			    SIZE_TEXT(events->aux_size));
	for (size_t i = 0; i < events->traced; i++)
		events->rings.items[i].use = traces_cpus(events)      ? CPU_BUSY
					     : traces_command(events) ? CPU_IDLE
								      : CPU_UNKNOWN;
	return NULL;
}

/* Gives trace events to the targets that have none. `any` tells if there were such. */
static struct tcs_error *attach_targets(struct events *events, bool *any)
{
	const struct table *threads = &events->targets.threads;
	struct failure failure;

	*any = false;
	for (size_t i = 0; i < threads->count; i++) {
		struct target *target = table_entry(threads, i);

		if (target->has_own_events || !target_lives(target))
			continue;
		target->has_own_events = *any = true;
		for (size_t k = 0; k < events->traced; k++)
			if (!open_trace(events, &events->rings.items[k], target->tid, &failure) &&
			    !has_inherited(&failure) && !has_ended(&failure))
				return explain(events, &failure);
	}
	return NULL;
}

struct tcs_error *tcsi_events_change_to_per_task(struct events *events, record_list *records)
{
	struct tcs_error *error = NULL;
	bool more = true;

	close_traces(events);
	events->trace_attr.flags &= ~ATTR_ENABLE_ON_EXEC;
	/* A thread that has no events yet may start another. */
	for (int pass = 0; !error && more && pass < ATTACH_PASSES; pass++)
		error = tcsi_rings_collect(events, records) ? attach_targets(events, &more)
							    : tcsi_error_memory();
	events->filters_tasks = false;
	for (size_t i = 0; i < events->traced; i++)
		events->rings.items[i].use = CPU_UNKNOWN;
	return error;
}

void tcsi_events_release(struct events *events)
{
	close_all(events);
	free(events->traces.items);
	free(events->side_bands.items);
	free(events->rings.items);
	free(events->pids.items);
	tcsi_targets_release(&events->targets);
	tcsi_filters_release(&events->filters);
	tcsi_board_release(&events->board);
}

static void control_trace(const struct events *events, unsigned request)
{
	for (size_t i = 0; i < events->traces.count; i++)
		tcsi_sys_event_control(events->traces.items[i].fd, request, 0);
}

/* A shared sink goes into the ring of the last CPU to stop, so they take turns at being last. */
static void rotate_traces(struct events *events)
{
	event_list *list = &events->traces;
	struct cpu_event_fd first;

	if (!list->count)
		return;
	first = list->items[0];
	memmove(list->items, list->items + 1, (list->count - 1) * sizeof(first));
	list->items[list->count - 1] = first;
}

void tcsi_events_enable(struct events *events)
{
	if (traces_cpus(events) && events->setup.context_ids)
		tcsi_sys_enable_on_cpus(events->traces.items, events->traces.count);
	else
		control_trace(events, EVENT_ENABLE);
	events->needs_enable = false;
}

void tcsi_events_disable(struct events *events)
{
	rotate_traces(events);
	control_trace(events, EVENT_DISABLE);
}

bool tcsi_events_restart(struct events *events, void (*untraced)(void *data), void *data)
{
	rotate_traces(events);
	events->needs_enable = false;
	for (size_t i = 0; i < events->traces.count; i++) {
		struct cpu_event_fd *event = &events->traces.items[i];
		struct ring *ring = events->rings.items;

		while (ring->cpu->number != event->cpu)
			ring++;
		event->head = &ring->page->data_head;
		event->head_at_stop = &ring->head_at_stop;
		ring->head_at_stop = ring->data_head;
		ring->restarting = true;
	}
	/* Between the two calls on each CPU, there is kernel code. */
	return tcsi_sys_restart_on_cpus(events->traces.items, events->traces.count, untraced,
					data) &&
	       !(events->request.system_wide && events->request.kernel);
}
