/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_UTIL_KPTI_H
#define TCS_UTIL_KPTI_H

#include <stdint.h>

/* With page-table isolation, an arm64 kernel is entered and left through a trampoline. */

#define WAY_OUT_WORDS 264

/*
 * The address at which the trampoline runs, from the first instructions of ret_to_user; or 0.
 * `exit_offset` is that of tramp_exit in the trampoline, or 0 if it is not known.
 */
uint64_t tcsi_trampoline_address(const uint32_t way_out[WAY_OUT_WORDS], uint64_t exit_offset);

#endif
