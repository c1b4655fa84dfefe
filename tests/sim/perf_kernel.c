// SPDX-License-Identifier: BSD-3-Clause
#include "perf_kernel.h"

#include "perf_bytes.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLE_IP 0x1
#define SAMPLE_TID 0x2
#define SAMPLE_TIME 0x4
#define SAMPLE_CPU 0x80
#define SAMPLE_IDENTIFIER 0x10000

#define MISC_EXEC 0x2000
#define MISC_SWITCH_OUT 0x2000
#define MISC_PREEMPTED 0x4000
#define MISC_MMAP_BUILD_ID 0x4000
#define AUX_TRUNCATED 0x1
#define KSYMBOL_BPF 1
#define KSYMBOL_OUT_OF_LINE 2

#define FIRST_EVENT_ID 101
#define FIRST_SINK_ID UINT64_C(0x6d5c1a00)
#define MMAP_CYCLES 100 /* from the system call; the kernel takes longer to return */

struct kernel {
	const struct recording *recording;
	struct kernel_records out;
	byte_list *bytes;
	const struct slice *slice; /* that is running */
	uint64_t time;
	size_t start; /* of the open record */
};

uint64_t perf_event_id(const struct recording *recording, enum perf_event event, size_t buffer)
{
	return FIRST_EVENT_ID + event * recording->buffers.count + buffer;
}

/* The perf that first wrote version 2 also began to ask for the CPU in per-thread mode. */
uint64_t perf_sample_type(const struct options *options)
{
	uint64_t type = SAMPLE_IP | SAMPLE_TID | SAMPLE_IDENTIFIER;

	if (options->timestamps)
		type |= SAMPLE_TIME;
	if (options->perf == PERF_PER_CPU || options->hardware_ids)
		type |= SAMPLE_CPU;
	return type;
}

static void begin(struct kernel *kernel, enum record_type type, unsigned misc)
{
	kernel->start = record_begin(kernel->bytes, type, misc);
}

static void put_thread(struct kernel *kernel)
{
	put_u32(kernel->bytes, kernel->slice->thread->pid);
	put_u32(kernel->bytes, kernel->slice->thread->tid);
}

static void end(struct kernel *kernel, enum perf_event event)
{
	uint64_t type = perf_sample_type(kernel->recording->options);
	const struct slice *slice = kernel->slice;

	put_thread(kernel);
	if (type & SAMPLE_TIME)
		put_u64(kernel->bytes, recording_nanoseconds(kernel->time));
	if (type & SAMPLE_CPU)
		put_u64(kernel->bytes, slice->cpu);
	put_u64(kernel->bytes, perf_event_id(kernel->recording, event, slice->buffer));
	record_end(kernel->bytes, kernel->start);
	APPEND(&kernel->out.records,
	       (struct kernel_record){ kernel->time, slice->buffer, kernel->start,
				       kernel->bytes->count - kernel->start, NULL });
}

static void add_task(struct kernel *kernel, enum record_type type)
{
	const struct thread *thread = kernel->slice->thread;
	uint32_t parent =
		type == RECORD_FORK && thread->tid != thread->pid ? thread->pid : PARENT_PID;

	begin(kernel, type, 0);
	put_u32(kernel->bytes, thread->pid);
	put_u32(kernel->bytes, parent);
	put_u32(kernel->bytes, thread->tid);
	put_u32(kernel->bytes, parent);
	put_u64(kernel->bytes, recording_nanoseconds(kernel->time));
	end(kernel, PERF_EVENT_DUMMY);
}

/* A pipe has no table of build IDs at its end, so they go here, as with --buildid-mmap. */
static void add_mmap(struct kernel *kernel, const struct mapping *mapping)
{
	const struct image *image =
		&kernel->recording->workload->mappings.images.items[mapping->image];
	bool build_id = kernel->recording->options->pipe && image->program.build_id_size;

	begin(kernel, RECORD_MMAP2, MISC_USER | (build_id ? MISC_MMAP_BUILD_ID : 0));
	put_thread(kernel);
	put_mapping(kernel->bytes, mapping, image, build_id);
	end(kernel, PERF_EVENT_DUMMY);
}

static void add_exec(struct kernel *kernel)
{
	const struct mappings *mappings = &kernel->recording->workload->mappings;
	size_t run = kernel->slice->thread->run;
	char *command = format_text("%.15s", mappings_command(mappings, run));

	begin(kernel, RECORD_COMM, MISC_EXEC);
	put_thread(kernel);
	put_text(kernel->bytes, command);
	end(kernel, PERF_EVENT_DUMMY);
	free(command);
	for (size_t i = 0; i < mappings->all.count; i++) {
		if (mappings->all.items[i].run != run || !mappings->all.items[i].by_exec)
			continue;
		kernel->time++;
		add_mmap(kernel, &mappings->all.items[i]);
	}
}

static void add_switch(struct kernel *kernel, unsigned misc)
{
	if (kernel->recording->options->perf != PERF_PER_CPU)
		return;
	begin(kernel, RECORD_SWITCH, misc);
	end(kernel, PERF_EVENT_DUMMY);
}

static void add_trace_start(struct kernel *kernel)
{
	const struct options *options = kernel->recording->options;
	size_t cpu = kernel->slice->cpu;
	uint64_t sink = FIRST_SINK_ID + (options->unformatted ? cpu : 0);

	begin(kernel, RECORD_ITRACE_START, 0);
	put_thread(kernel);
	end(kernel, PERF_EVENT_TRACE);
	if (!options->hardware_ids)
		return;
	begin(kernel, RECORD_HW_ID, 0);
	put_u64(kernel->bytes,
		HW_ID_MINOR_1 | sink << 8 | recording_trace_id(kernel->recording, cpu));
	end(kernel, PERF_EVENT_TRACE);
}

