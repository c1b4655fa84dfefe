// SPDX-License-Identifier: BSD-3-Clause
/* Plays the simulator's workload on the fake kernel's CPUs, with the records that it causes. */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../sim/perf_bytes.h"
#include "kernel.h"
#include "record/system/system.h"

static word_list words;
static bool ended = true;

static const struct mappings *mappings(void)
{
	return &kernel.workload.mappings;
}

static const char *command_of(const struct thread *thread)
{
	return mappings_command(mappings(), thread->run);
}

bool machine_has_ended(void)
{
	return ended;
}

struct fake_thread *machine_thread(pid_t tid)
{
	struct fake_thread *found = NULL;

	for (size_t i = 0; i < kernel.workload.threads.count; i++)
		if (kernel.workload.threads.items[i].tid == (uint32_t)tid &&
		    (!found || found->ended))
			found = &kernel.threads[i];
	return found;
}

static void send_task(size_t cpu, uint32_t type)
{
	const struct thread *thread = kernel.cpus[cpu].thread;
	struct fake_event *event = event_for(thread, cpu, false);
	uint32_t parent = thread->tid == thread->pid ? PARENT_PID : thread->pid;
	byte_list body = { 0 };

	if (!event || !event->attr.task)
		return;
	put_u32(&body, thread->pid);
	put_u32(&body, parent);
	put_u32(&body, thread->tid);
	put_u32(&body, parent);
	put_u64(&body, kernel.now);
	event_write(event, thread, type, 0, body);
}

static void send_switch(size_t cpu, unsigned misc)
{
	const struct thread *thread = kernel.cpus[cpu].thread;
	struct fake_event *event = event_for(thread, cpu, false);
	byte_list body = { 0 };

	if (!event || !event->attr.context_switch)
		return;
	/* The other task is the idle one. */
	if (event->pid < 0)
		put_u64(&body, 0);
	event_write(event, thread,
		    event->pid < 0 ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH, misc, body);
}

static void send_map(size_t cpu, size_t index)
{
	const struct thread *thread = kernel.cpus[cpu].thread;
	const struct mapping *mapping = &mappings()->all.items[index];
	const struct image *image = &mappings()->images.items[mapping->image];
	struct fake_event *event = event_for(thread, cpu, false);
	byte_list body = { 0 };
	bool has_id;

	APPEND(&kernel.mapped, (uint16_t)index);
	if (!event || !event->attr.mmap || !event->attr.mmap2)
		return;
	has_id = event->attr.build_id && image->program.build_id_size;
	put_u32(&body, thread->pid);
	put_u32(&body, thread->tid);
	put_mapping(&body, mapping, image, has_id);
	event_write(event, thread, PERF_RECORD_MMAP2,
		    PERF_RECORD_MISC_USER | (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0), body);
}

static void send_exec(size_t cpu)
{
	const struct thread *thread = kernel.cpus[cpu].thread;
	struct fake_event *event = event_for(thread, cpu, false);

	if (event && event->attr.comm) {
		char *name = format_text("%.15s", command_of(thread));
		byte_list body = { 0 };

		put_u32(&body, thread->pid);
		put_u32(&body, thread->tid);
		put_text(&body, name);
		event_write(event, thread, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, body);
		free(name);
	}
	for (size_t i = 0; i < mappings()->all.count; i++)
		if (mappings()->all.items[i].run == thread->run && mappings()->all.items[i].by_exec)
			send_map(cpu, i);
}

static void switch_in(size_t cpu, size_t index)
{
	const struct thread *thread = &kernel.workload.threads.items[index];
	bool first = !kernel.threads[index].started;

	kernel.threads[index].started = true;
	kernel.cpus[cpu].thread = thread;
	if (first && index && !thread->follows_exec)
		send_task(cpu, PERF_RECORD_FORK);
	hardware_update(cpu);
	send_switch(cpu, 0);
	if (first && thread->tid == thread->pid)
		send_exec(cpu);
}

