/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_SETTLE_REGISTERS_H
#define TCS_SETTLE_REGISTERS_H

/* What only trial decoding shows of the registers behind a raw dump; see also infer/registers.h. */

#include "settle/trace.h"

struct tcs_error *tcsi_registers_from_code(struct trace *trace);

/*
 * Decodes all of a source with each value that its sample left open. If the answer differs, that is
 * a warning, and the result is incomplete.
 */
struct tcs_error *tcsi_doubts_try(struct trace *trace);

/* The same for a list of packets, which has no code to try them with. */
void tcsi_doubts_of_packets(struct trace *trace);

/* For a raw dump's source of ETMv3 or PTM. */
struct tcs_error *tcsi_older_setup_try(struct trace *trace, struct source *source);

#endif
