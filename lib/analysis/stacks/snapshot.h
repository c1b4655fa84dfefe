/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_SNAPSHOT_H
#define TCS_ANALYSIS_STACKS_SNAPSHOT_H

#include "analysis/stacks/stacks.h"

/* A copy of all threads' stacks, to go back to. It is only for stacks without an observer. */
struct stacks_snapshot;

/* It shares the threads that have not changed with `earlier`, which may be NULL. NULL without
 * memory. */
struct stacks_snapshot *tcsi_stacks_save(const struct stacks *stacks,
					 const struct stacks_snapshot *earlier);
void tcsi_stacks_snapshot_free(struct stacks_snapshot *snapshot);

/* False when memory runs out. */
bool tcsi_stacks_restore(struct stacks *stacks, const struct stacks_snapshot *snapshot);

#endif