static void switch_out(size_t number, size_t index)
{
	struct fake_cpu *cpu = &kernel.cpus[number];
	struct fake_thread *state = &kernel.threads[index];
	const struct thread *thread = cpu->thread;
	bool exits;

	state->ended = !state->steps_left;
	exits = state->ended && machine_thread((pid_t)thread->tid)->ended;
	if (!exits)
		send_switch(number, PERF_RECORD_MISC_SWITCH_OUT);
	hardware_leave(number);
	if (exits)
		send_task(number, PERF_RECORD_EXIT);
	cpu->thread = NULL;
}

static const struct step *next_step(size_t cpu)
{
	const step_list *steps = &kernel.workload.cpus[cpu];

	return kernel.cpus[cpu].next < steps->count ? &steps->items[kernel.cpus[cpu].next] : NULL;
}

static uint64_t time_of(const struct step *step)
{
	return recording_nanoseconds(step->time - (step->switched_in ? SWITCH_CYCLES : 0));
}

static void run_step(size_t number)
{
	const struct step *step = next_step(number), *next;
	struct fake_cpu *cpu = &kernel.cpus[number];

	kernel.now = MAX(kernel.now, time_of(step));
	if (step->switched_in)
		switch_in(number, step->thread);
	cpu->next++;
	next = next_step(number);
	cpu->in_block = next && !next->switched_in && step->kind != STEP_UNTRACED &&
			(step->kind != STEP_INSTRUCTION || next->kind != STEP_INSTRUCTION ||
			 (step->instruction != INSN_DIRECT && step->instruction != INSN_INDIRECT));
	hardware_step(number, step);
	if (step->new_mapping)
		send_map(number, step->new_mapping - 1U);
	kernel.threads[step->thread].steps_left--;
	if (!next || next->switched_in)
		switch_out(number, step->thread);
}

static bool reader_is_woken(void)
{
	for (size_t i = 0; i < kernel.events.count; i++) {
		const struct fake_event *event = kernel.events.items[i];

		if (event->ring && event->ring->wakes)
			return true;
	}
	return false;
}

/* Trace accounts for instructions only at a branch, so every CPU runs on to one. */
void machine_run(uint64_t deadline)
{
	for (unsigned count = 1;; count++) {
		size_t best = MAX_CPUS;

		ended = true;
		for (size_t cpu = 0; cpu < kernel.options.cpus; cpu++) {
			const struct step *step = next_step(cpu);

			ended &= !step;
			if (step && (time_of(step) <= deadline || kernel.cpus[cpu].in_block) &&
			    (best == MAX_CPUS || time_of(step) < time_of(next_step(best))))
				best = cpu;
		}
		if (best == MAX_CPUS)
			break;
		run_step(best);
		if (count % 16 == 0 && reader_is_woken())
			deadline = MIN(deadline, kernel.now);
	}
	if (!ended)
		kernel.now = MAX(kernel.now, deadline);
}

static void write_thread_folder(const struct thread *thread)
{
	char *process = format_text("%s/proc/%" PRIu32, tcsi_sys_root(), thread->pid);
	char *tasks = format_text("%s/task", process), *exe = format_text("%s/exe", process);
	char *folder = format_text("%s/%" PRIu32, tasks, thread->tid), *program;
	FILE *file;

	make_directory(process);
	make_directory(tasks);
	make_directory(folder);
	program = format_text("../../usr/bin/%s", command_of(thread));
	unlink(exe);
	if (symlink(program, exe) != 0)
		fail("cannot make %s", exe);
	file = create_file(folder, "comm");
	fprintf(file, "%.15s\n", command_of(thread));
	finish_file(file);
	file = create_file(folder, "maps");
	fputs("1000-2000 rw-p 00000000 00:00 0                          [heap]\n", file);
	for (size_t i = 0; i < kernel.mapped.count; i++) {
		const struct mapping *map = &mappings()->all.items[kernel.mapped.items[i]];

		if (map->run == thread->run)
			fprintf(file,
				"%" PRIx64 "-%" PRIx64 " r-xp %08" PRIx64 " b3:02 %zu     %s\n",
				map->start, map->start + map->length, map->offset,
				FIRST_INODE + map->image,
				mappings()->images.items[map->image].recorded_path);
	}
	finish_file(file);
	free(process);
	free(tasks);
	free(exe);
	free(folder);
	free(program);
}

