/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_PERF_KERNEL_H
#define SIM_PERF_KERNEL_H

#include "recording.h"

/* perf record opens both for each buffer. */
enum perf_event {
	PERF_EVENT_TRACE,
	PERF_EVENT_DUMMY, /* reports on threads and mappings */
	PERF_EVENTS,
};

struct kernel_record {
	uint64_t time;
	size_t buffer;
	size_t offset; /* in `bytes` */
	size_t size;
	const struct fragment *fragment; /* that an AUX record announces */
};

/* The records that the kernel writes. Free both lists. */
struct kernel_records {
	byte_list bytes;
	LIST(struct kernel_record) records; /* in time order */
};

struct kernel_records perf_kernel_records(const struct recording *recording);

uint64_t perf_event_id(const struct recording *recording, enum perf_event event, size_t buffer);
uint64_t perf_sample_type(const struct options *options);

#endif
