/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_CONTEXT_H
#define TCS_DECODE_CONTEXT_H

#include "decode/selection.h"
#include "decode/source.h"
#include "image/space.h"
#include "util/table.h"

/* What the trace says of the processor. A number that is not known is -1. */
struct processor_state {
	int64_t context_id;
	int64_t vmid;
	int exception_level;
	enum tcs_security security;
	bool aarch64;
};

#define PROCESSOR_STATE_UNKNOWN \
	((struct processor_state){ -1, -1, -1, TCS_SECURITY_UNKNOWN, false })

struct context {
	struct tcs_context public;
	const struct space *space;
	bool selected;
};

/* Every context met so far, each once, with the code that it sees. */
struct contexts {
	const struct tcs_capture *capture;
	const struct selection *selection;
	struct table contexts;
	struct table spaces;
};

void tcsi_contexts_init(struct contexts *contexts, const struct tcs_capture *capture,
			const struct selection *selection);
void tcsi_contexts_clear(struct contexts *contexts);

/* NULL when memory runs out. */
const struct context *tcsi_context_get(struct contexts *contexts, const struct source *source,
				       const struct processor_state *state);

static inline const struct context *context_of(const struct tcs_context *context)
{
	return (const struct context *)context;
}

#endif
