/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_DEFORMAT_H
#define TCS_TRACE_DEFORMAT_H

#include "trace/index.h"

#define DEFORMAT_SLACK 64

/* Both arrays need room for DEFORMAT_SLACK more than the window has. */
struct deformatted {
	uint8_t *bytes;
	uint16_t *positions; /* of each in the window */
	size_t size;
};

/* Takes the bytes of one trace ID out of a window, whose own are `raw`. */
void tcsi_deformat(struct deformatted *output, const struct frame_index *index,
		   const struct window *window, const uint8_t *raw, unsigned id);

/* The same for all IDs at once, in plain frames. */
void tcsi_deformat_all(struct deformatted outputs[TRACE_ID_COUNT], const struct window *window,
		       const uint8_t *raw);

#endif
