/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_SLIPS_H
#define TCS_TRACE_SLIPS_H

/*
 * Over SWO, frames come without a synchronisation pattern, and the receiver may drop or add a byte.
 * But they come in bursts, and the padding that ends each burst shows where a frame ends.
 */

#include "trace/frame.h"

/* Whether so many bursts end in these bytes that they can keep the frames aligned. */
bool tcsi_has_bursts(const uint8_t *bytes, size_t size);

/* What comes next in bytes that should begin with a frame. */
struct burst {
	size_t size;
	bool slipped; /* bytes were dropped or added somewhere in it */
};

/*
 * Up to the end of the next frame that ends a burst, or else all the bytes. The size is 0 if more
 * bytes must tell whether they have slipped, and `may_wait`.
 */
struct burst tcsi_next_burst(const uint8_t *bytes, size_t size, bool may_wait);

#endif
