/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_LINUX_RUN_H
#define SIM_LINUX_RUN_H

/* The folder in which linuxrun keeps what a booted kernel ran, and what it said of itself. */

#include "options.h"
#include "program.h"
#include "step.h"

/* Kernel code, as perf records it. */
struct kernel_map {
	char *name;
	uint64_t start;
	uint64_t size;
	bool generated; /* a KSYMBOL record tells of it, and no MMAP */
};

struct linux_run {
	struct program vmlinux;
	LIST(struct kernel_map) maps; /* the kernel's own is first */
	LIST(uint32_t) threads;
	char *paths[2];
};

void linux_steps_write(const step_list *steps, const char *directory, const char *workload);
step_list linux_steps_read(const char *directory, const char *workload);

/* A run-time address from the run's kallsyms. */
uint64_t linux_symbol(const char *directory, const char *name);

/* Reads the workload that the options name. `init` gets the first process's program. */
void linux_run_load(struct linux_run *run, step_list *steps, struct program *init,
		    const struct options *options);
void linux_run_free(struct linux_run *run);

#endif
