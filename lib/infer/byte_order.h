/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_BYTE_ORDER_H
#define TCS_INFER_BYTE_ORDER_H

#include "infer/framing_score.h"

/*
 * An error if the sample is plainly trace once the bytes of each word are reversed. `score` is the
 * best of any other reading, and with an error `swapped_score` gets that of this one. The sample is
 * left as it was.
 */
struct tcs_error *tcsi_refuse_swapped(const struct buffer *buffer, struct dump_sample *sample,
				      uint64_t score, uint64_t *swapped_score);

#endif
