/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_CODE_DUMP_KERNEL_H
#define TCS_CODE_DUMP_KERNEL_H

/* Dumps and snapshots have no record of the kernel's code. Lists and the trace stand in for one. */

#include "code/code.h"
#include "image/find/lists.h"

/*
 * Tells the finder where vmlinux ran, which kallsyms may know if the trace did not show it, and has
 * copies of memory named. Before the given files are placed.
 */
struct tcs_error *tcsi_dump_kernel_meet(struct code *code, const struct source_list *source_list);

/* After that: adds to `placements` the given modules that are not in `listed`, where they fit. */
struct tcs_error *tcsi_dump_modules_infer(struct code *code, struct source_list *source_list,
					  const struct code_list *listed,
					  struct placements *placements);

#endif
