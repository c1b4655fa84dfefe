/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_SETTLE_OVERLAYS_H
#define TCS_SETTLE_OVERLAYS_H

/* Decides which of the overlays (code/overlays.h) each source ran, by decoding it with each. */

#include "settle/trace.h"

/*
 * Raises those that fit best. No range is marked yet, since that would spoil the other trials.
 * Called again, it tries only the sources whose registers have changed since.
 */
struct tcs_error *tcsi_overlays_try(struct trace *trace);

/* Says what was chosen. From now on, ranges are suspect wherever the choice is open. */
void tcsi_overlays_conclude(struct trace *trace);

#endif
