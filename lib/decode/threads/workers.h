/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_THREADS_WORKERS_H
#define TCS_DECODE_THREADS_WORKERS_H

#include <tracecs/decoder.h>

/* Fills the tally and the findings of a pass that has begun, with the decoder's threads. */
struct tcs_error *tcsi_workers_count(struct tcs_decoder *decoder);

#endif
