// SPDX-License-Identifier: BSD-3-Clause
#include "recording.h"

#include "encoder.h"
#include "sink.h"

#include <stdlib.h>

/* Version 2 metadata only guesses the IDs, so make the guess wrong. */
uint8_t recording_trace_id(const struct recording *recording, size_t cpu)
{
	return recording->options->hardware_ids ? (uint8_t)(1 + cpu) : unit_trace_id(cpu);
}

uint64_t recording_nanoseconds(uint64_t cycles)
{
	return CLOCK_ZERO + cycles * NS_PER_CYCLE;
}

static size_t buffer_for(struct recording *recording, size_t cpu, uint32_t tid)
{
	uint32_t owner = recording->options->perf == PERF_PER_CPU ? (uint32_t)cpu : tid;

	for (size_t i = 0; i < recording->buffers.count; i++)
		if (recording->buffers.items[i] == owner)
			return i;
	APPEND(&recording->buffers, owner);
	return recording->buffers.count - 1;
}

static void open_buffers(struct recording *recording)
{
	const thread_list *threads = &recording->workload->threads;

	for (size_t cpu = 0; cpu < recording->options->cpus; cpu++)
		for (size_t i = 0; i < threads->count; i++)
			buffer_for(recording, cpu, threads->items[i].tid);
}

static void add_slices(struct recording *recording, step_list *steps, size_t cpu)
{
	for (size_t first = 0, end; first < steps->count; first = end) {
		struct step *step = &steps->items[first];

		for (end = first + 1; end < steps->count && !steps->items[end].switched_in;)
			end++;
		APPEND(&recording->slices,
		       (struct slice){
			       .thread = &recording->workload->threads.items[step->thread],
			       .cpu = cpu,
			       .buffer = buffer_for(recording, cpu, step->thread_id),
			       .steps = step,
			       .count = end - first,
			       .start = step->time - SWITCH_CYCLES,
			       .end = steps->items[end - 1].time,
		       });
	}
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

static void mark_lost(step_list *steps, size_t instructions)
{
	for (size_t i = 0; i < steps->count && instructions; i++) {
		steps->items[i].lost = true;
		instructions -= steps->items[i].kind == STEP_INSTRUCTION;
	}
}

static void append_fragment(struct recording *recording, struct fragment fragment)
{
	fragment.offset = 0;
	for (size_t i = 0; i < recording->fragments.count; i++)
		if (recording->fragments.items[i].last->buffer == fragment.last->buffer)
			fragment.offset += recording->fragments.items[i].bytes.count;
	APPEND(&recording->fragments, fragment);
}

/* `cpus` has the steps that each CPU ran meanwhile. */
static void add_fragment(struct recording *recording, step_list *cpus, const struct slice *last)
{
	struct options options = *recording->options;
	struct fragment fragment = { .last = last };
	struct stream streams[MAX_CPUS];

	options.seed += recording->fragments.count;
	for (size_t cpu = 0; cpu < options.cpus; cpu++)
		streams[cpu] = encode(&cpus[cpu], recording_trace_id(recording, cpu),
				      recording->unit, &options);
	fragment.bytes = options.unformatted
				 ? sink_unformatted(&streams[last->cpu], &options)
				 : sink_formatted(streams, (size_t)options.cpus, &options);
	for (size_t cpu = 0; cpu < options.cpus; cpu++) {
		fragment.truncated |= streams[cpu].overwritten > 0;
		mark_lost(&cpus[cpu], stream_first_sync(&streams[cpu]).instructions);
		stream_free(&streams[cpu]);
	}
	append_fragment(recording, fragment);
}

/* A sink that CPUs share is read when the last of them stops. Any other, at each switch. */
static void add_fragments(struct recording *recording, size_t slices)
{
	bool shared = recording->options->perf == PERF_PER_CPU && !recording->options->unformatted;

	for (size_t i = 0; i < slices;) {
		const struct slice *last = &recording->slices.items[i];
		step_list cpus[MAX_CPUS] = { 0 };

		do {
			const struct slice *slice = &recording->slices.items[i++];

			if (!cpus[slice->cpu].count)
				cpus[slice->cpu].items = slice->steps;
			cpus[slice->cpu].count += slice->count;
			if (slice->end > last->end)
				last = slice;
		} while (shared && i < slices && recording->slices.items[i].start <= last->end);
		add_fragment(recording, cpus, last);
	}
}

/* The copies come later in time. They have no steps, so that nothing is mapped again. */
static void repeat_slices(struct recording *recording)
{
	size_t count = recording->slices.count;
	uint64_t end = 0, period;

	for (size_t i = 0; i < count; i++)
		if (recording->slices.items[i].end > end)
			end = recording->slices.items[i].end;
	period = end + SWITCH_CYCLES - recording->slices.items[0].start;
	for (size_t i = 0; i < count * recording->options->repeats; i++) {
		struct slice slice = recording->slices.items[i];

		slice.start += period;
		slice.end += period;
		slice.count = 0;
		APPEND(&recording->slices, slice);
	}
}

/* Encoding again would take too long, so the timestamps inside are those of the first copy. */
static void repeat_fragments(struct recording *recording, size_t slices)
{
	size_t count = recording->fragments.count;

	for (size_t i = 0; i < count * recording->options->repeats; i++) {
		struct fragment fragment = recording->fragments.items[i];

		fragment.last += slices;
		fragment.copy = true;
		append_fragment(recording, fragment);
	}
}

struct recording recording_make(struct workload *workload, const struct unit *unit,
				const struct options *options)
{
	struct recording recording = { .options = options, .unit = unit, .workload = workload };
	size_t slices;

	open_buffers(&recording);
	for (size_t cpu = 0; cpu < options->cpus; cpu++)
		add_slices(&recording, &workload->cpus[cpu], cpu);
	if (!recording.slices.count)
		fail("no instruction was traced");
	qsort(recording.slices.items, recording.slices.count, sizeof(struct slice), compare_slices);
	slices = recording.slices.count;
	repeat_slices(&recording);
	add_fragments(&recording, slices);
	repeat_fragments(&recording, slices);
	return recording;
}

void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->fragments.count; i++)
		if (!recording->fragments.items[i].copy)
			free(recording->fragments.items[i].bytes.items);
	free(recording->fragments.items);
	free(recording->slices.items);
	free(recording->buffers.items);
}
