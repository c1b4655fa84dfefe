/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_INFER_REGISTERS_H
#define TCS_INFER_REGISTERS_H

/* Works out what the registers behind a raw dump would have said, in two steps. */
#include "trace/source_list.h"

struct tcs_decoder;

struct tcs_error *tcsi_registers_from_packets(struct source_list *source_list,
					      const struct tcs_capture *capture,
					      struct notes *notes);

/* By trial decoding, once the code is in place. */
struct tcs_error *tcsi_registers_from_code(struct tcs_decoder *decoder);

/*
 * Decodes all of a source with each value that its sample left open. If the answer differs, that is
 * a warning, and the result is incomplete.
 */
struct tcs_error *tcsi_doubts_try(struct tcs_decoder *decoder);

/* The same for a list of packets, which has no code to try them with. */
void tcsi_doubts_of_packets(struct tcs_decoder *decoder);

/* Adds what the steps found to source_list->inferred. */
struct tcs_error *tcsi_registers_report(struct source_list *source_list, const struct tcs_capture *capture,
					struct notes *notes);

#endif
