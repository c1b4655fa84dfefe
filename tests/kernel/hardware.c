// SPDX-License-Identifier: BSD-3-Clause
/*
 * An ETE and a TRBE on each CPU, as drivers/hwtracing/coresight drives them for perf. Each run is
 * encoded as it ends, with the settings of the event. Other sinks give only a unit's first packets.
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
/* IDs are a sink's own, so each TRBE may give this one. */
#define ALLOCATED_ID 1

static bool is_trbe(const struct board_device *sink)
{
	return sink->kind == DEVICE_TRBE;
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

/* A TRBE keeps the oldest bytes of a run that does not fit, but here all of it goes. */
static void stop(struct fake_cpu *cpu)
{
	struct fake_event *event = cpu->tracing;
	struct options options = options_of(event);
	struct unit unit = unit_describe(&options, &kernel.workload.program);
	struct stream stream = encode(&cpu->traced, ALLOCATED_ID, &unit, &options);
	byte_list bytes = sink_unformatted(&stream, &options);
	uint64_t flags = AUX_RAW | (cpu->at_limit ? PERF_AUX_FLAG_COLLISION : 0);

	if (bytes.count <= cpu->room) {
		tell_truth(&cpu->traced, &stream);
	} else {
		bytes.count = 0;
		flags |= PERF_AUX_FLAG_TRUNCATED;
	}
	cpu->tracing = NULL;
	cpu->traced.count = 0;
	cpu->at_limit = false;
	deliver(event, cpu->thread, &bytes, flags);
	stream_free(&stream);
	free(bytes.items);
}

/* To stop a running program's trace, the kernel must first get onto its CPU. */
static void interrupt(size_t number)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	const step_list *steps = &kernel.workload.cpus[number];
	step_list *traced = &cpu->traced;

	if (cpu->next < steps->count && traced->count && LAST(traced)->kind == STEP_INSTRUCTION) {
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
	put_u64(&id, HW_ID_MINOR_1 | (uint64_t)event->sink->sink_id << 8 | ALLOCATED_ID);
	event_write(event, thread, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, id);
}

static bool starts(struct fake_event *event, const struct thread *thread)
{
	const struct board_cpu *cpu = tcsi_board_cpu(&kernel.board, event->cpu);

	if (has_fault("start") || cpu->unit->enabled ||
	    tcsi_board_number(0, BOARD_DEVICES "/%s/mgmt/ctl", event->sink->name)) {
		deliver(event, thread, &(byte_list){ 0 }, PERF_AUX_FLAG_TRUNCATED);
		return false;
	}
	announce(event, thread);
	return true;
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
	if (!event || !event->enabled || !starts(event, cpu->thread))
		return;
	if (!is_trbe(event->sink))
		fail("FAKE_TRACE needs a board with a TRBE; the virtual board has the other sinks");
	align_trbe(event->ring);
	cpu->tracing = event;
	cpu->room = room_in(event->ring);
}

/* An event for all tasks goes on through the idle one, so the sink is not emptied. */
void hardware_leave(size_t number)
{
	struct fake_cpu *cpu = &kernel.cpus[number];

	if (cpu->tracing && cpu->tracing->pid >= 0)
		stop(cpu);
}

void hardware_step(size_t number, const struct step *step)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	struct fake_event *event = cpu->tracing;
	struct step copy = *step;

	if (!event)
		return;
	copy.switched_in |= !cpu->traced.count;
	if (step->place.level)
		copy.kind = STEP_UNTRACED;
	APPEND(&cpu->traced, copy);
	/* Its interrupt comes at the watermark. A step makes less than a byte. */
	if (!cpu->in_block && cpu->traced.count >= event->ring->aux_watermark) {
		cpu->at_limit = true;
		interrupt(number);
		hardware_update(number);
	}
}

/* The first event is of a task that the recorder is after, unless it is after all. */
static byte_list first_packets(void)
{
	static const uint8_t up_to_context_id[] = { [11] = 0x80, 0x01, 0x00, 0x04, 0x82,
						    0,           0,    0x40, 0,    0xb0 };
	byte_list bytes = { 0 };

	put_bytes(&bytes, up_to_context_id, sizeof(up_to_context_id));
	put_u32(&bytes, (uint32_t)kernel.events.items[0]->pid);
	return bytes;
}

void hardware_canned(struct fake_event *event, bool start)
{
	byte_list packets, frames = { 0 };

	if (start) {
		if (starts(event, NULL) && event->pid >= 0)
			event_write(event, NULL, PERF_RECORD_SWITCH, 0, (byte_list){ 0 });
		return;
	}
	/* These packets prove nothing about the firmware, which may forbid trace. */
	if (has_fault("silent") || room_in(event->ring) < 2 * (uint64_t)FRAME_SIZE)
		return;
	packets = first_packets();
	format_source(&frames, unit_trace_id((size_t)event->cpu % MAX_CPUS), packets.items,
		      packets.count);
	deliver(event, NULL, is_trbe(event->sink) ? &packets : &frames,
		is_trbe(event->sink) ? AUX_RAW : 0);
	free(packets.items);
	free(frames.items);
}