static void add_aux(struct kernel *kernel, const struct fragment *fragment)
{
	begin(kernel, RECORD_AUX, 0);
	put_u64(kernel->bytes, fragment->offset);
	put_u64(kernel->bytes, fragment->bytes.count);
	put_u64(kernel->bytes, (fragment->truncated ? AUX_TRUNCATED : 0) |
				       (kernel->recording->options->unformatted ? AUX_RAW : 0));
	end(kernel, PERF_EVENT_TRACE);
	LAST(&kernel->out.records)->fragment = fragment;
}

static void add_kernel_map(struct kernel *kernel, const struct kernel_map *map)
{
	if (map->generated) {
		begin(kernel, RECORD_KSYMBOL, MISC_KERNEL);
		put_u64(kernel->bytes, map->start);
		put_u32(kernel->bytes, map->size);
		put_u32(kernel->bytes,
			strncmp(map->name, "bpf_", 4) == 0 ? KSYMBOL_BPF : KSYMBOL_OUT_OF_LINE);
	} else {
		begin(kernel, RECORD_MMAP, MISC_KERNEL);
		put_u32(kernel->bytes, UINT32_MAX);
		put_u32(kernel->bytes, 0);
		put_u64(kernel->bytes, map->start);
		put_u64(kernel->bytes, map->size);
		put_u64(kernel->bytes, map->name[0] == '[' ? map->start : 0);
	}
	put_text(kernel->bytes, map->name);
	end(kernel, PERF_EVENT_DUMMY);
}

/* The kernel's code, and every other thread as a child of the first process. */
static void add_linux(struct kernel *kernel)
{
	const struct linux_run *run = &kernel->recording->workload->kernel;

	for (size_t i = 0; i < run->maps.count; i++)
		add_kernel_map(kernel, &run->maps.items[i]);
	for (size_t i = 0; i < run->threads.count; i++) {
		if (run->threads.items[i] <= 1)
			continue;
		begin(kernel, RECORD_FORK, 0);
		for (int twice = 0; twice < 2; twice++) {
			put_u32(kernel->bytes, run->threads.items[i]);
			put_u32(kernel->bytes, 1);
		}
		put_u64(kernel->bytes, recording_nanoseconds(kernel->time));
		end(kernel, PERF_EVENT_DUMMY);
	}
}

static void switch_in(struct kernel *kernel)
{
	const struct slice *slice = kernel->slice;
	const struct thread *thread = slice->thread;
	bool has_run = false, has_run_here = false;

	for (const struct slice *old = kernel->recording->slices.items; old < slice; old++) {
		has_run |= old->thread == thread;
		has_run_here |= old->thread->tid == thread->tid && old->cpu == slice->cpu;
	}
	kernel->time = slice->start;
	if (!has_run && !thread->follows_exec)
		add_task(kernel, RECORD_FORK);
	kernel->time++;
	add_switch(kernel, 0);
	kernel->time++;
	if (!has_run && thread->tid == thread->pid)
		add_exec(kernel);
	kernel->time++;
	add_linux(kernel);
	if (!has_run_here)
		add_trace_start(kernel);
}

/* A slice that ends in a system call stands for one in which the thread waited. */
static bool ends_in_interrupt(const struct slice *slice)
{
	for (size_t i = slice->count; i--;)
		if (slice->steps[i].kind == STEP_EXCEPTION)
			return slice->steps[i].exception == EXCEPTION_IRQ;
	return false;
}

static void switch_out(struct kernel *kernel)
{
	const struct recording *recording = kernel->recording;
	const struct slice *slice = kernel->slice;
	bool runs_again = false;

	kernel->time = slice->end;
	for (size_t i = 0; i < recording->fragments.count; i++)
		if (recording->fragments.items[i].last == slice)
			add_aux(kernel, &recording->fragments.items[i]);
	for (const struct slice *later = LAST(&recording->slices); later > slice; later--)
		runs_again |= later->thread->tid == slice->thread->tid;
	kernel->time++;
	if (runs_again)
		add_switch(kernel,
			   MISC_SWITCH_OUT | (ends_in_interrupt(slice) ? MISC_PREEMPTED : 0));
	else
		add_task(kernel, RECORD_EXIT);
}

static void add_system_calls(struct kernel *kernel)
{
	const struct mappings *mappings = &kernel->recording->workload->mappings;

	for (size_t i = 0; i < kernel->slice->count; i++) {
		const struct step *step = &kernel->slice->steps[i];

		if (!step->new_mapping)
			continue;
		kernel->time = step->time + MMAP_CYCLES;
		add_mmap(kernel, &mappings->all.items[step->new_mapping - 1]);
	}
}

static int compare_records(const void *left, const void *right)
{
	const struct kernel_record *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

struct kernel_records perf_kernel_records(const struct recording *recording)
{
	struct kernel kernel = { .recording = recording, .bytes = &kernel.out.bytes };

	for (size_t i = 0; i < recording->slices.count; i++) {
		kernel.slice = &recording->slices.items[i];
		switch_in(&kernel);
		add_system_calls(&kernel);
		switch_out(&kernel);
	}
	if (kernel.out.records.count)
		qsort(kernel.out.records.items, kernel.out.records.count,
		      sizeof(struct kernel_record), compare_records);
	return kernel.out;
}
