/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_TASKS_H
#define TCS_ANALYSIS_STACKS_TASKS_H

/* Keeps the stacks of suspended tasks, and decides which one a task switch resumes. */

#include "analysis/stacks/threads.h"

/* As `switch_task` in struct stacks. */
bool tcsi_tasks_switch(struct stacks *stacks, const struct tcs_context *context,
		       const struct spot *spot);

struct thread_key tcsi_task_group_key(const struct stacks *stacks,
				      const struct tcs_context *context);

/* Any task of the input may have run in trace that was lost. */
void tcsi_tasks_lose(struct stacks *stacks, const void *input);

/* Gives a task the best name that its stack shows. */
void tcsi_task_rename(struct walker *walker);

/* For tables of struct task_group. The first is false when memory runs out; `to` must be empty. */
bool tcsi_task_groups_copy(struct table *to, const struct table *from);
void tcsi_task_groups_clear(struct table *groups);

#endif
