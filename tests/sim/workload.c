// SPDX-License-Identifier: BSD-3-Clause
#include "workload.h"

#include "flow.h"
#include "qemu.h"
#include "schedule.h"

#include <stdlib.h>
#include <string.h>

#define PID_STEP 1000

static uint32_t unused_tid(const thread_list *threads, uint32_t pid)
{
	uint32_t tid = pid;

	for (size_t i = 0; i < threads->count; i++)
		if (threads->items[i].pid == pid && threads->items[i].tid >= tid)
			tid = threads->items[i].tid + 1;
	return tid;
}

/* `thread` is the main thread, without its steps. */
static void run(struct workload *workload, struct thread thread, const struct options *options)
{
	struct mappings *mappings = options->perf ? &workload->mappings : NULL;
	struct program *program = &workload->program;
	struct qemu qemu;
	struct log log;

	program_free(program);
	program_load(program, options->command[0]);
	if (mappings)
		mappings_begin_run(mappings, program->path);
	qemu = qemu_start(options, program);
	log_read(&log, qemu.log, options, program, mappings);
	if (!qemu_finish(&qemu))
		workload->failed = program->path;
	if (!log.threads.count)
		fail("QEMU ran no instruction of %s", program->path);
	if (options->stack_pointers)
		log_write_stack_pointers(&log, options->directory);
	if (program->position_independent && !options->bare_metal)
		program->bias = log.code_start - program->segments.items[0].address;
	for (size_t i = 0; i < log.threads.count; i++) {
		thread.steps = flow_follow(&log.threads.items[i], options, program, mappings);
		APPEND(&workload->threads, thread);
		thread.tid = unused_tid(&workload->threads, thread.pid);
		thread.follows_exec = false;
	}
	log_free(&log);
}

static bool ends_command(const char *word, const struct options *options)
{
	return !word ||
	       (options->perf && (strcmp(word, "--and") == 0 || strcmp(word, "--exec") == 0));
}

/* For perf, the first process stands for all: the others are its children, or the kernel's own. */
static void load_linux(struct workload *workload, const struct options *options)
{
	const struct program *init = &workload->program;

	linux_run_load(&workload->kernel, &workload->cpus[0], &workload->program, options);
	APPEND(&workload->threads, (struct thread){ .pid = 1, .tid = 1 });
	mappings_begin_run(&workload->mappings, init->path);
	mappings_load_program(&workload->mappings, init->segments.items[0].address, init->entry);
}

void workload_run(struct workload *workload, const struct options *options)
{
	struct thread thread = { .pid = PID_STEP, .tid = PID_STEP };
	char **word = options->command;

	*workload = (struct workload){ .mappings.sysroot = options->sysroot };
	if (options->linux_run) {
		load_linux(workload, options);
		return;
	}
	for (;; word++, thread.run++) {
		struct options one = *options;
		word_list command = { 0 };

		while (!ends_command(*word, options))
			APPEND(&command, *word++);
		if (!command.count)
			fail("--and and --exec go between two programs");
		APPEND(&command, NULL);
		one.command = command.items;
		run(workload, thread, &one);
		free(command.items);
		if (!*word)
			break;
		thread.follows_exec = strcmp(*word, "--exec") == 0;
		if (!thread.follows_exec)
			thread.tid = thread.pid += PID_STEP;
	}
	schedule(workload->cpus, &workload->threads, options);
}

void workload_free(struct workload *workload)
{
	for (size_t i = 0; i < workload->threads.count; i++)
		free(workload->threads.items[i].steps.items);
	for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
		free(workload->cpus[cpu].items);
	free(workload->threads.items);
	mappings_free(&workload->mappings);
	program_free(&workload->program);
	linux_run_free(&workload->kernel);
}
