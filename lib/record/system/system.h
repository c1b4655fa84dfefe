/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_SYSTEM_SYSTEM_H
#define TCS_RECORD_SYSTEM_SYSTEM_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/utsname.h>

/*
 * All that capture asks of the kernel. Tests link a fake one in place of system.c and the
 * other system_*.c. Failure is as for the system call: -1 or NULL, with errno set.
 */

/* Goes before every path of the traced system, such as /sys and /proc. Empty on a real one. */
const char *tcsi_sys_root(void);

void tcsi_sys_uname(struct utsname *name);

/* Monotonic nanoseconds. */
uint64_t tcsi_sys_now(void);
int tcsi_sys_poll(struct pollfd *fds, size_t count, uint64_t nanoseconds);
pid_t tcsi_sys_wait(pid_t pid, int *status, int options);

/* perf_event_open, and the calls on its descriptors. */
int tcsi_sys_event_open(const void *attr, pid_t pid, int cpu);
int tcsi_sys_event_control(int fd, unsigned request, uintptr_t argument);
void *tcsi_sys_event_map(int fd, size_t size, bool writable, uint64_t offset);
void tcsi_sys_event_unmap(void *address, size_t size);
void tcsi_sys_event_close(int fd);

struct cpu_event_fd {
	int cpu, fd;
	const uint64_t *head; /* of its ring of records */
	uint64_t *head_at_stop; /* a restart copies that here */
};

/*
 * Enables CPU-wide events, each from a thread on its CPU. If the kernel has to interrupt a task in
 * a PID namespace to do that, it leaves context IDs off.
 */
void tcsi_sys_enable_on_cpus(const struct cpu_event_fd *events, size_t count);

/*
 * Likewise, but first disables them all in their order, which empties their sinks. The last one's
 * thread calls `untraced`, if there is one, before it enables its event. True if each thread had
 * its CPU. Another task can still have come between, which shows in the records after
 * `head_at_stop`.
 */
bool tcsi_sys_restart_on_cpus(const struct cpu_event_fd *events, size_t count,
			      void (*untraced)(void *data), void *data);

#endif
