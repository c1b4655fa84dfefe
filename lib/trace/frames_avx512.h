/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TRACE_FRAMES_AVX512_H
#define TCS_TRACE_FRAMES_AVX512_H

/* Reads four formatter frames at a time. */

#include "trace/deformat.h"
#include "trace/tally.h"

/* As tcsi_deformat() does for plain frames. */
void tcsi_take_frames_avx512(struct deformatted *result, const struct window *window,
			     const uint8_t *raw, uint8_t wanted);

/*
 * Tallies frames that are not all zeros, and change only between padding and the current ID, which
 * is a source's. It may stop up to three frames early. Returns their size.
 */
size_t tcsi_tally_one_id_avx512(struct tally *tally, const uint8_t *bytes, size_t size);

#endif
