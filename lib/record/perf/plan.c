// SPDX-License-Identifier: BSD-3-Clause
/* From the settings and the board to the CPUs, sinks, sizes and events of a recording. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/board/files.h"
#include "record/board/obstacles.h"
#include "record/perf/events.h"

/* By default the trace rings share this much, within the two bounds. */
#define ALL_RINGS (64 * MIB)
#define LEAST_DEFAULT (4 * MIB)
#define MOST_DEFAULT (16 * MIB)
#define LEAST_DATA (32 * KIB)
#define MOST_DATA (512 * KIB)

/* A smaller sink has no room to spare for other tasks' trace. */
#define LEAST_FOR_WHOLE_CPUS MIB
#define CYCLE_COUNTS_WITHOUT_COMMITS BIT(29) /* in TRCIDR0 */

static size_t power_of_two_from(uint64_t size)
{
	size_t power = 1;

	while (power < size)
		power *= 2;
	return power;
}

void tcsi_events_set_sizes(struct events *events, uint64_t aux_size)
{
	events->aux_size = power_of_two_from(MAX(aux_size, 2 * events->page_size));
	events->data_size = (size_t)MAX(MIN(events->aux_size / 8, MOST_DATA),
					MAX(LEAST_DATA, events->page_size));
	events->filters_tasks &= events->aux_size >= LEAST_FOR_WHOLE_CPUS;
	events->trace_attr.aux_watermark = (uint32_t)(events->aux_size / 4);
	events->request.locked_bytes =
		(uint64_t)events->rings.count * (events->page_size + events->data_size) +
		(uint64_t)events->traced * events->aux_size;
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
		events->target_in_container |= !tcsi_in_first_pid_namespace(pid);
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
		if (first != ring)
			first->watch = ring->watch = &first->own_watch;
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
	/*
	 * A flight recorder's memory is better spent on maps, if the trace names the threads. Only
	 * switches show what a shared sink loses, though, and a task can enter a PID namespace.
	 */
	if (!recorder_has(recorder, TCS_RECORD_FLIGHT) || !events->setup.context_ids ||
	    !events->request.system_wide)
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

static bool can_filter_trace(const struct events *events, const struct ring *ring)
{
	const struct board_cpu *cpu = ring->cpu;

	return ring->device->kind == DEVICE_ETR && cpu->protocol == UNIT_ETM4 && !cpu->trcidr[8] &&
	       VMID_SIZE(cpu->trcidr[2]) == VMID_SIZE(events->rings.items[0].cpu->trcidr[2]) &&
	       (!events->request.cycle_counts || cpu->trcidr[0] & CYCLE_COUNTS_WITHOUT_COMMITS);
}

/*
 * Per-task events lose trace when CPUs share a sink (see util/sink_watch.h), and CPU-wide ones do
 * not. But those cannot filter by file, a flight recorder has to hold only its tasks' trace, and in
 * the kernel a return stack leads from one task into the next. Stopping a command at its exec
 * without the capability would take away its set-user-ID bit.
 */
static bool should_filter_tasks(const struct events *events)
{
	const struct board_request *request = &events->request;
	bool shared = false;

	if (request->system_wide || !events->setup.context_ids || events->filters.count ||
	    recorder_has(events->recorder, TCS_RECORD_PER_TASK | TCS_RECORD_FLIGHT) ||
	    (request->kernel && request->return_stack) ||
	    (traces_command(events) && !tcsi_capable(SYS_PTRACE)))
		return false;
	for (size_t i = 0; i < events->traced; i++) {
		if (!can_filter_trace(events, &events->rings.items[i]))
			return false;
		shared |= events->rings.items[i].watch != NULL;
	}
	return shared;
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
	events->filters_tasks = should_filter_tasks(events);
	tcsi_targets_init(&events->targets, VMID_SIZE(events->rings.items[0].cpu->trcidr[2]),
			  events->setup.trcconfigr & TRCCONFIGR_VMID);
	events->page_size = (size_t)sysconf(_SC_PAGESIZE);
	share = MIN(MAX(ALL_RINGS / events->traced, LEAST_DEFAULT), MOST_DEFAULT);
	tcsi_events_set_sizes(events, settings->buffer_size ? settings->buffer_size : share);
	return NULL;
}
