/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FAKE_KERNEL_H
#define FAKE_KERNEL_H

/*
 * A kernel with CoreSight, for what the virtual board cannot have; docs/testing.md lists its
 * variables. It takes the layouts from Linux's own header, not from the recorder's.
 */

#include <linux/perf_event.h>
#include <sys/types.h>

#include "../sim/recording.h"
#include "record/board/board.h"

struct fake_ring {
	struct perf_event_mmap_page *page;
	uint8_t *data, *aux;
	size_t data_size, aux_size;
	bool overwrite, has_hw_id;
	const struct board_device *sink;
	uint64_t lost;
	uint64_t data_woken, aux_woken, aux_watermark;
	bool wakes;
};

struct fake_event {
	int fd;
	size_t number;
	struct perf_event_attr attr;
	pid_t pid;
	int cpu;
	bool is_trace, enabled;
	struct fake_ring *ring;
	const struct board_device *sink;
};

struct fake_thread {
	bool started, ended;
	uint32_t owner; /* whose events it has */
	size_t inherited; /* unless 0, only those among that many first events */
	size_t steps_left;
};

struct fake_cpu {
	size_t next; /* step */
	bool in_block;
	const struct thread *thread; /* that is on it, or NULL */
	struct fake_event *tracing;
	uint64_t room; /* in the ring when the trace started */
	bool at_limit; /* of its TRBE, which interrupts */
	step_list traced; /* and still in the sink */
};

struct kernel {
	struct board board;
	LIST(struct fake_event *) events;
	uint64_t now, locked;

	bool has_workload;
	struct options options;
	struct workload workload;
	struct fake_thread *threads;
	struct fake_cpu cpus[MAX_CPUS];
	LIST(uint16_t) mapped; /* so far */
	FILE *delivered;
};

extern struct kernel kernel;

/* system.c */
bool has_fault(const char *name);
/* Sets errno and returns true if FAKE_FAULT has "STEP:ERROR". */
bool fails_at(const char *step);

/* events.c */
struct fake_event *event_of(int fd);
/* The enabled event of that kind that follows a thread on a CPU. */
struct fake_event *event_for(const struct thread *thread, size_t cpu, bool trace);
bool event_covers(const struct fake_event *event, const struct thread *thread);
void event_set_enabled(struct fake_event *event, bool enabled);
/* Adds the header and the trailer. Frees the body. */
void event_write(struct fake_event *event, const struct thread *thread, uint32_t type,
		 unsigned misc, byte_list body);
void events_close_all(void);

/* hardware.c */
/* Starts or stops a CPU's trace unit, to match its thread and the events. */
void hardware_update(size_t number);
/* The CPU's thread leaves it. */
void hardware_leave(size_t number);
void hardware_step(size_t number, const struct step *step);
/* Without a workload, each stop gives a few frames. */
void hardware_canned(struct fake_event *event, bool start);

/* cache.c */
/* False if the run came from the cache. */
bool cached_workload_run(struct workload *workload, const struct options *options);

/* machine.c */
void machine_boot(void);
/* Runs until then, or until a ring wakes its reader. */
void machine_run(uint64_t deadline);
/* The same, while the recorder opens its events. */
void machine_run_meanwhile(uint64_t microseconds);
bool machine_has_ended(void);
/* The workload's thread with that ID, or NULL. */
struct fake_thread *machine_thread(pid_t tid);
void machine_shut_down(void);

#endif
