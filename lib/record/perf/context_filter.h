/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_RECORD_PERF_CONTEXT_FILTER_H
#define TCS_RECORD_PERF_CONTEXT_FILTER_H

/* Takes all but some threads out of one CPU's ETMv4 trace, and leaves a stream that decodes. */

#include "util/sources.h"

struct context_filter {
	unsigned vmid_size;
	bool thread_is_vmid; /* and not the context ID */
	bool (*keeps)(const void *data, uint32_t thread);
	const void *data;
	bool lost; /* it is set when trace has to go because its thread cannot be told */
	bool saw_no_thread; /* this is set at a context without a thread's ID */
};

/* `in` is one of a struct sources. Replaces what `out` has. False if memory ran out. */
bool tcsi_filter_contexts(struct context_filter *filter, const byte_array *in, byte_array *out);

#endif
