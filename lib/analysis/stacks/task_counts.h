/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_TASK_COUNTS_H
#define TCS_ANALYSIS_STACKS_TASK_COUNTS_H

/* The counts of a pass with the task that each ran in, which only its stacks can tell. */

#include "flow/cycle_shares.h"
#include "pass/consumer.h"

/* False when memory runs out. `task` is NULL outside tasks. A range may come several times. */
typedef bool task_count_function(void *data, const struct tcs_count *count, const char *task);

/* From a pass that has only counted: whether any code ran that can switch tasks. */
bool tcsi_counts_may_have_tasks(const struct tcs_decoder *decoder);

/* Makes the decoder's pass, after which it has its own counts too. */
struct tcs_error *tcsi_count_by_task(struct tcs_decoder *decoder, task_count_function *add,
				     void *data, struct cycle_totals *shared);

#endif
