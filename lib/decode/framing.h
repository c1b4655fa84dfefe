/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_DECODE_FRAMING_H
#define TCS_DECODE_FRAMING_H

#include "decode/inferred.h"
#include "input/capture.h"

/* Tells how a raw dump is framed by trying each way on its first bytes. */
struct tcs_error *tcsi_framing_detect(const struct buffer *buffer,
				      const struct trace_config *config, enum tcs_framing *framing,
				      struct inferred *inferred);

#endif
