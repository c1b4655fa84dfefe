/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_FLOW_CONTEXT_H
#define TCS_FLOW_CONTEXT_H

#include "code/code.h"
#include "protocol/processor_state.h"
#include "trace/selection.h"
#include "util/threads.h"

/* When code ran, as closely as is known. */
struct moment {
	const struct fragment *fragment; /* NULL before the first */
	uint64_t from;
	uint64_t to;
	struct changes_made {
		uint64_t given; /* how many of the capture's changes of code lie before it */
		uint64_t patches; /* and of the source's changes to the kernel's code */
	} changes;
};

struct context {
	struct tcs_context public;
	struct code_view view;
	const struct space *space;
	const struct context *counted_as; /* itself, unless counts are merged */
	bool selected;
	bool changes; /* at another time, the same state gives another context */
};

/* Every context met so far, each once. */
struct contexts {
	struct code *code;
	const struct selection *selection;
	struct table table;
	struct table commands;
	bool anonymous; /* IDs are left out unless selected, so that new processes add no contexts
			 */

	bool merges_counts, merges_sources;
	struct table first_sources; /* of each input, for merged counts */
	/* These are set for one thread's, which only remember what the owner's have told them. */
	struct contexts *owner;
	struct gate *gate;
	struct table sought;
};

void tcsi_contexts_init(struct contexts *contexts, struct code *code,
			const struct selection *selection);
void tcsi_contexts_borrow(struct contexts *contexts, struct contexts *owner, struct gate *gate);
void tcsi_contexts_clear(struct contexts *contexts);

/* As tcsi_code_sought(), from any thread. */
const char *tcsi_contexts_sought(struct contexts *contexts, const struct wanted_code *wanted);

/* The first equal text that was met, so that one command is one pointer in all inputs. */
const char *tcsi_contexts_command(struct contexts *contexts, const char *command);

/*
 * There are `rivals` if the moment is too vague to be sure of the process's code. If it is a single
 * time, any later one before `until` gives the same result.
 */
struct tcs_error *tcsi_context_get(struct contexts *contexts, const struct source *source,
				   const struct processor_state *state, const struct moment *moment,
				   const struct context **result, struct rivals *rivals,
				   uint64_t *until);

/* Whether it is the other, which may be NULL, with the mappings that a stream has brought since. */
bool tcsi_context_extends(const struct context *context, const struct context *other);

static inline const struct context *context_of(const struct tcs_context *context)
{
	return (const struct context *)context;
}

static inline struct processor_state context_state(const struct context *context)
{
	const struct tcs_context *known = &context->public;

	return (struct processor_state){ known->context_id,
					 known->vmid,
					 known->exception_level,
					 known->security,
					 known->aarch64,
					 context->view.in_guest,
					 0 };
}

#endif
