// SPDX-License-Identifier: BSD-3-Clause
/*
 * Trace units and sinks, as drivers/hwtracing/coresight drives them for perf. Each run is encoded
 * as it ends, with the settings of the event.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../sim/encoder.h"
#include "../sim/flow.h"
#include "../sim/formatter.h"
#include "../sim/perf_bytes.h"
#include "../sim/sink.h"
#include "kernel.h"
#include "record/board/files.h"

#define DEFAULT_CYCLE_THRESHOLD 256
#define TRBE_ALIGNMENT 64
#define TRBE_PADDING 0x70
#define NON_SECURE_TRACE_ALLOWED 0xc

static bool is_trbe(const struct board_device *sink)
{
	return sink->kind == DEVICE_TRBE;
}

/* IDs are a sink's own, so each TRBE gives 1 to a CPU whose number is too high for the rule. */
static uint8_t trace_id(const struct board_device *sink, size_t cpu)
{
	if (!has_fault("ids"))
		return unit_trace_id(cpu);
	return is_trbe(sink) ? 1 : (uint8_t)(0x12 + cpu);
}

/* The driver looks at the traced task's namespace, not at the recorder's. */
static bool hides_thread_ids(const struct fake_event *event)
{
	char name[32];

	return tcsi_board_link(name, sizeof(name), "/proc/%d/ns/pid", event->pid) &&
	       strcmp(name, "pid:[4026531836]") != 0;
}

static bool has_option(const struct fake_event *event, const char *name)
{
	char text[32], *end;
	unsigned long first, last;

	if (!tcsi_board_text(text, sizeof(text), BOARD_PMU "/format/%s", name))
		return false;
	first = strtoul(text + strlen("config:"), &end, 10);
	last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
	return event->attr.config >> first & ((2U << (last - first)) - 1);
}

static struct options options_of(const struct fake_event *event)
{
	struct options options = kernel.options;
	static uint64_t runs;

	options.seed += runs++;
	options.perf = PERF_PER_CPU;
	options.timestamps = has_option(event, "timestamp");
	options.vmids = has_option(event, "contextid2");
	options.context_ids = options.vmids || has_option(event, "contextid1");
	if (hides_thread_ids(event))
		options.vmids = options.context_ids = false;
	options.return_stack = has_option(event, "retstack");
	options.branch_broadcast = has_option(event, "branch_broadcast");
	options.cycle_threshold = has_option(event, "cycacc") ? DEFAULT_CYCLE_THRESHOLD : 0;
	return options;
}

static uint64_t room_in(const struct fake_ring *ring)
{
	uint64_t used = ring->page->aux_head - ring->page->aux_tail;

	if (ring->overwrite)
		return ring->aux_size;
	if (ring->page->aux_tail > ring->page->aux_head)
		fail("the recorder gave back trace that it did not have");
	return used < ring->aux_size ? ring->aux_size - used - 1 : 0;
}

/* Truncation turns the event off. A ring that is overwritten gives a run's end as its offset. */
static void deliver(struct fake_event *event, const struct thread *thread, const byte_list *bytes,
		    uint64_t flags)
{
	struct fake_ring *ring = event->ring;
	uint64_t start = ring->page->aux_head, end = start + bytes->count;
	byte_list body = { 0 };

	for (size_t i = 0; i < bytes->count; i++)
		ring->aux[(start + i) % ring->aux_size] = bytes->items[i];
	if (!bytes->count && !flags)
		return;
	put_u64(&body, ring->overwrite ? end : start);
	put_u64(&body, bytes->count);
	put_u64(&body, flags | (ring->overwrite ? PERF_AUX_FLAG_OVERWRITE : 0));
	event_write(event, thread, PERF_RECORD_AUX, 0, body);
	ring->page->aux_head = end;
	if (flags & PERF_AUX_FLAG_TRUNCATED)
		event->enabled = false;
	if (!event->enabled || (!ring->overwrite && end - ring->aux_woken >= ring->aux_watermark)) {
		ring->aux_woken = end;
		ring->wakes = !has_fault("late");
	}
}

/* Lists the instructions that a decoder can recover. */
static void tell_truth(const step_list *steps, const struct stream *stream)
{
	size_t first = stream_first_sync(stream).instructions, next = 0;

	for (size_t i = 0; i < steps->count && next < stream->addresses.count; i++) {
		const struct step *step = &steps->items[i];

		if (step->kind == STEP_INSTRUCTION &&
		    step->place.address == stream->addresses.items[next] && next++ >= first)
			fprintf(kernel.delivered,
				"%" PRIu32 " %" PRIu32 " %" PRIx64 " %" PRIu64 "\n",
				kernel.workload.threads.items[step->thread].pid, step->thread_id,
				step->place.address, recording_nanoseconds(step->time));
	}
}

