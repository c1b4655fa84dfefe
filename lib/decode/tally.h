/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_TALLY_H
#define TCS_DECODE_TALLY_H

#include <stddef.h>

#include <tracecs/decoder.h>

#include "decode/findings.h"

/* A table of struct tcs_count, keyed by all but `times`. */
#define TALLY_EMPTY                                                     \
	((struct table){ .key_size = offsetof(struct tcs_count, times), \
			 .entry_size = sizeof(struct tcs_count) })

/* False when memory runs out. */
bool tcsi_tally_add(struct table *tally, const struct tcs_context *context,
		    const struct tcs_range *range, uint64_t times);

/* Sets how many instructions the findings have, and how many of them are suspect. */
void tcsi_tally_total(const struct table *tally, struct findings *findings);

#endif
