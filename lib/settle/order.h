/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_SETTLE_ORDER_H
#define TCS_SETTLE_ORDER_H

#include "infer/sources.h"
#include "settle/trace.h"

/*
 * For each dump that may be a circular buffer saved as it lay, asks the code where the trace breaks
 * off. A seam that is found is added to `seams`, and the sources must then be found again.
 */
struct tcs_error *tcsi_order_infer(struct trace *trace, struct table *seams);

#endif