/* The threads that run by now are in /proc, and need events of their own. */
static void run_before_recorder(uint64_t microseconds)
{
	machine_run(kernel.now + 1000 * microseconds);
	for (size_t i = 0; i < kernel.workload.threads.count; i++) {
		const struct thread *thread = &kernel.workload.threads.items[i];

		if (kernel.threads[i].started && !kernel.threads[i].ended) {
			kernel.threads[i].owner = thread->tid;
			write_thread_folder(thread);
		}
	}
}

void machine_run_meanwhile(uint64_t microseconds)
{
	machine_run(kernel.now + 1000 * microseconds);
	for (size_t i = 0; i < kernel.workload.threads.count; i++) {
		const struct thread *thread = &kernel.workload.threads.items[i];

		if (kernel.threads[i].started && kernel.threads[i].owner != thread->tid) {
			kernel.threads[i].inherited = kernel.events.count;
			write_thread_folder(thread);
		}
	}
}

/* As tracesim's order.txt, but CPU after CPU. */
static void write_ran(void)
{
	FILE *file = create_file(kernel.options.directory, "ran.txt");

	for (size_t cpu = 0; cpu < kernel.options.cpus; cpu++) {
		for (size_t i = 0; i < kernel.workload.cpus[cpu].count; i++) {
			const struct step *step = &kernel.workload.cpus[cpu].items[i];

			if (step->kind == STEP_INSTRUCTION)
				fprintf(file,
					"%" PRIu32 " %" PRIu32 " %" PRIx64 " %zu %" PRIu64 "\n",
					kernel.workload.threads.items[step->thread].pid,
					step->thread_id, step->place.address, cpu,
					recording_nanoseconds(step->time));
		}
	}
	finish_file(file);
}

static void run_simulator(const char *arguments)
{
	add_words(&words, "tracesim --perf=per-cpu --ete -o");
	APPEND(&words, format_text("%s/truth", tcsi_sys_root()));
	add_words(&words, arguments);
	APPEND(&words, NULL);
	optind = 0;
	kernel.options = parse_options((int)words.count - 1, words.items);
	make_directory(kernel.options.directory);
	if (cached_workload_run(&kernel.workload, &kernel.options))
		write_ran();
}

/* The programs are installed in the fake system, and the truth is beside them. */
static void install(void)
{
	char *link = format_text("%s/sysroot", kernel.options.directory);

	unlink(link);
	if (symlink("..", link) != 0)
		fail("cannot make %s", link);
	mappings_write_sysroot(mappings(), kernel.options.directory);
	kernel.delivered = create_file(kernel.options.directory, "delivered.txt");
	free(link);
}

void machine_boot(void)
{
	const char *arguments = getenv("FAKE_TRACE"), *head_start = getenv("FAKE_HEAD_START");

	if (!arguments || !*arguments)
		return;
	run_simulator(arguments);
	install();
	kernel.threads = calloc(kernel.workload.threads.count, sizeof(*kernel.threads));
	if (!kernel.threads)
		fail("out of memory");
	for (size_t i = 0; i < kernel.workload.threads.count; i++)
		kernel.threads[i].owner = kernel.workload.threads.items[i].pid;
	kernel.now = UINT64_MAX;
	for (size_t cpu = 0; cpu < kernel.options.cpus; cpu++) {
		for (size_t i = 0; i < kernel.workload.cpus[cpu].count; i++)
			kernel.threads[kernel.workload.cpus[cpu].items[i].thread].steps_left++;
		if (next_step(cpu))
			kernel.now = MIN(kernel.now, time_of(next_step(cpu)) - 1);
	}
	kernel.has_workload = true;
	ended = false;
	if (head_start && *head_start)
		run_before_recorder(strtoull(head_start, NULL, 10));
}

void machine_shut_down(void)
{
	if (!kernel.has_workload)
		return;
	finish_file(kernel.delivered);
	for (size_t i = 0; i < words.count; i++)
		free(words.items[i]);
	for (size_t i = 0; i < MAX_CPUS; i++)
		free(kernel.cpus[i].traced.items);
	free(words.items);
	free(kernel.threads);
	free(kernel.mapped.items);
	workload_free(&kernel.workload);
}
