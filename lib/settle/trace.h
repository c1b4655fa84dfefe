/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_SETTLE_TRACE_H
#define TCS_SETTLE_TRACE_H

#include "flow/run.h"

/* A capture's selected sources and their code, with all that the input does not say worked out. */
struct trace {
	struct tcs_capture *capture;
	const struct selection *selection;
	bool opencsd_only;
	unsigned threads;
	struct path_cache paths; /* it outlasts tcsi_trace_forget() */

	bool needs_order; /* the result depends on what ran when */
	struct source_list source_list;
	struct code code;
	struct contexts contexts;
	struct notes notes;
};

/* It must not be moved. */
void tcsi_trace_init(struct trace *trace, struct tcs_capture *capture,
		     const struct selection *selection);
void tcsi_trace_free(struct trace *trace);

/* Indexes the buffers, and infers what their packets alone can show. */
struct tcs_error *tcsi_trace_find_sources(struct trace *trace, bool needs_order);

/* Then infers what takes the code: load addresses, the kernel's patches, registers and seams. */
struct tcs_error *tcsi_trace_settle(struct trace *trace);

/* For a stream that has grown. New sources are taken to be like those that it was settled on. */
struct tcs_error *tcsi_trace_find_more(struct trace *trace);

/* Undoes all of those. */
void tcsi_trace_forget(struct trace *trace);

#endif
