/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_WORKERS_H
#define TCS_DECODE_WORKERS_H

#include <tracecs/decoder.h>

#define MOST_THREADS 1024

/* How the work of a pass was divided. */
struct division {
	size_t segments;
	size_t redone; /* those that did not fit the one before, whose track then went on */
};

/* Fills the tally and the findings of a pass that has begun, with the decoder's threads. */
struct tcs_error *tcsi_workers_count(struct tcs_decoder *decoder);

#endif
