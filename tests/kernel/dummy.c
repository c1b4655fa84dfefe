// SPDX-License-Identifier: BSD-3-Clause
/*
 * Wraps the real kernel for a machine without CoreSight. The trace event becomes a second dummy,
 * and only its trace is made up: the records, the rings and /proc are real.
 */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "record/system/system.h"

#define MADE_UP_BYTES 16

static struct perf_event_mmap_page *last_page;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(tcsi_sys_root) __wrap_tcsi_sys_root;
__typeof__(tcsi_sys_event_open) __wrap_tcsi_sys_event_open, __real_tcsi_sys_event_open;
__typeof__(tcsi_sys_event_map) __wrap_tcsi_sys_event_map, __real_tcsi_sys_event_map;
__typeof__(tcsi_sys_event_control) __wrap_tcsi_sys_event_control, __real_tcsi_sys_event_control;

const char *__wrap_tcsi_sys_root(void)
{
	return getenv("FAKE_ROOT");
}

int __wrap_tcsi_sys_event_open(const void *given, pid_t pid, int cpu)
{
	struct perf_event_attr attr = { 0 };

	memcpy(&attr, given, PERF_ATTR_SIZE_VER7);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	return __real_tcsi_sys_event_open(&attr, pid, cpu);
}

void *__wrap_tcsi_sys_event_map(int fd, size_t size, bool writable, uint64_t offset)
{
	void *trace;

	if (!offset)
		return last_page = __real_tcsi_sys_event_map(fd, size, writable, offset);
	trace = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* In a frame, this byte is a trace ID and an atom by turns. */
	return trace == MAP_FAILED ? NULL : memset(trace, 0xdb, size);
}

int __wrap_tcsi_sys_event_control(int fd, unsigned request, uintptr_t argument)
{
	if (request == PERF_EVENT_IOC_DISABLE)
		last_page->aux_head += MADE_UP_BYTES;
	return __real_tcsi_sys_event_control(fd, request, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */
