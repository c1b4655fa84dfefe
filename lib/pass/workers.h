/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_WORKERS_H
#define TCS_PASS_WORKERS_H

#include <tracecs/decoder.h>

/* Fills the tally and the diagnostics of a pass that has begun, with the decoder's threads. */
struct tcs_error *tcsi_workers_count(struct tcs_decoder *decoder);

#endif
