/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_THREADS_H
#define TCS_ANALYSIS_STACKS_THREADS_H

/* The stacks of all threads. What can change a later stack must also be saved in snapshot.c. */

#include "analysis/stacks/machine.h"
#include "analysis/stacks/matching.h"

/* A recording, or a buffer outside one: thread IDs mean nothing beyond it. */
struct input {
	const void *key;
	uint64_t losses;
	const struct tcs_source *source; /* that last ran */
};

struct core {
	const struct tcs_source *key;
	struct walker *walker; /* that last ran here */
};

struct thread_key {
	const void *owner; /* the input; or the source, for a thread without an ID of its own */
	int64_t pid;
	int64_t tid;
	uint64_t task; /* 0 for the thread itself */
};

struct thread_entry {
	struct thread_key key;
	struct walker *walker;
	size_t running; /* the number of the task that runs in it: at first its own */
};

/* A task that waits to be resumed. */
struct suspended {
	size_t task; /* NO_TASK if only its returns are still known */
	struct returns returns;
	uint64_t digest; /* of those */
	int64_t tid; /* of the thread in which it last ran */
	size_t depth; /* how many of those lead back to its entry function */
	bool is_whole; /* it was seen to start, so no caller is missing */
	bool is_leaving; /* it is making this switch, which cannot resume it */
};

#define NO_TASK SIZE_MAX

/* The tasks that can take each other's place: those of a process, or of a CPU. */
struct task_group {
	struct thread_key key;
	const void *input;
	bool migrates; /* one of them has been seen to go on in another thread */
	ARRAY(struct suspended) suspended; /* oldest first */
	ARRAY(size_t) lost; /* the next task of the same name carries one of these on */
};

/* The balanced runs in the rest of the batch that is being followed. */
struct runs_ahead {
	const struct matches *matches; /* the batch's preview, or else `own` */
	struct matches own;
	size_t next;
	const struct tcs_event *next_event; /* no run begins before it */
	const struct tcs_event *sought,
		*end; /* up to where they were sought, and the batch's end */
};

struct stacks {
	struct stack_observer observer;

	struct table inputs, cores, threads, groups;
	const struct tcs_context *context; /* in which `walker` is running; or NULL */
	struct walker *walker;
	uint64_t position; /* instructions so far */
	uint64_t skipped; /* and those that came in no batch */
	bool before_part;
	bool timed; /* the CPUs' events come in the order of their timestamps */
	bool has_thread_ids; /* so the ID 0 is Linux's idle thread, and no register that nobody
				writes */
	bool several_cpus; /* of one input have run */
	bool failed;
	struct routines *routines;
	struct segments *segments;
	struct runs_ahead runs;

	size_t switches; /* how many needed evidence */
	uint64_t ambiguous; /* how many of those it did not decide */
	struct lookahead *lookahead; /* NULL in the stacks that the look-ahead itself follows */
	/* False leaves the event that goes to the spot untaken, for later. */
	bool (*switch_task)(struct stacks *stacks, const struct tcs_context *context,
			    const struct spot *spot);
};

/* By the thread's number. */
static inline struct walker *walker_at(const struct stacks *stacks, size_t index)
{
	return ((struct thread_entry *)table_entry(&stacks->threads, index))->walker;
}

static inline void stacks_advance(struct stacks *stacks, struct walker *walker,
				  uint64_t instructions)
{
	walker->thread.instructions += instructions;
	stacks->position += instructions;
	if (stacks->observer.position)
		*stacks->observer.position = stacks->skipped + stacks->position;
}

/* Marks the frame that will go on in another task, if the run loads a stack pointer. */
void tcsi_stack_look_for_switch(struct thread *thread, const struct frame_run *run);

/* Before the thread advances by a run of its top frame. */
static inline void stacks_watch_run(struct stacks *stacks, struct walker *walker,
				    const struct frame_run *run)
{
	const struct stack_observer *observer = &stacks->observer;
	const struct stack_frame *top = thread_top(&walker->thread);

	if (top->may_switch)
		tcsi_stack_look_for_switch(&walker->thread, run);
	if (top->watched && !observer->run(observer->data, &walker->thread, run))
		stacks->failed = true;
}

/* The struct must be all zeros. It switches no tasks yet. */
void tcsi_stacks_init(struct stacks *stacks, struct routines *routines, struct segments *segments,
		      const struct stack_observer *observer);
void tcsi_stacks_forget_threads(struct stacks *stacks);

/* Returns how many of the events it took. */
size_t tcsi_stacks_follow_batch(struct stacks *stacks, const struct batch *batch);

/* These four are NULL when memory runs out. Task 0 is the context's thread itself. */
struct thread_entry *tcsi_stacks_thread(struct stacks *stacks, const struct tcs_context *context,
					uint64_t task);

/* The task that runs in the context's thread. The second is for when that is about to run. */
struct walker *tcsi_stacks_walker(struct stacks *stacks, const struct tcs_context *context);
struct walker *tcsi_stacks_activate(struct stacks *stacks, const struct tcs_context *context);

/* Makes the task with a number the one that runs in the context's thread. */
struct walker *tcsi_stacks_run_task(struct stacks *stacks, const struct tcs_context *context,
				    size_t number);

void tcsi_stacks_take_gap(struct stacks *stacks, const struct tcs_event *event,
			  struct walker *walker);

const void *tcsi_input_key(const struct tcs_source *source);

#endif
