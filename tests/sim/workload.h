/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_WORKLOAD_H
#define SIM_WORKLOAD_H

#include "linux_run.h"
#include "mappings.h"
#include "options.h"
#include "step.h"

/* The command line's programs, run and scheduled. */
struct workload {
	struct program program; /* the last */
	struct mappings mappings; /* only with options->perf */
	thread_list threads; /* in order of run; each run's main thread is first */
	step_list cpus[MAX_CPUS];
	struct linux_run kernel; /* only with options->linux_run */
	const char *failed; /* a program that did, or NULL */
};

void workload_run(struct workload *workload, const struct options *options);
void workload_free(struct workload *workload);

#endif
