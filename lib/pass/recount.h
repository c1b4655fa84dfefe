/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_PASS_RECOUNT_H
#define TCS_PASS_RECOUNT_H

/* What tcs_decoder_recount() keeps from one trace to the next. */
struct recount;

#endif
