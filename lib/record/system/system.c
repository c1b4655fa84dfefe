// SPDX-License-Identifier: BSD-3-Clause
#include "record/system/system.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS 1000000000U
#define PERF_FLAG_FD_CLOEXEC 8UL

const char *tcsi_sys_root(void)
{
	return "";
}

void tcsi_sys_uname(struct utsname *name)
{
	uname(name);
}

uint64_t tcsi_sys_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

int tcsi_sys_poll(struct pollfd *fds, size_t count, uint64_t nanoseconds)
{
	struct timespec timeout = { .tv_sec = (time_t)(nanoseconds / NANOSECONDS),
				    .tv_nsec = (long)(nanoseconds % NANOSECONDS) };

	return ppoll(fds, count, &timeout, NULL);
}

pid_t tcsi_sys_wait(pid_t pid, int *status, int options)
{
	return waitpid(pid, status, options);
}

int tcsi_sys_event_open(const void *attr, pid_t pid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The C libraries disagree on the type of ioctl's request. */
int tcsi_sys_event_control(int fd, unsigned request, uintptr_t argument)
{
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

void *tcsi_sys_event_map(int fd, size_t size, bool writable, uint64_t offset)
{
	void *address = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd,
			     (off_t)offset);

	return address == MAP_FAILED ? NULL : address;
}

void tcsi_sys_event_unmap(void *address, size_t size)
{
	munmap(address, size);
}

void tcsi_sys_event_close(int fd)
{
	close(fd);
}
