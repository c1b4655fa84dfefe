/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_SKIP_H
#define TCS_PASS_SKIP_H

/* Looks at pieces of the trace ahead of the pass, to find where a part begins. */

#include "pass/part.h"

/* Widens `seen`, whose `to` is inclusive, by a source's first timestamp, and its last if asked. */
struct tcs_error *tcsi_skip_see_times(struct tcs_decoder *decoder, struct source *source,
				      bool with_last, struct interval *seen);

/* Sets the source's first window to the last one that leaves out nothing from this time on. */
struct tcs_error *tcsi_skip_to_time(struct tcs_decoder *decoder, struct source *source,
				    uint64_t nanoseconds);

/*
 * Sets the first window of all sources so that the last `instructions` are kept, unless that is
 * UINT64_MAX. `total` gets how many there are from those windows on.
 */
struct tcs_error *tcsi_skip_to_last(struct tcs_decoder *decoder, uint64_t instructions,
				    uint64_t *total);

#endif
