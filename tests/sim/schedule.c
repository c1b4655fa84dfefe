// SPDX-License-Identifier: BSD-3-Clause
#include "schedule.h"

#include "flow.h"

#include <stdlib.h>

/* Large enough that timestamps need more than 32 bits. */
#define START_TIME UINT64_C(0x2500000000)
#define KERNEL_CYCLES 400
#define EXCEPTION_CYCLES 12
#define STALL_CYCLES 20
#define STALL_ODDS 32
#define NOT_STARTED UINT64_MAX

struct task {
	const step_list *steps;
	size_t done;
	uint64_t ready_at;
};

struct scheduler {
	const struct options *options;
	LIST(struct task) tasks;
	uint64_t idle_at[MAX_CPUS];
	uint64_t random;
};

static uint64_t cycles_of(struct scheduler *scheduler, const struct step *step)
{
	if (step->kind == STEP_UNTRACED)
		return random_around(&scheduler->random, KERNEL_CYCLES);
	if (step->kind == STEP_EXCEPTION)
		return EXCEPTION_CYCLES;
	if (random_below(&scheduler->random, STALL_ODDS) == 0)
		return random_around(&scheduler->random, STALL_CYCLES);
	return step->taken ? 2 : 1;
}

/* A new thread begins where the system call that made it returns. */
static void start_child(struct scheduler *scheduler, uint64_t return_address, uint64_t time)
{
	for (size_t i = 0; i < scheduler->tasks.count; i++) {
		struct task *task = &scheduler->tasks.items[i];

		if (task->ready_at == NOT_STARTED && task->steps->count &&
		    task->steps->items[0].place.address == return_address) {
			task->ready_at = time + KERNEL_CYCLES;
			return;
		}
	}
}

static struct task *next_task(struct scheduler *scheduler)
{
	struct task *best = NULL;

	for (size_t i = 0; i < scheduler->tasks.count; i++) {
		struct task *task = &scheduler->tasks.items[i];

		if (task->done < task->steps->count && (!best || task->ready_at < best->ready_at))
			best = task;
	}
	/* It was made by untraced code. */
	if (best && best->ready_at == NOT_STARTED)
		best->ready_at = START_TIME;
	return best;
}

/* Any idle CPU, so that threads migrate, or else the one that is free first. */
static size_t next_cpu(struct scheduler *scheduler, uint64_t time)
{
	size_t count = (size_t)scheduler->options->cpus;
	size_t best = (size_t)random_below(&scheduler->random, count);

	for (size_t i = 0; i < count && scheduler->idle_at[best] > time; i++)
		if (scheduler->idle_at[i] < scheduler->idle_at[best])
			best = i;
	return best;
}

static void copy_slice(struct scheduler *scheduler, struct task *task, step_list *cpu)
{
	const struct options *options = scheduler->options;
	uint64_t length = UINT64_MAX;

	if (options->slice && !options->bare_metal)
		length = random_around(&scheduler->random, options->slice);
	for (uint64_t ran = 0; task->done < task->steps->count; ran++, task->done++) {
		const struct step *step = &task->steps->items[task->done];

		if (ran >= length && step->kind == STEP_INSTRUCTION) {
			if (step[-1].kind != STEP_UNTRACED)
				flow_enter_kernel(cpu, step->place, EXCEPTION_IRQ);
			return;
		}
		APPEND(cpu, *step);
	}
}

static void run_slice(struct scheduler *scheduler, struct task *task, step_list *cpus)
{
	size_t number = next_cpu(scheduler, task->ready_at);
	uint32_t thread_id = FIRST_THREAD_ID + (uint32_t)(task - scheduler->tasks.items);
	uint64_t time = scheduler->idle_at[number];
	step_list *cpu = &cpus[number];
	size_t first = cpu->count;

	if (time < task->ready_at)
		time = task->ready_at;
	copy_slice(scheduler, task, cpu);
	for (size_t i = first; i < cpu->count; i++) {
		struct step *step = &cpu->items[i];

		time += cycles_of(scheduler, step);
		step->time = time;
		step->thread_id = thread_id;
		if (step->kind == STEP_EXCEPTION && step->exception == EXCEPTION_CALL)
			start_child(scheduler, step->place.address, time);
	}
	task->ready_at = time;
	scheduler->idle_at[number] = time;
}

void schedule(step_list *cpus, const step_list *threads, size_t thread_count,
	      const struct options *options)
{
	struct scheduler scheduler = { .options = options, .random = options->seed };

	for (size_t i = 0; i < thread_count; i++)
		APPEND(&scheduler.tasks, (struct task){ .steps = &threads[i],
							.ready_at = i ? NOT_STARTED : START_TIME });
	for (struct task *task; (task = next_task(&scheduler));)
		run_slice(&scheduler, task, cpus);
	free(scheduler.tasks.items);
}
