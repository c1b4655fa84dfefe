/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_FRAMING_H
#define TCS_INFER_FRAMING_H

#include "trace/index.h"
#include "trace/inferred.h"

struct framing_request {
	const struct trace_config *config;
	bool any_protocol; /* and not only that of `config` */
	bool offset_given;
	bool any_order; /* of the bytes, as in enum saved_as */
};

/*
 * Completes the framing, the frame offset and the order of the bytes of a layout, by trying each
 * way on the first bytes that synchronise.
 */
struct tcs_error *tcsi_framing_detect(const struct buffer *buffer, struct framing_request request,
				      struct trace_layout *layout);

/* Says what of `layout` was not in `given`. */
void tcsi_framing_report(const struct trace_layout *given, const struct trace_layout *layout,
			 struct inferred *inferred);

#endif