/* A TMC keeps the newest bytes. A TRBE keeps the oldest, but here all of the run goes. */
static void empty_sink(struct fake_cpu *last, struct fake_event *event)
{
	const struct board_device *sink = event->sink;
	struct options options = options_of(event);
	struct unit unit = unit_describe(&options, &kernel.workload.program);
	uint64_t room = last->room, flags = is_trbe(sink) ? AUX_RAW : 0;
	struct stream streams[MAX_CPUS];
	bool wrapped = false, fits;
	byte_list bytes;

	options.cpus = MAX(options.cpus, (uint64_t)event->cpu + 1);
	/* Without contiguous memory for a whole ring, an ETR quietly takes its buffer_size. */
	if ((sink->kind < DEVICE_ETR || has_fault("cma")) && sink->buffer_size)
		room = MIN(room, sink->buffer_size);
	options.wrap = is_trbe(sink) ? 0 : MAX(room, FRAME_SIZE) / FRAME_SIZE * FRAME_SIZE;
	for (size_t i = 0; i < options.cpus; i++)
		streams[i] = encode(kernel.cpus[i].sink == sink ? &kernel.cpus[i].traced
								: &(step_list){ 0 },
				    trace_id(sink, i), &unit, &options);
	bytes = is_trbe(sink) ? sink_unformatted(&streams[event->cpu], &options)
			      : sink_formatted(streams, (size_t)options.cpus, &options);
	fits = bytes.count <= room;
	for (size_t i = 0; i < options.cpus; i++) {
		wrapped |= streams[i].overwritten > 0;
		if (kernel.cpus[i].sink == sink && fits)
			tell_truth(&kernel.cpus[i].traced, &streams[i]);
		if (kernel.cpus[i].sink == sink)
			kernel.cpus[i].traced.count = 0;
		stream_free(&streams[i]);
	}
	if (!fits)
		bytes.count = 0;
	if (!fits || (wrapped && !event->ring->overwrite))
		flags |= PERF_AUX_FLAG_TRUNCATED;
	if (last->at_limit)
		flags |= PERF_AUX_FLAG_COLLISION;
	last->at_limit = false;
	deliver(event, last->thread, &bytes, flags);
	free(bytes.items);
}

static void stop(struct fake_cpu *cpu)
{
	struct fake_event *event = cpu->tracing;

	cpu->tracing = NULL;
	for (size_t i = 0; i < MAX_CPUS; i++)
		if (kernel.cpus[i].tracing && kernel.cpus[i].sink == cpu->sink)
			return;
	empty_sink(cpu, event);
}

/* To stop a running program's trace, the kernel must first get onto its CPU. */
static void interrupt(size_t number)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	const step_list *steps = &kernel.workload.cpus[number];
	step_list *traced = &cpu->traced;

	if (!kernel.options.bare_metal && cpu->next < steps->count && traced->count &&
	    LAST(traced)->kind == STEP_INSTRUCTION) {
		flow_enter_kernel(traced, steps->items[cpu->next].place, EXCEPTION_IRQ);
		for (struct step *step = LAST(traced) - 1; step <= LAST(traced); step++) {
			step->time = step[-1].time;
			step->thread_id = step[-1].thread_id;
		}
	}
	stop(cpu);
}

static void announce(struct fake_event *event, const struct thread *thread)
{
	byte_list start = { 0 }, id = { 0 };

	put_u32(&start, thread ? thread->pid : (uint32_t)event->pid);
	put_u32(&start, thread ? thread->tid : (uint32_t)event->pid);
	event_write(event, thread, PERF_RECORD_ITRACE_START, 0, start);
	if (!has_fault("ids") || event->ring->has_hw_id)
		return;
	event->ring->has_hw_id = true;
	put_u64(&id, HW_ID_MINOR_1 | (uint64_t)event->sink->sink_id << 8 |
			     trace_id(event->sink, (size_t)event->cpu));
	event_write(event, thread, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, id);
}

static bool starts(struct fake_event *event, const struct thread *thread)
{
	const struct board_cpu *cpu = tcsi_board_cpu(&kernel.board, event->cpu);

	if (has_fault("start") || cpu->unit->enabled ||
	    tcsi_board_number(0, BOARD_DEVICES "/%s/mgmt/ctl", event->sink->name) ||
	    event->filters.count > (cpu->trcidr[4] & 0xf)) {
		deliver(event, thread, &(byte_list){ 0 }, PERF_AUX_FLAG_TRUNCATED);
		return false;
	}
	announce(event, thread);
	return true;
}

