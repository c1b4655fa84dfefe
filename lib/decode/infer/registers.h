/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_INFER_REGISTERS_H
#define TCS_DECODE_INFER_REGISTERS_H

/* Works out what the registers behind a raw dump would have said, in two steps. */
#include "decode/survey.h"

struct tcs_decoder;

struct tcs_error *tcsi_registers_from_packets(struct survey *survey,
					      const struct tcs_capture *capture,
					      struct notes *notes);

/* By trial decoding, once the code is in place. */
struct tcs_error *tcsi_registers_from_code(struct tcs_decoder *decoder);

/* Adds what the steps found to survey->inferred. */
struct tcs_error *tcsi_registers_report(struct survey *survey, const struct tcs_capture *capture,
					struct notes *notes);

#endif
