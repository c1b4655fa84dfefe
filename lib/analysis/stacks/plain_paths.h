/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_STACKS_PLAIN_PATHS_H
#define TCS_ANALYSIS_STACKS_PLAIN_PATHS_H

#include "analysis/stacks/threads.h"

/*
 * For a thread that goes on from its last range: takes its paths for as long as each follows a
 * plain call, return or jump. Returns the first event that it did not take.
 */
const struct tcs_event *tcsi_stacks_take_plain(struct stacks *stacks, const struct tcs_event *event,
					       const struct tcs_event *end);

/*
 * After the first joined ranges of a path: if a balanced run begins in the path, takes the rest
 * with that, and returns the next event. Otherwise NULL, and it has taken nothing.
 */
const struct tcs_event *tcsi_stacks_take_rest(struct stacks *stacks, const struct tcs_event *event,
					      unsigned ranges_taken);

#endif
