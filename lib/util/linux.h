/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_LINUX_H
#define TCS_UTIL_LINUX_H

/* What the recorder and the reader both know of Linux's versions. */

#include <stdint.h>
#include <stdlib.h>

#define LINUX(major, minor) ((major)*1000UL + (minor))

/* Of a release such as "6.1.0-59-arm64". What is no release gives 0. */
static inline unsigned long linux_version(const char *release)
{
	char *rest;
	unsigned long major = strtoul(release, &rest, 10);

	return *rest == '.' ? LINUX(major, strtoul(rest + 1, NULL, 10)) : 0;
}

/* Before this version each CPU has a fixed trace ID, and no record announces it. */
#define LINUX_ALLOCATES_IDS LINUX(6, 3)

/* From this version on, a switch record says whether the thread was preempted. */
#define LINUX_TELLS_PREEMPTION LINUX(4, 17)

/* The ID that such a driver starts with. */
static inline uint32_t first_trace_id(int cpu)
{
	return (0x10 + 2 * (uint32_t)cpu) & 0x7f;
}

/* The one that an ETMv4 has, until the next boot, once `reset` has been written in sysfs. */
static inline uint32_t trace_id_after_reset(int cpu)
{
	return ((uint32_t)cpu + 1) & 0x7f;
}

#endif
