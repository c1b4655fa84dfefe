/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_SELECTION_H
#define TCS_DECODE_SELECTION_H

#include <tracecs/decoder.h>

#include "util/array.h"

#define SELECTOR_COUNT (TCS_SELECT_TID + 1)

/* The part of a capture that the user asked for. All zeros selects everything. */
struct selection {
	ARRAY(int64_t) values[SELECTOR_COUNT];
	ARRAY(char *) buffers;
};

bool tcsi_selects(const struct selection *selection, enum tcs_selector selector, int64_t value);
bool tcsi_selects_buffer(const struct selection *selection, const char *name);
void tcsi_selection_free(struct selection *selection);

static inline bool selects_by_thread(const struct selection *selection)
{
	return selection->values[TCS_SELECT_PID].count || selection->values[TCS_SELECT_TID].count;
}

#endif
