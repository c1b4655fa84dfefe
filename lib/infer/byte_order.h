/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_BYTE_ORDER_H
#define TCS_INFER_BYTE_ORDER_H

#include "infer/framing_score.h"

/*
 * An error if the sample is plainly ETMv4 or ETE once the bytes of each word are reversed. `score`
 * is its best as it stands. The sample is left as it was.
 */
struct tcs_error *tcsi_refuse_swapped(const struct buffer *buffer, struct dump_sample *sample,
				      uint64_t score, const struct trace_config *config);

/* The same for ETMv3 and PTM, whichever protocol `config` has. */
struct tcs_error *tcsi_refuse_swapped_older(const struct buffer *buffer, struct dump_sample *sample,
					    const struct trace_config *config);

#endif