static bool is_silent(const struct fake_event *event)
{
	const struct board_cpu *cpu = tcsi_board_cpu(&kernel.board, event->cpu);

	return has_fault("silent") || (cpu->protocol >= UNIT_ETM4 &&
				       (cpu->trcauthstatus & 0xf) != NON_SECURE_TRACE_ALLOWED);
}

/* A TRBE writes only from aligned places. The padding is in no run. */
static void align_trbe(struct fake_ring *ring)
{
	while (!ring->overwrite && ring->page->aux_head % TRBE_ALIGNMENT && room_in(ring))
		ring->aux[ring->page->aux_head++ % ring->aux_size] = TRBE_PADDING;
}

void hardware_update(size_t number)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	struct fake_event *event = event_for(cpu->thread, number, true);

	if (event == cpu->tracing)
		return;
	if (cpu->tracing)
		interrupt(number);
	if (!event || !event->enabled || !starts(event, cpu->thread) || is_silent(event))
		return;
	if (is_trbe(event->sink))
		align_trbe(event->ring);
	cpu->tracing = event;
	cpu->sink = event->sink;
	cpu->room = room_in(event->ring);
	cpu->restarted = true;
}

/* An event for all tasks goes on through the idle one, so the sink is not emptied. */
void hardware_leave(size_t number)
{
	struct fake_cpu *cpu = &kernel.cpus[number];

	if (cpu->tracing && cpu->tracing->pid >= 0)
		stop(cpu);
}

static bool passes_filters(const struct fake_event *event, const struct step *step)
{
	const struct mappings *mappings = &kernel.workload.mappings;
	static ino_t files[64];
	uint64_t address = step->place.address;
	ino_t file = 0;

	if (step->place.level ? event->attr.exclude_kernel : event->attr.exclude_user)
		return false;
	if (!event->filters.count || step->kind != STEP_INSTRUCTION)
		return true;
	if (step->mapping) {
		const struct mapping *mapping = &mappings->all.items[step->mapping - 1];
		ino_t *known = &files[mapping->image % COUNT_OF(files)];

		if (!*known)
			*known = inode_of(mappings->images.items[mapping->image].recorded_path);
		file = *known;
		address += mapping->offset - mapping->start;
	}
	/* The driver's last address is start + size, and the comparators include it. */
	for (size_t i = 0; i < event->filters.count; i++)
		if (event->filters.items[i].file == file &&
		    address - event->filters.items[i].start <= event->filters.items[i].size)
			return true;
	return false;
}

void hardware_step(size_t number, const struct step *step)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	struct fake_event *event = cpu->tracing;
	struct step copy = *step;

	if (!event)
		return;
	if (cpu->restarted && cpu->traced.count)
		APPEND(&cpu->traced, (struct step){ .kind = STEP_UNTRACED,
						    .place = step->place,
						    .thread_id = step->thread_id,
						    .time = step->time });
	copy.switched_in |= cpu->restarted;
	cpu->restarted = false;
	if (!passes_filters(event, step))
		copy.kind = STEP_UNTRACED;
	APPEND(&cpu->traced, copy);
	/* Its interrupt comes at the watermark. A step makes less than a byte. */
	if (is_trbe(cpu->sink) && !cpu->in_block &&
	    cpu->traced.count >= event->ring->aux_watermark) {
		cpu->at_limit = true;
		interrupt(number);
		hardware_update(number);
	}
}

void hardware_canned(struct fake_event *event, bool start)
{
	static const uint8_t sync[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00 };
	byte_list bytes = { 0 };

	if (start) {
		if (starts(event, NULL) && event->pid >= 0)
			event_write(event, NULL, PERF_RECORD_SWITCH, 0, (byte_list){ 0 });
		return;
	}
	/* These are only a unit's first packets, which prove nothing about the firmware. */
	if (has_fault("silent") || room_in(event->ring) < 2 * (uint64_t)FRAME_SIZE)
		return;
	if (is_trbe(event->sink))
		put_bytes(&bytes, sync, sizeof(sync));
	else
		format_source(&bytes, trace_id(event->sink, (size_t)event->cpu), sync,
			      sizeof(sync));
	deliver(event, NULL, &bytes, is_trbe(event->sink) ? AUX_RAW : 0);
	free(bytes.items);
}
