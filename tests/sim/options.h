/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_OPTIONS_H
#define SIM_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CPUS 16

enum perf_mode {
	PERF_NONE, /* write an Arm snapshot */
	PERF_PER_THREAD,
	PERF_PER_CPU,
};

struct options {
	char **command; /* the program and its arguments, ending in NULL */
	const char *directory;
	const char *sysroot;
	bool bare_metal;
	uint64_t seed;
	uint64_t max_instructions;
	bool speculation;
	bool self_modifying; /* instructions come from QEMU's log */
	bool blocking_calls;
	bool stack_pointers; /* QEMU logs the registers too */
	bool fast; /* a step for each block of instructions, and so no truth */

	const char
		*linux_run; /* a folder from linuxrun; the command is then one of its workloads */
	bool kernel_only;
	bool user_only;
	uint64_t stop; /* the steps after which tracing ends; 0 for all */
	const char *core; /* what the capture says that the CPU is, or NULL */

	uint64_t cpus;
	uint64_t slice; /* mean instructions between preemptions; 0 for none */

	bool ete;
	bool return_stack;
	bool sync_after_return;
	bool context_ids;
	bool timestamps;
	bool branch_broadcast;
	uint64_t timestamp_period; /* in cycles; 0 for the usual one */
	uint64_t cycle_threshold; /* 0 for no cycle counts */
	uint64_t sync_period; /* bytes; 0 for no periodic syncs */
	uint64_t overflow_period; /* mean instructions between overflows; 0 for none */

	bool unformatted;
	uint64_t wrap; /* buffer size; 0 for a buffer that never fills */

	enum perf_mode perf;
	bool virtual_time;
	bool pipe;
	bool hardware_ids;
	bool vmids;
	uint64_t repeats; /* copies of the recording after the first */
};

/* Exits with code 2 on wrong usage. */
struct options parse_options(int argc, char **argv);

#endif
