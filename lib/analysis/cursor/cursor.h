/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_ANALYSIS_CURSOR_CURSOR_H
#define TCS_ANALYSIS_CURSOR_CURSOR_H

#include <tracecs/cursor.h>

/* As tcs_cursor_new(), with at least so many events between two entries of the index. */
struct tcs_error *tcsi_cursor_new(struct tcs_decoder *decoder, uint64_t spacing,
				  struct tcs_cursor **result);

/* From the first timestamp to the last, in nanoseconds. */
uint64_t tcsi_cursor_duration(const struct tcs_cursor *cursor);

#endif
