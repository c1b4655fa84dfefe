/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_MATCHED_CALLS_H
#define TCS_ANALYSIS_STACKS_MATCHED_CALLS_H

/* Calls that an observer gets many at a time, after they have returned, and that get no frames. */

#include "analysis/stacks/routines.h"

/* How much has run, from some origin. */
struct run_length {
	uint32_t instructions, ranges;
};

/* A call or a tail call, of a function that has nothing inlined, by another such. */
struct matched_call {
	struct run_length from;
	struct run_length to; /* use matched_end() */
	uint32_t caller, callee; /* routines, by number */
	uint32_t site_end; /* use matched_site() */
	uint16_t below; /* the call of its caller; one before `first` or less for the top frame */
	uint16_t chain; /* the call that it ends with: its own, unless it is a tail call */
};

/* What the top frame runs next: its own code, and calls in the order of their entries. */
struct matched_calls {
	const struct matched_call *all;
	size_t first, end; /* indexes */
	struct run_length from, to;
	const struct tcs_range *last;
	const struct routines *routines;
};

static inline struct run_length matched_end(const struct matched_calls *calls,
					    const struct matched_call *call)
{
	return calls->all[call->chain].to;
}

static inline uint32_t matched_instructions(const struct matched_calls *calls,
					    const struct matched_call *call)
{
	return matched_end(calls, call).instructions - call->from.instructions;
}

static inline const struct routine *matched_callee(const struct matched_calls *calls,
						   const struct matched_call *call)
{
	return tcsi_routine_numbered(calls->routines, call->callee);
}

static inline const struct routine *matched_caller(const struct matched_calls *calls,
						   const struct matched_call *call)
{
	return tcsi_routine_numbered(calls->routines, call->caller);
}

/* The address of the instruction. */
static inline uint64_t matched_site(const struct matched_calls *calls,
				    const struct matched_call *call)
{
	return matched_caller(calls, call)->start + call->site_end - (call->site_end & 1 ? 3 : 4);
}

#endif
