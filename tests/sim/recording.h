/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_RECORDING_H
#define SIM_RECORDING_H

#include "unit.h"
#include "workload.h"

/* perf's clock is CLOCK_ZERO + cycles * NS_PER_CYCLE. */
#define NS_PER_CYCLE 40
#define CLOCK_ZERO UINT64_C(1000000007)
#define CLOCK_SHIFT 22 /* large enough that a 64-bit product overflows */

#define SWITCH_CYCLES 100 /* from a switch to the thread's first instruction */
#define PARENT_PID 999

/* A thread's stay on a CPU, from switch to switch. */
struct slice {
	const struct thread *thread;
	size_t cpu;
	size_t buffer; /* of the events that it causes */
	struct step *steps;
	size_t count;
	uint64_t start;
	uint64_t end;
};

/* What a sink collected between a start and a stop. */
struct fragment {
	const struct slice *last; /* to stop, so its buffer gets the bytes */
	uint64_t offset; /* in all that the buffer ever held */
	byte_list bytes;
	bool truncated;
	bool copy; /* an earlier fragment owns the bytes */
};

/* What the kernel's drivers would hand to perf. There is a buffer for each CPU or thread ID. */
struct recording {
	const struct options *options;
	const struct unit *unit;
	const struct workload *workload;
	LIST(uint32_t) buffers; /* the CPU or thread ID */
	LIST(struct slice) slices; /* by start */
	LIST(struct fragment) fragments; /* in time order for each buffer */
};

/* Marks the workload's steps that truncation loses. */
struct recording recording_make(struct workload *workload, const struct unit *unit,
				const struct options *options);
void recording_free(struct recording *recording);

uint8_t recording_trace_id(const struct recording *recording, size_t cpu);
uint64_t recording_nanoseconds(uint64_t cycles);

#endif
