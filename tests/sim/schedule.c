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
	const struct thread *thread;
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
static void start_child(struct scheduler *scheduler, size_t run, uint64_t return_address,
			uint64_t time)
{
	for (size_t i = 0; i < scheduler->tasks.count; i++) {
		struct task *task = &scheduler->tasks.items[i];

		if (task->ready_at == NOT_STARTED && task->thread->run == run &&
		    task->steps->count && task->steps->items[0].place.address == return_address) {
			task->ready_at = time + KERNEL_CYCLES;
			return;
		}
	}
}

/* QEMU cannot follow an exec, so the end of one program stands for the call of the next. */
static void start_exec(struct scheduler *scheduler, size_t run)
{
	uint64_t end = 0;

	for (size_t i = 0; i < scheduler->tasks.count; i++) {
		struct task *task = &scheduler->tasks.items[i];

		if (task->thread->run == run && task->done < task->steps->count)
			return;
		if (task->thread->run == run && task->steps->count && task->ready_at > end)
			end = task->ready_at;
		if (task->thread->run == run + 1 && task->thread->follows_exec)
			task->ready_at = end + KERNEL_CYCLES;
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

		if (options->blocking_calls && ran && step[-1].kind == STEP_UNTRACED)
			length = ran;
		if (ran >= length && step->kind == STEP_INSTRUCTION) {
			if (step[-1].kind != STEP_UNTRACED)
				flow_enter_kernel(cpu, step->place, EXCEPTION_IRQ);
			return;
		}
		APPEND(cpu, *step);
		ran += step->lead.instructions;
	}
}

static void run_slice(struct scheduler *scheduler, struct task *task, step_list *cpus)
{
	size_t number = next_cpu(scheduler, task->ready_at);
	uint64_t time = scheduler->idle_at[number];
	step_list *cpu = &cpus[number];
	size_t first = cpu->count;
	bool is_alone;

	if (time < task->ready_at)
		time = task->ready_at;
	/* Untraced tasks run in between. A shared sink is read only while no CPU uses it. */
	if (scheduler->options->perf)
		time += KERNEL_CYCLES +
			random_below(&scheduler->random, 3 * scheduler->options->slice);
	copy_slice(scheduler, task, cpu);
	/* Decoders must doubt a shared sink if another CPU comes and goes while a thread exits. */
	is_alone = scheduler->options->perf == PERF_PER_CPU && task->done == task->steps->count;
	for (size_t i = 0; is_alone && i < scheduler->options->cpus; i++)
		if (time < scheduler->idle_at[i] + KERNEL_CYCLES)
			time = scheduler->idle_at[i] + KERNEL_CYCLES;
	for (size_t i = first; i < cpu->count; i++) {
		struct step *step = &cpu->items[i];

		time += step->lead.instructions + cycles_of(scheduler, step);
		step->time = time;
		step->thread_id = task->thread->tid;
		step->thread = (uint16_t)(task - scheduler->tasks.items);
		step->switched_in = i == first;
		if (step->kind == STEP_EXCEPTION && step->exception == EXCEPTION_CALL)
			start_child(scheduler, task->thread->run, step->place.address, time);
	}
	task->ready_at = time;
	for (size_t i = 0; i < scheduler->options->cpus; i++)
		if (i == number || is_alone)
			scheduler->idle_at[i] = time;
	start_exec(scheduler, task->thread->run);
}

void schedule(step_list *cpus, const thread_list *threads, const struct options *options)
{
	struct scheduler scheduler = { .options = options, .random = options->seed };

	for (size_t i = 0; i < threads->count; i++) {
		const struct thread *thread = &threads->items[i];
		bool ready = thread->tid == thread->pid && !thread->follows_exec;

		APPEND(&scheduler.tasks,
		       (struct task){ .thread = thread,
				      .steps = &thread->steps,
				      .ready_at = ready ? START_TIME : NOT_STARTED });
	}
	for (struct task *task; (task = next_task(&scheduler));)
		run_slice(&scheduler, task, cpus);
	free(scheduler.tasks.items);
}
