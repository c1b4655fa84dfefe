/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SELECTION_H
#define TCS_TRACE_SELECTION_H

#include <tracecs/decoder.h>

#include "util/strings.h"

#define SELECTOR_COUNT (TCS_SELECT_TID + 1)

#define BOUND_COUNT (TCS_BOUND_LAST + 1)

struct bound {
	bool given;
	struct tcs_amount amount;
};

/* The part of a capture that the user asked for. All zeros selects everything. */
struct selection {
	ARRAY(int64_t) values[SELECTOR_COUNT];
	struct strings buffers;
	struct bound bounds[BOUND_COUNT];
};

bool tcsi_selects(const struct selection *selection, enum tcs_selector selector, int64_t value);
bool tcsi_selects_buffer(const struct selection *selection, const char *name);
void tcsi_selection_free(struct selection *selection);

/* Changes nothing if the bounds would contradict each other. */
struct tcs_error *tcsi_selection_bound(struct selection *selection, enum tcs_bound which,
				       const struct tcs_amount *amount);

static inline bool bound_is_time(const struct bound *bound)
{
	return bound->given && bound->amount.unit == TCS_UNIT_NANOSECONDS;
}

static inline bool selects_part(const struct selection *selection)
{
	const struct bound *from = &selection->bounds[TCS_BOUND_FROM];

	return (from->given && (from->amount.value || bound_is_time(from))) ||
	       selection->bounds[TCS_BOUND_TO].given || selection->bounds[TCS_BOUND_LAST].given;
}

static inline bool selects_by_thread(const struct selection *selection)
{
	return selection->values[TCS_SELECT_PID].count || selection->values[TCS_SELECT_TID].count;
}

#endif
