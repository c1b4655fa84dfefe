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
 * Replaces a window's own bytes in `sorted` with those of each trace ID in turn, from the ID's
 * entry in `starts`. The first of those must be 0, and `scratch` empty.
 */
void tcsi_sort_frames_avx512(struct deformatted sorted, uint16_t starts[TRACE_ID_COUNT + 1],
			     const struct deformatted scratch[2], const struct window *window);

#define NOT_REPEATED SIZE_MAX

/* How many IDs a multiple of 64 bytes has. NOT_REPEATED at another ID, or at a frame of zeros. */
size_t tcsi_count_repeated_id_avx512(const uint8_t *bytes, size_t size, unsigned id);

/*
 * Tallies a multiple of 64 bytes, up to TALLIED_AT_ONCE. False, with nothing changed, if
 * tcsi_tally_frames() would stop in them.
 */
bool tcsi_tally_avx512(struct tally *tally, const uint8_t *bytes, size_t size);

#endif
